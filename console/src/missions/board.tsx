import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { RunEvent } from "../aep/events";
import { href } from "../lib/browser";
import { capital, shortCommit } from "../lib/format";
import type { RunView } from "../runs/fold";
import { VERDICT_TONES } from "../runs/status";
import { HoldLine } from "../runs/timeline";
import { Icon } from "../ui/icons";
import { Card, Copyable, Empty, Facts, Notice, Tabs } from "../ui/kit";
import { OutsideLink } from "../ui/text";
import { MissionDiff } from "./change";
import { foldMission, type MissionView } from "./fold";
import { PhaseCard } from "./phase";
import { finding, TestsCard } from "./tests";

const PROOFS = {
  existing: "Proved by the repository's own tests, which Helix ran itself on the delivered tree.",
  user_named: "Proved by the tests and checks that you named, which Helix ran itself on the delivered tree.",
  model_written:
    "Proved only by tests that came with it. They fail without the change; read them before you rely on it.",
};

const KINDS = {
  docs_only: "documents only",
  behaviour_kept: "behaviour kept",
  tests_changed: "tests changed",
  untested: "untested",
  doubted: "doubted",
};

const EMBLEMS: Record<string, "check" | "cross"> = {
  verified: "check",
  tested: "check",
  failed: "cross",
  refused: "cross",
};

function Progress({
  mission,
  publishes,
  ended,
}: {
  mission: MissionView;
  publishes?: boolean;
  ended: boolean;
}) {
  const competed =
    mission.phases.length > 0 &&
    mission.phases.every(({ status }) => status !== "planned" && status !== "running");
  const stages: [name: string, done: unknown][] = [
    ["Baseline", mission.baseline],
    ["Plan", mission.phases.length],
    ["Bid and attempt", competed],
    ["Verdict", mission.judged],
  ];
  if (mission.survey?.changes) stages.splice(1, 2);
  if (publishes) stages.push(["Publish", mission.published?.url]);
  const current = ended ? -1 : stages.findIndex(([, done]) => !done);
  return (
    <ol class="progress" aria-label="Progress">
      {stages.map(([name, done], index) => (
        <li key={name} class={done ? "done" : ""} aria-current={index === current ? "step" : undefined}>
          <span>{done ? <Icon name="check" /> : index + 1}</span>
          {name}
        </li>
      ))}
    </ol>
  );
}

function Verdict({ mission: { judged, published } }: { mission: MissionView }) {
  if (!judged) return null;
  const { verdict, validation } = judged;
  return (
    <section class={`verdict ${VERDICT_TONES[verdict]}`} aria-label="Verdict">
      <span class="emblem">
        <Icon name={EMBLEMS[verdict] ?? "alert"} />
      </span>
      <div>
        <h2>{capital(verdict) + (validation?.kind ? `: ${KINDS[validation.kind]}` : "")}</h2>
        {validation && <p>{finding(validation)}</p>}
        {validation?.proof && <p class="muted">{PROOFS[validation.proof]}</p>}
        {published?.url && (
          <p>
            Pull request: <OutsideLink url={published.url} />
          </p>
        )}
        {published?.problem && <p>Not published: {published.problem}</p>}
      </div>
    </section>
  );
}

function Delivery({ runId, mission }: { runId: string; mission: MissionView }) {
  const { survey, housed, delivered } = mission;
  if (!survey) return null;
  return (
    <Card title={delivered ? "Result" : "Starting point"}>
      <Facts
        facts={[
          ["Base", `${shortCommit(survey.base)}${survey.base_branch ? ` on ${survey.base_branch}` : ""}`],
          [
            "Home",
            housed && (housed.tie ? `${housed.home}; all work stays there, as ${housed.tie}` : housed.home),
          ],
          ["Commit", delivered && shortCommit(delivered.commit)],
          ["Branch", delivered?.branch],
        ]}
      />
      {delivered && <Copyable text={`helix apply ${runId}`} />}
    </Card>
  );
}

interface BoardProps {
  area: string;
  runId: string;
  tab?: string;
  events: readonly RunEvent[];
  view: RunView;
  replaying: boolean;
  timeline: ComponentChildren;
}

export function MissionBoard({ area, runId, tab = "board", events, view, replaying, timeline }: BoardProps) {
  const mission = useMemo(() => foldMission(events), [events]);
  const ended = Boolean(view.ended);
  const baseline = mission.baseline?.baseline;
  const tabs = ["board", "diff", "timeline"].map((name) => ({
    label: capital(name),
    to: href(area, runId, name),
  }));
  const isCheck = Boolean(mission.survey?.changes);
  const changed = isCheck || Boolean(mission.delivered);
  const waiting = [...view.holds.values()].filter((hold) => !hold.decided);
  const board = (
    <div class="board">
      <div class="stack">
        {waiting.map((hold) => (
          <HoldLine key={hold.queued.hold_id} hold={hold} frozenAt={replaying ? view.at : undefined} />
        ))}
        <Verdict mission={mission} />
        {mission.stopped && <Notice tone="bad">{capital(mission.stopped)}</Notice>}
        {mission.delay && <Notice tone="live">Waiting: {mission.delay}</Notice>}
        {mission.phases.map((phase) => (
          <PhaseCard key={phase.number} runId={runId} phase={phase} ended={ended} />
        ))}
        {isCheck && !mission.judged && !ended && (
          <Empty icon="clock" title={baseline ? "Judging the change" : "Running the tests on the base"}>
            The verdict comes here.
          </Empty>
        )}
        {!isCheck && !mission.phases.length && !ended && !waiting.length && (
          <Empty icon="clock" title={baseline ? "Planning" : "Running the tests as they are"}>
            Strategies bid here once there is a baseline and a plan.
          </Empty>
        )}
      </div>
      <div class="stack">
        {baseline && (
          <TestsCard baseline={baseline} result={changed ? mission.judged?.validation : undefined} />
        )}
        <Delivery runId={runId} mission={mission} />
        {mission.preflight?.sandboxed === false && (
          <Notice tone="wait">This mission's commands ran without the sandbox.</Notice>
        )}
        {mission.preflight?.unavailable?.map(({ strategy, reason }) => (
          <Notice key={strategy} tone="plain">
            {strategy} was left out: {reason}
          </Notice>
        ))}
      </div>
    </div>
  );
  const diff = changed ? (
    <MissionDiff runId={runId} />
  ) : (
    <Empty icon="file" title="No change has been delivered">
      Each attempt's own change is on the board.
    </Empty>
  );
  return (
    <>
      <div class="board-bar">
        <Tabs tabs={tabs} current={href(area, runId, tab)} />
        <Progress mission={mission} publishes={view.started?.inputs?.publish} ended={ended} />
      </div>
      {tab === "timeline" ? timeline : <div class="scrolls">{tab === "diff" ? diff : board}</div>}
    </>
  );
}
