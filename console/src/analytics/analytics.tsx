import { useState } from "preact/hooks";
import { useQuery } from "../aep/hooks";
import { MISSION_AGENT, type RunState } from "../aep/resources";
import { href } from "../lib/browser";
import { count, day, duration, money, percent, plural, sum } from "../lib/format";
import { STATES, VERDICT_TONES } from "../runs/status";
import { Columns, Legend, Shares } from "../ui/charts";
import { Card, Empty, Header, Loaded, Notice, Switch, Table } from "../ui/kit";
import { Calibration, type StrategyScore } from "./calibration";

const DAY_MS = 86_400_000;
const PERIODS = [
  [7, "7 days"],
  [30, "30 days"],
  [90, "90 days"],
] as const;

type Counts = Record<string, number | undefined>;

interface Totals {
  days: { agents_usd: number; missions_usd: number }[];
  agents: { agent_id: string; name: string; runs: number; cost_usd: number }[];
  run_states: Counts;
  verdicts: Counts;
  reviewers: Record<string, { holds: Counts; median_ms: number | null; p90_ms: number | null }>;
  wait_bin_seconds: number[];
  wait_counts: number[];
  strategies: Record<string, StrategyScore>;
  truncated: boolean;
}

const total = (counts: Counts) => sum(Object.values(counts).map((value) => value ?? 0));

function Figure({ name, value, note }: { name: string; value: string; note: string }) {
  return (
    <section class="card figure" aria-label={name}>
      <small>{name}</small>
      <strong>{value}</strong>
      <small>{note}</small>
    </section>
  );
}

function Headline({ totals: { days, run_states, verdicts, reviewers, wait_counts } }: { totals: Totals }) {
  const onMissions = sum(days.map((each) => each.missions_usd));
  const verified = verdicts.verified ?? 0;
  const pending = sum(Object.values(reviewers).map(({ holds }) => holds.pending ?? 0));
  return (
    <div class="figures">
      <Figure
        name="Spent"
        value={money(onMissions + sum(days.map((each) => each.agents_usd)))}
        note={`${money(onMissions)} of it on missions`}
      />
      <Figure
        name="Agent runs"
        value={count(total(run_states))}
        note={`${count(run_states.error ?? 0)} failed`}
      />
      <Figure
        name="Missions verified"
        value={total(verdicts) ? percent(verified / total(verdicts)) : "–"}
        note={`${count(verified)} of ${plural(total(verdicts), "mission")}, and ${count(verdicts.tested ?? 0)} tested`}
      />
      <Figure
        name="Reviews decided"
        value={count(sum(wait_counts))}
        note={`${count(pending)} still waiting`}
      />
    </div>
  );
}

function Spend({ totals: { days, agents }, since }: { totals: Totals; since: number }) {
  const series = [
    { label: "Agents", tone: "live", values: days.map((each) => each.agents_usd) },
    { label: "Missions", tone: "second", values: days.map((each) => each.missions_usd) },
  ];
  // Noon names the right day whatever a change of the clocks does.
  const labels = days.map((_, index) => day(since + (index + 0.5) * DAY_MS));
  return (
    <Card title="Spend" aside={<Legend entries={series} />}>
      <Columns
        label="Spend by the day on which a run started"
        labels={labels}
        series={series}
        format={money}
        leastStep={0.001}
      />
      <Table headings={["Spent by", ">Runs", ">Cost"]}>
        {agents.map(({ agent_id, name, runs, cost_usd }) => (
          <tr key={agent_id}>
            <td class="wide">
              <a
                class="row-link"
                href={agent_id === MISSION_AGENT ? href("missions") : href("agents", agent_id, "runs")}
              >
                {agent_id === MISSION_AGENT ? "Missions" : name || agent_id}
              </a>
            </td>
            <td class="end muted">{count(runs)}</td>
            <td class="end">{money(cost_usd)}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Waits({ totals: { wait_bin_seconds, wait_counts, reviewers } }: { totals: Totals }) {
  const ends = wait_bin_seconds.map((seconds) => duration(seconds * 1000));
  const labels = [...ends.map((end) => `< ${end}`), "longer"];
  const wait = (ms: number | null) => (ms === null ? "–" : duration(ms));
  return (
    <Card title="Review waits">
      {Object.keys(reviewers).length ? (
        <>
          <Columns
            label="Decided reviews by how long they waited"
            labels={labels}
            series={[{ label: "reviews", tone: "live", values: wait_counts }]}
            format={count}
            leastStep={1}
          />
          <Table headings={["Reviewer", ">Approved", ">Rejected", ">Expired", ">Median", ">90% within"]}>
            {Object.entries(reviewers).map(([name, { holds, median_ms, p90_ms }]) => (
              <tr key={name}>
                <td>{name}</td>
                {["approved", "rejected", "expired"].map((state) => (
                  <td key={state} class="end muted">
                    {count(holds[state] ?? 0)}
                  </td>
                ))}
                <td class="end">{wait(median_ms)}</td>
                <td class="end">{wait(p90_ms)}</td>
              </tr>
            ))}
          </Table>
        </>
      ) : (
        <p class="muted">Nothing was held for review.</p>
      )}
    </Card>
  );
}

function Report({ totals, since }: { totals: Totals; since: number }) {
  if (!totals.agents.length) {
    return (
      <Empty icon="analytics" title="Nothing ran in this period">
        Spend, outcomes and review waits appear here after the first run.
      </Empty>
    );
  }
  const states = Object.entries(STATES).map(([state, [label, tone]]) => ({
    label: label.toLowerCase(),
    tone,
    value: totals.run_states[state as RunState] ?? 0,
  }));
  const verdicts = Object.entries(VERDICT_TONES).map(([label, tone]) => ({
    label,
    tone,
    value: totals.verdicts[label] ?? 0,
  }));
  return (
    <>
      {totals.truncated && (
        <Notice tone="wait">This period holds too many runs to count, so the oldest are left out.</Notice>
      )}
      <Headline totals={totals} />
      <div class="halves">
        <div class="stack">
          <Spend totals={totals} since={since} />
          <Card title="Outcomes">
            <Shares name="Agent runs" parts={states} />
            <Shares name="Missions" parts={verdicts} />
          </Card>
        </div>
        <div class="stack">
          <Calibration strategies={totals.strategies} />
          <Waits totals={totals} />
        </div>
      </div>
    </>
  );
}

export function Analytics() {
  const [days, setDays] = useState<number>(7);
  const since = new Date().setHours(0, 0, 0, 0) - (days - 1) * DAY_MS;
  const query = useQuery<Totals>("analytics.get", { since: new Date(since).toISOString() });
  return (
    <div class="page">
      <Header title="Analytics" about="What the work cost, and how it went.">
        <Switch label="Period" options={PERIODS} value={days} onChange={setDays} />
      </Header>
      <Loaded query={query}>{(totals) => <Report totals={totals} since={since} />}</Loaded>
    </div>
  );
}
