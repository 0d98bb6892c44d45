import { useState } from "preact/hooks";
import { useClient, useList } from "../aep/hooks";
import type { Agent } from "../aep/resources";
import { asText } from "../lib/format";
import { Ask, Field, type Values } from "../ui/forms";
import { Ago, Button, Empty, Listed, Search, Table } from "../ui/kit";
import { Prose } from "../ui/text";

interface MemoryRecord {
  id: string;
  namespace: string;
  key: string;
  value: unknown;
  created_at: string;
}

export function Memory({ agent }: { agent: Agent }) {
  const client = useClient();
  const [query, setQuery] = useState("");
  const [asking, setAsking] = useState<MemoryRecord | "new">();
  const tree = { tree_root_id: agent.root_agent_id };
  const records = useList<MemoryRecord>("memory.list", { agent_id: agent.id, query });
  const writes = client.can("memory.write");
  const close = () => setAsking(undefined);
  const write = (values: Values) =>
    client.call("memory.write", {
      ...tree,
      namespace: values.text("namespace"),
      key: values.text("key"),
      value: values.raw("value"),
    });
  const empty = (
    <Empty icon="file" title={query ? "No record matches" : "It remembers nothing yet"}>
      What an agent and its children write down is kept from run to run.
    </Empty>
  );
  return (
    <>
      <div class="toolbar">
        <Search onChange={setQuery} />
        {writes && (
          <Button icon="plus" shortcut="n" onClick={() => setAsking("new")}>
            Add a record
          </Button>
        )}
      </div>
      <Listed list={records} empty={empty}>
        {(items) => (
          <Table headings={["Key", "Value", ">Written", ">"]}>
            {items.map((record) => (
              <tr key={record.id}>
                <td class="short">
                  <b>{record.key}</b>
                  <small class="block">{record.namespace}</small>
                </td>
                <td class="wide">
                  <Prose text={asText(record.value)} mono={typeof record.value !== "string"} />
                </td>
                <td class="end muted extra">
                  <Ago time={record.created_at} />
                </td>
                <td class="end">
                  {writes && (
                    <Button
                      kind="quiet"
                      icon="cross"
                      label={`Forget ${record.key}`}
                      onClick={() => setAsking(record)}
                    />
                  )}
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Listed>
      {asking === "new" && (
        <Ask title="Add a record" verb="Save" onClose={close} onSubmit={write}>
          <div class="columns">
            <Field label="Namespace" name="namespace" initial="notes" required />
            <Field label="Key" name="key" required />
          </div>
          <Field
            label="Value"
            name="value"
            rows={4}
            required
            hint="It replaces a record with the same namespace and key."
          />
        </Ask>
      )}
      {typeof asking === "object" && (
        <Ask
          title={`Forget “${asking.key}”?`}
          verb="Forget it"
          danger
          onClose={close}
          onSubmit={() => client.call("memory.delete", { id: asking.id })}
        />
      )}
    </>
  );
}
