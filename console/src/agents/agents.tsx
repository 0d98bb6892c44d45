import { useClient, useList } from "../aep/hooks";
import type { Agent } from "../aep/resources";
import { href } from "../lib/browser";
import { Ago, Empty, Header, Listed, NewLink, Table } from "../ui/kit";
import { AgentPage, AgentStatus } from "./agent_page";
import { Editor } from "./editor";

function AgentList() {
  const client = useClient();
  const agents = useList<Agent>("agent.list", { top_only: true });
  const empty = (
    <Empty icon="agents" title="No agents yet">
      An agent is a prompt, a model, some tools and its limits.
    </Empty>
  );
  return (
    <div class="page">
      <Header title="Agents" about="Each has a prompt, tools, limits and a memory of its own.">
        {client.can("agent.write") && <NewLink to={href("agents", "new")}>New agent</NewLink>}
      </Header>
      <Listed list={agents} empty={empty}>
        {(items) => (
          <Table headings={["Agent", "Status", "Model", ">Changed"]}>
            {items.map((agent) => (
              <tr key={agent.id}>
                <td class="wide">
                  <a class="row-link" href={href("agents", agent.id)}>
                    {agent.name}
                  </a>
                  <small class="gist">
                    {agent.constitution.mutable_prompt || agent.constitution.immutable_directives}
                  </small>
                </td>
                <td>
                  <AgentStatus agent={agent} />
                </td>
                <td class="muted extra short">
                  {agent.runner?.model ?? agent.runner?.provider_id ?? "Default"}
                </td>
                <td class="end muted extra">
                  {agent.source_sha256 ? "In the configuration" : <Ago time={agent.updated_at} />}
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Listed>
    </div>
  );
}

export function Agents({ route: [agentId, tab] }: { route: string[] }) {
  if (!agentId) return <AgentList />;
  if (agentId !== "new") return <AgentPage key={agentId} agentId={agentId} tab={tab} />;
  return (
    <div class="page narrow">
      <Header title="New agent" trail={[["Agents", href("agents")]]} />
      <Editor />
    </div>
  );
}
