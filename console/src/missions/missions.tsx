import { useAction, useClient, useQuery } from "../aep/hooks";
import { MISSION_AGENT, type Page, type Run } from "../aep/resources";
import { go, href } from "../lib/browser";
import { lines } from "../lib/format";
import { History } from "../runs/history";
import { RunPage } from "../runs/run_page";
import { Check, Field, Form, type Values } from "../ui/forms";
import { Button, Card, Empty, Header, NewLink, Problem } from "../ui/kit";

function Launcher() {
  const client = useClient();
  const action = useAction();
  const earlier = useQuery<Page<Run>>("run.list", { agent_id: MISSION_AGENT }).data?.items ?? [];
  const repos = [...new Set(earlier.flatMap((run) => run.metadata.repo ?? []))];
  const launch = async (values: Values) => {
    const inputs = {
      repo: values.text("repo"),
      issue: values.number("issue"),
      base: values.text("base"),
      test: values.text("test"),
      must_pass: lines(values.raw("must_pass")),
      check: lines(values.raw("check")),
      protect: lines(values.raw("protect")),
      budget_usd: values.number("budget"),
      deadline: values.text("deadline"),
      plan: values.checked("plan"),
      publish: values.checked("publish"),
    };
    const run = await client.call<Run>("run.create", {
      agent_id: MISSION_AGENT,
      goal: values.text("goal") ?? "",
      inputs,
    });
    go("missions", run.id);
  };
  return (
    <div class="page narrow">
      <Header
        title="New mission"
        trail={[["Missions", href("missions")]]}
        about="The result is a branch. Your checkout is left as it is."
      />
      <Form action={action} onSubmit={launch}>
        <Card title="The work">
          <Field
            label="Repository"
            name="repo"
            mono
            required
            suggestions={repos}
            hint="The absolute path of a checkout on the server's machine."
          />
          <Field label="Goal" name="goal" rows={3} placeholder="Make the failing tests pass" />
          <div class="columns">
            <Field label="Budget, in dollars" name="budget" type="number" placeholder="As configured" />
            <Field label="Deadline" name="deadline" placeholder="None, or such as 30m" />
          </div>
          <Check name="plan" hint="The plan waits in Reviews before any work begins.">
            Approve the plan first
          </Check>
          <Check name="publish" hint="It waits in Reviews too, with its diff.">
            Open a draft pull request
          </Check>
        </Card>
        <details class="card">
          <summary>Starting point and proof</summary>
          <div class="form">
            <div class="columns">
              <Field label="Base" name="base" mono placeholder="The checkout as it is" />
              <Field label="GitHub issue" name="issue" type="number" placeholder="Its number" />
            </div>
            <Field label="Test command" name="test" mono placeholder="Found by itself" />
            <Field
              label="Tests that must pass"
              name="must_pass"
              rows={2}
              mono
              hint="One a line, as the runner names them."
            />
            <Field label="Commands that must succeed" name="check" rows={2} mono hint="One a line." />
            <Field
              label="Paths that must not change"
              name="protect"
              rows={2}
              mono
              hint="One pattern a line."
            />
          </div>
        </details>
        <Problem error={action.error} />
        <div class="actions">
          <Button kind="primary" icon="play" disabled={action.busy}>
            Launch
          </Button>
        </div>
      </Form>
    </div>
  );
}

export function Missions({ route: [runId, tab] }: { route: string[] }) {
  const client = useClient();
  if (runId === "new") return <Launcher />;
  if (runId) return <RunPage key={runId} area="missions" runId={runId} tab={tab} />;
  const empty = (
    <Empty icon="missions" title="No missions yet">
      <p>
        Launch one here, or run <code>helix mission</code> in a repository. Repairing failing tests needs no
        model key.
      </p>
    </Empty>
  );
  return (
    <div class="page">
      <Header title="Missions" about="Strategies compete for a coding task, and the tests prove the winner.">
        {client.can("run.create") && <NewLink to={href("missions", "new")}>New mission</NewLink>}
      </Header>
      <History agentId={MISSION_AGENT} empty={empty} />
    </div>
  );
}
