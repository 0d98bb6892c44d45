import { useMemo, useState } from "preact/hooks";
import { useClient, useQuery, useStream } from "../aep/hooks";
import type { Agent, Page, Run } from "../aep/resources";
import { href } from "../lib/browser";
import { capital } from "../lib/format";
import { Composer } from "../runs/controls";
import { foldRun } from "../runs/fold";
import { History } from "../runs/history";
import { Timeline } from "../runs/timeline";
import { Ask } from "../ui/forms";
import { Badge, Button, Empty, Header, Loaded, Problem, Tabs } from "../ui/kit";
import { Editor } from "./editor";
import { Memory } from "./memory";
import { type AgentWithPrompts, Prompts } from "./prompts";

const isRetired = (agent: Agent) =>
  agent.lifecycle_state === "archived" || agent.lifecycle_state === "cancelled";

export function AgentStatus({ agent }: { agent: Agent }) {
  if (isRetired(agent)) return <Badge>{capital(agent.lifecycle_state)}</Badge>;
  if (agent.running_runs) return <Badge tone="live">Running</Badge>;
  return agent.sleeping_runs ? <Badge tone="wait">Waiting</Badge> : <Badge>Idle</Badge>;
}

function Conversation({ runId }: { runId: string }) {
  const stream = useStream(runId);
  const view = useMemo(() => foldRun(stream.events), [stream.count]);
  return stream.refusal ? <Problem error={stream.refusal} /> : <Timeline view={view} />;
}

/** The agent's latest run. What is typed steers that run while it lives, and otherwise starts the next. */
function Talk({ agent }: { agent: Agent }) {
  const client = useClient();
  const latest = { agent_id: agent.id, limit: 1 };
  const runs = useQuery<Page<Run>>("run.list", latest, true);
  const send = async (text: string) => {
    const [run] = (await client.call<Page<Run>>("run.list", latest)).items;
    if (run && !run.ended_at) return client.call("run.say", { run_id: run.id, text });
    return client.call("run.create", { agent_id: agent.id, goal: text });
  };
  const [run] = runs.data?.items ?? [];
  return (
    <div class="run-main talk">
      <Loaded query={runs}>
        {() =>
          run ? (
            <Conversation key={run.id} runId={run.id} />
          ) : (
            <Empty icon="talk" title="Give it a goal">
              Your message starts a run, which you can watch and steer here.
            </Empty>
          )
        }
      </Loaded>
      {client.can("run.create") && !isRetired(agent) && (
        <Composer label={`Message ${agent.name}`} send={send} />
      )}
      {run && (
        <small>
          {run.ended_at
            ? "A message starts a new run, which has the agent's memory but not this conversation. "
            : "A message steers this run. "}
          <a href={href("runs", run.id)}>Open the run</a>
        </small>
      )}
    </div>
  );
}

function AgentTabs({ agent, tab }: { agent: AgentWithPrompts; tab?: string }) {
  const client = useClient();
  const [archiving, setArchiving] = useState(false);
  const editable = client.can("agent.write") && !agent.source_sha256 && !isRetired(agent);
  const noRuns = <Empty icon="runs" title="It has not run yet" />;
  const screens = [
    { name: "talk", shown: client.can("run.read"), body: <Talk agent={agent} /> },
    { name: "definition", shown: true, body: <Editor agent={agent} readOnly={!editable} /> },
    {
      name: "prompt",
      shown: true,
      count: agent.pending_prompt_changes.length,
      body: <Prompts agent={agent} />,
    },
    { name: "memory", shown: client.can("memory.read"), body: <Memory agent={agent} /> },
    { name: "runs", shown: client.can("run.read"), body: <History agentId={agent.id} empty={noRuns} /> },
  ].filter(({ shown }) => shown);
  const screen = screens.find(({ name }) => name === tab) ?? screens[0];
  const trail: [string, string][] = [["Agents", href("agents")]];
  if (agent.parent_agent_id) trail.push(["Its parent", href("agents", agent.parent_agent_id)]);
  return (
    <>
      <Header
        title={agent.name}
        trail={trail}
        about={
          <>
            <AgentStatus agent={agent} />
            <code>{agent.id}</code>
          </>
        }
      >
        {editable && <Button onClick={() => setArchiving(true)}>Archive</Button>}
      </Header>
      <Tabs
        tabs={screens.map(({ name, count }) => ({
          label: capital(name),
          to: href("agents", agent.id, name),
          count,
        }))}
        current={href("agents", agent.id, screen?.name ?? "")}
      />
      {screen?.name === "talk" ? screen.body : <div class="scrolls stack">{screen?.body}</div>}
      {archiving && (
        <Ask
          title={`Archive ${agent.name}?`}
          verb="Archive it"
          danger
          onClose={() => setArchiving(false)}
          onSubmit={() => client.call("agent.archive", { agent_id: agent.id })}
        >
          <p>It can never run or be changed again. Its history stays.</p>
        </Ask>
      )}
    </>
  );
}

export function AgentPage({ agentId, tab }: { agentId: string; tab?: string }) {
  const query = useQuery<AgentWithPrompts>(
    "agent.get",
    { agent_id: agentId, include: ["pending_prompt_changes"] },
    true,
  );
  return (
    <div class="page full medium">
      <Loaded query={query}>{(agent) => <AgentTabs agent={agent} tab={tab} />}</Loaded>
    </div>
  );
}
