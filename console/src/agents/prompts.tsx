import { useAction, useClient, useLoad } from "../aep/hooks";
import type { Agent } from "../aep/resources";
import { href } from "../lib/browser";
import { Step } from "../runs/timeline";
import { PromptDiff } from "../ui/diff";
import { Ago, Badge, Button, Card, Loaded, Problem } from "../ui/kit";
import { Prose } from "../ui/text";

interface PendingChange {
  id: string;
  run_id: string;
  content: string;
  diff: string;
  reason: string;
}

export interface AgentWithPrompts extends Agent {
  pending_prompt_changes: PendingChange[];
}

interface HistoryPage {
  prompt_history: {
    id: string;
    diff: string;
    reason: string;
    applied_at: string;
    approved_by: string | null;
  }[];
  prompt_history_cursor: string | null;
}

function Pending({ agent, change }: { agent: Agent; change: PendingChange }) {
  const client = useClient();
  const action = useAction();
  const decide = (approve: boolean) => ({
    disabled: action.busy,
    onClick: () =>
      action.run(() =>
        client.call("agent.approve_prompt_change", {
          agent_id: agent.id,
          pending_change_id: change.id,
          approve,
        }),
      ),
  });
  return (
    <Card title="It asks to change its prompt" aside={<Badge tone="wait">Pending</Badge>}>
      <Prose text={change.reason} />
      <PromptDiff diff={change.diff} />
      <details class="names">
        <summary>The whole prompt, as it would be</summary>
        <Prose text={change.content} mono />
      </details>
      <Problem error={action.error} />
      <div class="actions">
        <a href={href("runs", change.run_id)}>The run that asked</a>
        {client.can("agent.write") && (
          <>
            <Button kind="danger" {...decide(false)}>
              Reject
            </Button>
            <Button kind="primary" {...decide(true)}>
              Approve
            </Button>
          </>
        )}
      </div>
    </Card>
  );
}

export function Prompts({ agent }: { agent: AgentWithPrompts }) {
  const client = useClient();
  const history = useLoad(agent.constitution.mutable_prompt, async () => {
    const entries: HistoryPage["prompt_history"] = [];
    for (let cursor: string | null = ""; cursor !== null; ) {
      const page: HistoryPage = await client.call("agent.get", {
        agent_id: agent.id,
        include: ["prompt_history"],
        prompt_history_cursor: cursor,
      });
      entries.push(...page.prompt_history);
      cursor = page.prompt_history_cursor;
    }
    return entries.reverse();
  });
  return (
    <>
      {agent.pending_prompt_changes.map((change) => (
        <Pending key={change.id} agent={agent} change={change} />
      ))}
      <Card title="Current prompt">
        <Prose text={agent.constitution.mutable_prompt || "(empty)"} />
      </Card>
      <Card title="History">
        <Loaded query={history}>
          {(entries) => (
            <div>
              {!entries.length && <p class="muted">The prompt has not changed since the agent was made.</p>}
              {entries.map(({ id, diff, reason, applied_at, approved_by }) => (
                <Step key={id} icon="file">
                  <h3>
                    {reason === "agent.update" ? "Edited" : reason}{" "}
                    <small>
                      {approved_by ?? "the agent"} · <Ago time={applied_at} />
                    </small>
                  </h3>
                  <PromptDiff diff={diff} />
                </Step>
              ))}
            </div>
          )}
        </Loaded>
      </Card>
    </>
  );
}
