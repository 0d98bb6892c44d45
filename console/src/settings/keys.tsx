import { useState } from "preact/hooks";
import { useClient, useQuery } from "../aep/hooks";
import { SCOPES, type Scope } from "../aep/resources";
import { Ask, Check, Dialog, Field, type Values } from "../ui/forms";
import { Ago, Button, Copyable, Empty, Loaded, Table } from "../ui/kit";

const REVIEWER_SCOPES: Scope[] = ["agent.read", "run.read", "stream.subscribe", "hold.decide"];

interface Key {
  name: string;
  scopes: string[];
  created_at: string;
}

export function Keys() {
  const client = useClient();
  const query = useQuery<{ keys: Key[] }>("key.list");
  const [asking, setAsking] = useState<Key | "new">();
  const [minted, setMinted] = useState<Key & { token: string }>();
  const close = () => setAsking(undefined);
  const grantable = SCOPES.filter(
    (scope) => client.can(scope) && (scope !== "hold.decide" || client.caller.owner),
  );
  const create = async (values: Values) => {
    if (!values.checked("scope")) throw new Error("Choose at least one scope.");
    setMinted(
      await client.call<typeof minted>("key.create", {
        name: values.text("name"),
        scopes: values.all("scope"),
      }),
    );
  };
  return (
    <>
      <div class="toolbar">
        <p class="muted">
          A key signs in here and calls the API. A policy names its reviewer by the name of a key.
        </p>
        <Button kind="primary" icon="plus" shortcut="n" onClick={() => setAsking("new")}>
          New key
        </Button>
      </div>
      <Loaded query={query}>
        {({ keys }) =>
          keys.length ? (
            <Table headings={["Key", ">Made", ">"]}>
              {keys.map((key) => (
                <tr key={key.name}>
                  <td class="wide">
                    <b>{key.name}</b> {key.name === client.caller.name && <small>you</small>}
                    <small class="block prose">{key.scopes.join(", ")}</small>
                  </td>
                  <td class="end muted extra">
                    <Ago time={key.created_at} />
                  </td>
                  <td class="end">
                    <Button onClick={() => setAsking(key)}>Revoke</Button>
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <Empty icon="settings" title="Only the owner has a key">
              Make one for each reviewer and each program.
            </Empty>
          )
        }
      </Loaded>
      {asking === "new" && (
        <Ask title="New key" verb="Create" onClose={close} onSubmit={create}>
          <Field label="Name" name="name" required placeholder="legal" />
          <div class="choices">
            {grantable.map((scope) => (
              <Check key={scope} name="scope" value={scope} initial={REVIEWER_SCOPES.includes(scope)}>
                <code>{scope}</code>
              </Check>
            ))}
          </div>
          <small>Those ticked at first are what a reviewer needs.</small>
        </Ask>
      )}
      {typeof asking === "object" && (
        <Ask
          title={`Revoke ${asking.name}?`}
          verb="Revoke it"
          danger
          onClose={close}
          onSubmit={() => client.call("key.revoke", { name: asking.name })}
        >
          <p>It stops working at once, and so does every key that it made.</p>
        </Ask>
      )}
      {minted && (
        <Dialog title={`The key for ${minted.name}`} onClose={() => setMinted(undefined)}>
          <div class="stack">
            <p>Copy it now: it is shown only this once.</p>
            <Copyable text={minted.token} />
          </div>
        </Dialog>
      )}
    </>
  );
}
