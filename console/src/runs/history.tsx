import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useClient, useList, useLoad } from "../aep/hooks";
import { type Agent, MISSION_AGENT, type Run, type RunState } from "../aep/resources";
import { href } from "../lib/browser";
import { between, duration, folderName, money } from "../lib/format";
import { Icon } from "../ui/icons";
import { Ago, Empty, Listed, Search, Switch, Table } from "../ui/kit";
import { STATES, Status } from "./status";

const FILTERS = [
  [undefined, "All"],
  ...Object.entries(STATES).map(([state, [label]]) => [state as RunState, label] as const),
] as const;

/** An agent that this key may not read, or that was erased, has no entry. */
export function useAgentNames(ids: string[]): Map<string, string> {
  const client = useClient();
  const wanted = client.can("agent.read") ? [...new Set(ids)].sort() : [];
  const [names] = useState(new Map<string, string>());
  const learn = async (id: string) =>
    names.set(id, (await client.call<Agent>("agent.get", { agent_id: id })).name);
  useLoad(wanted.join(), () => Promise.allSettled(wanted.filter((id) => !names.has(id)).map(learn)));
  return names;
}

function RunTable({ runs, source }: { runs: Run[]; source: string }) {
  const names = useAgentNames(runs.map((run) => run.agent_id));
  return (
    <Table headings={["Goal", "Status", source, ">Cost", ">Took", ">Started"]}>
      {runs.map((run) => {
        const isMission = run.agent_id === MISSION_AGENT;
        return (
          <tr key={run.id}>
            <td class="wide">
              <a class="row-link" href={href(isMission ? "missions" : "runs", run.id)}>
                {run.goal || "Erased run"}
              </a>
            </td>
            <td>
              <Status state={run.state} waitingOn={run.waiting_on} verdict={run.result?.verdict} />
            </td>
            <td class="muted extra short">
              <Icon name={isMission ? "missions" : "agents"} />{" "}
              {isMission ? folderName(run.metadata.repo ?? "") : names.get(run.agent_id)}
            </td>
            <td class="end extra">{money(run.total_cost_usd)}</td>
            <td class="end extra muted">{run.ended_at && duration(between(run.started_at, run.ended_at))}</td>
            <td class="end extra muted">
              <Ago time={run.started_at} />
            </td>
          </tr>
        );
      })}
    </Table>
  );
}

/** The runs of one agent, or else all top runs, with a search. */
export function History({ agentId, empty }: { agentId?: string; empty: ComponentChildren }) {
  const [query, setQuery] = useState("");
  const [state, setState] = useState<RunState>();
  const runs = useList<Run>("run.list", { agent_id: agentId, top_only: !agentId && !query, state, query });
  const noMatch = (
    <Empty icon="search" title="No run matches">
      The search looks in goals, results and ids.
    </Empty>
  );
  return (
    <>
      <div class="toolbar">
        <Search onChange={setQuery} />
        <Switch label="State" options={FILTERS} value={state} onChange={setState} />
      </div>
      <Listed list={runs} empty={query || state ? noMatch : empty}>
        {(items) => <RunTable runs={items} source={agentId === MISSION_AGENT ? "Repository" : "Agent"} />}
      </Listed>
    </>
  );
}
