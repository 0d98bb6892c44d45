import { useState } from "preact/hooks";
import { useAction, useClient, useQuery } from "../aep/hooks";
import type { Provider } from "../aep/resources";
import { money, plural } from "../lib/format";
import { Ask, Field, type Values } from "../ui/forms";
import { Badge, Button, Empty, Loaded, Table } from "../ui/kit";

const KINDS: [string, string][] = [
  ["anthropic", "Anthropic"],
  ["openai", "OpenAI"],
  ["gemini", "Gemini"],
  ["openai_compat", "OpenAI-compatible"],
];

function ProviderDialog({ provider, onClose }: { provider?: Provider; onClose: () => void }) {
  const client = useClient();
  const save = async (values: Values) => {
    const [input, output] = [values.number("input"), values.number("output")];
    if ((input === undefined) !== (output === undefined)) throw new Error("Give both prices, or neither.");
    await client.call(provider ? "provider.update" : "provider.create", {
      provider_id: provider?.id,
      name: values.text("name"),
      kind: values.text("kind"),
      api_key: values.text("api_key"),
      base_url: values.text("base_url") ?? null,
      default_model: values.text("model") ?? null,
      usd_per_mtok: input === undefined ? null : { ...provider?.usd_per_mtok, input, output },
    });
  };
  return (
    <Ask
      title={provider ? `Edit ${provider.name}` : "Add a provider"}
      verb="Save"
      onClose={onClose}
      onSubmit={save}
    >
      <div class="columns">
        <Field label="Name" name="name" initial={provider?.name} required />
        {!provider && <Field label="Kind" name="kind" options={KINDS} />}
      </div>
      <Field
        label="API key"
        name="api_key"
        type="password"
        required={!provider}
        placeholder={provider?.api_key_hint}
        hint="It is stored encrypted, and never shown again."
      />
      <Field label="Model" name="model" initial={provider?.default_model} mono />
      <Field
        label="Base URL"
        name="base_url"
        type="url"
        initial={provider?.base_url}
        mono
        hint="Needed only for an OpenAI-compatible server."
      />
      <div class="columns">
        <Field
          label="$ per million input tokens"
          name="input"
          type="number"
          initial={provider?.usd_per_mtok?.input}
        />
        <Field
          label="$ per million output tokens"
          name="output"
          type="number"
          initial={provider?.usd_per_mtok?.output}
        />
      </div>
    </Ask>
  );
}

function ProviderRow({ provider }: { provider: Provider }) {
  const client = useClient();
  const testing = useAction();
  const [works, setWorks] = useState(false);
  const [asking, setAsking] = useState<"edit" | "delete">();
  const close = () => setAsking(undefined);
  const named = { provider_id: provider.id };
  const price = provider.usd_per_mtok;
  // A configured provider's id is its name.
  const configured = provider.id === provider.name;
  const test = async () => {
    setWorks(false);
    const { ok, message } = await client.call<{ ok: boolean; message?: string }>("provider.test", named);
    if (!ok) throw new Error(message);
    setWorks(true);
  };
  const remove = async () => {
    const { agent_count } = await client.call<{ agent_count?: number }>("provider.delete", named);
    if (agent_count) throw new Error(`It is in use by ${plural(agent_count, "agent")}.`);
  };
  const facts = [
    KINDS.find(([kind]) => kind === provider.kind)?.[1] ?? provider.kind,
    provider.default_model,
    provider.base_url,
  ];
  return (
    <tr>
      <td class="wide">
        <b>{provider.name}</b> {configured && <small>in the configuration</small>}{" "}
        {works && <Badge tone="good">Works</Badge>}
        <small class="gist">{facts.filter(Boolean).join(" · ")}</small>
        {testing.error && (
          <p class="bad prose" role="alert">
            {testing.error.message}
          </p>
        )}
      </td>
      <td class="end muted extra">{price ? `${money(price.input)} in, ${money(price.output)} out` : "–"}</td>
      <td class="end">
        {client.can("provider.write") && (
          <div class="actions">
            {!configured && (
              <Button kind="quiet" onClick={() => setAsking("delete")}>
                Delete
              </Button>
            )}
            {!configured && (
              <Button kind="quiet" onClick={() => setAsking("edit")}>
                Edit
              </Button>
            )}
            <Button disabled={testing.busy} onClick={() => testing.run(test)}>
              Test
            </Button>
          </div>
        )}
        {asking === "edit" && <ProviderDialog provider={provider} onClose={close} />}
        {asking === "delete" && (
          <Ask title={`Delete ${provider.name}?`} verb="Delete it" danger onClose={close} onSubmit={remove} />
        )}
      </td>
    </tr>
  );
}

export function Providers() {
  const client = useClient();
  const query = useQuery<{ providers: Provider[] }>("provider.list");
  const [adding, setAdding] = useState(false);
  return (
    <>
      <div class="toolbar">
        <p class="muted">Where agents get their models. Missions use the providers in the configuration.</p>
        {client.can("provider.write") && (
          <Button kind="primary" icon="plus" shortcut="n" onClick={() => setAdding(true)}>
            Add a provider
          </Button>
        )}
      </div>
      <Loaded query={query}>
        {({ providers }) =>
          providers.length ? (
            <Table headings={["Provider", ">Per million tokens", ">"]}>
              {providers.map((provider) => (
                <ProviderRow key={provider.id} provider={provider} />
              ))}
            </Table>
          ) : (
            <Empty icon="settings" title="No provider yet">
              <p>
                Add one here, or start the server with <code>ANTHROPIC_API_KEY</code>,{" "}
                <code>OPENAI_API_KEY</code> or <code>GEMINI_API_KEY</code> set.
              </p>
            </Empty>
          )
        }
      </Loaded>
      {adding && <ProviderDialog onClose={() => setAdding(false)} />}
    </>
  );
}
