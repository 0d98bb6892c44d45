/** The form that writes a new agent, or edits one. */

import { useState } from "preact/hooks";
import { useAction, useClient, useQuery } from "../aep/hooks";
import type { Agent, Definition, McpServer, Provider, Tool } from "../aep/resources";
import { go, href } from "../lib/browser";
import { lines, toolLabel } from "../lib/format";
import { Check, Field, Form, type Values } from "../ui/forms";
import { Badge, Button, Card, Loaded, Notice, Problem } from "../ui/kit";

const BLANK: Definition = {
  name: "",
  constitution: { immutable_directives: "", mutable_prompt: "", mutable_prompt_policy: "approval_required" },
  toolset: [],
  ceilings: {
    max_cycles: 100,
    max_subagents: 8,
    max_tool_calls_per_cycle: 200,
    max_wall_seconds: 7 * 24 * 3600,
  },
  budgets: { tokens_per_cycle: 2_000_000, tool_calls_per_cycle: 100, seconds_per_cycle: 3600 },
  runner: null,
  metadata: {},
};

const LIMITS = {
  ceilings: {
    max_cycles: "Cycles",
    max_subagents: "Subagents",
    max_tool_calls_per_cycle: "Calls in a cycle",
    max_wall_seconds: "Seconds in all",
  },
  budgets: { tokens_per_cycle: "Tokens", tool_calls_per_cycle: "Tool calls", seconds_per_cycle: "Seconds" },
};

function readDefinition(values: Values, before: Definition) {
  const numbers = (names: object) =>
    Object.fromEntries(Object.keys(names).map((name) => [name, values.number(name)]));
  const [provider_id, model] = [values.text("provider"), values.text("model")];
  // The server fills in a provider's model, which means nothing to the next provider.
  const leftOver =
    provider_id !== (before.runner?.provider_id ?? undefined) && model === before.runner?.model;
  return {
    name: values.text("name"),
    constitution: {
      immutable_directives: values.raw("directives"),
      mutable_prompt: values.raw("prompt"),
      mutable_prompt_policy: values.text("policy"),
    },
    ceilings: numbers(LIMITS.ceilings),
    budgets: numbers(LIMITS.budgets),
    runner: { provider_id, model: leftOver ? undefined : model },
    metadata: {
      ...before.metadata,
      helix: { ...before.metadata.helix, budget_usd: values.number("budget") },
    },
  };
}

function ToolChoices() {
  const tools = useQuery<{ tools: Tool[] }>("tool.list");
  const servers = useQuery<{ servers: McpServer[] }>(useClient().can("provider.read") ? "mcp.list" : null)
    .data?.servers;
  return (
    <>
      <Loaded query={tools}>
        {({ tools }) => (
          <>
            <div class="choices">
              {tools
                .filter((tool) => !tool.always)
                .map(({ name, description, effect, missing }) => (
                  <Check
                    key={name}
                    name="tool"
                    value={name}
                    hint={missing ? `Not ready: ${missing}.` : description.split(/(?<=\.) /)[0]}
                  >
                    <code>{toolLabel(name)}</code> {effect === "external" && <Badge tone="wait">Held</Badge>}
                  </Check>
                ))}
              {servers?.map(({ name }) => (
                <Check key={name} name="tool" value={`mcp.${name}.*`} hint="Every tool of this MCP server.">
                  <code>mcp.{name}.*</code>
                </Check>
              ))}
            </div>
            <small>
              Every agent also has{" "}
              {tools.flatMap(({ name, always }) => (always ? toolLabel(name) : [])).join(", ")}.
            </small>
          </>
        )}
      </Loaded>
      <Field
        label="Further tools"
        name="more_tools"
        rows={1}
        mono
        hint="One name or pattern a line. Tools cannot be changed later."
      />
    </>
  );
}

function ModelFields({ runner }: Pick<Definition, "runner">) {
  const providers = useQuery<{ providers: Provider[] }>(
    useClient().can("provider.read") ? "provider.list" : null,
  ).data?.providers;
  const options = new Map([["", "The default"]]);
  if (runner?.provider_id) options.set(runner.provider_id, runner.provider_id);
  for (const { id, name } of providers ?? []) options.set(id, name);
  return (
    <>
      {providers?.length === 0 && (
        <Notice tone="wait">
          An agent needs a model to run. <a href={href("settings", "providers")}>Add a provider</a> first.
        </Notice>
      )}
      <div class="columns">
        <Field label="Provider" name="provider" options={[...options]} initial={runner?.provider_id ?? ""} />
        <Field label="Model" name="model" initial={runner?.model} placeholder="The provider's own" mono />
      </div>
    </>
  );
}

export function Editor({ agent, readOnly }: { agent?: Agent; readOnly?: boolean }) {
  const client = useClient();
  const action = useAction();
  const [saved, setSaved] = useState(false);
  const before = agent ?? BLANK;
  const { constitution } = before;

  const save = async (values: Values) => {
    setSaved(false);
    const definition = readDefinition(values, before);
    if (agent)
      return client.call("agent.update", { agent_id: agent.id, ...definition }).then(() => setSaved(true));
    const toolset = [...values.all("tool"), ...lines(values.raw("more_tools"))];
    go("agents", (await client.call<Agent>("agent.create", { ...definition, toolset })).id);
  };
  const limitFields = (group: keyof typeof LIMITS) => (
    <div class="columns">
      {Object.entries(before[group]).map(([name, value]) => (
        <Field
          key={name}
          label={(LIMITS[group] as Record<string, string>)[name] ?? name}
          name={name}
          type="number"
          initial={value}
          required
        />
      ))}
    </div>
  );

  return (
    <Form action={action} onSubmit={save}>
      {agent?.source_sha256 && (
        <Notice tone="plain">The server's configuration defines this agent. Edit it there.</Notice>
      )}
      <fieldset class="form" disabled={readOnly}>
        <Card title="Who it is">
          <Field label="Name" name="name" initial={before.name} required />
          <Field
            label="Prompt"
            name="prompt"
            rows={5}
            initial={constitution.mutable_prompt}
            hint="What it does, and how."
          />
          <Field
            label="Directives"
            name="directives"
            rows={2}
            initial={constitution.immutable_directives}
            hint="Rules that nobody can change once it has run."
          />
          <Field
            label="Changes to its own prompt"
            name="policy"
            initial={constitution.mutable_prompt_policy}
            options={[
              ["approval_required", "Wait for approval"],
              ["auto", "Apply at once"],
              ["locked", "Are refused"],
            ]}
          />
          <ModelFields runner={before.runner} />
        </Card>
        <Card title="Tools">
          {agent ? (
            <p class="mono">{agent.toolset.join(", ") || "Only those that every agent has."}</p>
          ) : (
            <ToolChoices />
          )}
          {agent?.external_mcp_servers.map(({ name }) => (
            <small key={name}>Attached MCP server: {name}</small>
          ))}
        </Card>
        <Card title="Limits">
          <Field
            label="Budget for a run, in dollars"
            name="budget"
            type="number"
            initial={before.metadata.helix?.budget_usd}
            placeholder="As configured"
          />
          <h3>Ceilings on a run</h3>
          {limitFields("ceilings")}
          <h3>A cycle ends after</h3>
          {limitFields("budgets")}
        </Card>
      </fieldset>
      <Problem error={action.error} />
      {!readOnly && (
        <div class="actions">
          {saved && <Badge tone="good">Saved</Badge>}
          <Button kind="primary" disabled={action.busy}>
            {agent ? "Save" : "Create agent"}
          </Button>
        </div>
      )}
    </Form>
  );
}
