import { useClient } from "../aep/hooks";
import { href } from "../lib/browser";
import { Empty, Header } from "../ui/kit";
import { History } from "./history";
import { RunPage } from "./run_page";

export function Runs({ route: [runId, tab] }: { route: string[] }) {
  const client = useClient();
  if (runId) return <RunPage key={runId} area="runs" runId={runId} tab={tab} />;
  const empty = (
    <Empty icon="runs" title="No runs yet">
      <p>Every run of an agent or a mission is kept here, tick by tick.</p>
      {client.can("run.create") && (
        <div class="actions">
          <a class="button primary" href={href("missions", "new")}>
            Launch a mission
          </a>
          <a class="button" href={href("agents")}>
            Talk to an agent
          </a>
        </div>
      )}
    </Empty>
  );
  return (
    <div class="page">
      <Header title="Runs" about="What your agents and missions are doing, and what they did." />
      <History empty={empty} />
    </div>
  );
}
