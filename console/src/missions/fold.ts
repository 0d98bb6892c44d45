/** What a mission looks like after some of its events. */

import type { Choice, Payloads, RunEvent, Validation } from "../aep/events";

export type Bid = Payloads["bid.placed"];

export interface Simulation {
  choice: Choice;
  /** How many past outcomes it learned from. */
  history: number;
  /** The attempts that the phase had by then. */
  afterAttempts: number;
  bids: Map<string, Bid>;
}

export interface Attempt {
  number: number;
  strategy: string;
  /** What led to it, when it was not the phase's first. */
  replaces?: string;
  afterNewBids: boolean;
  /** In a cluster: where it runs, the nodes that it has left, and why it waits. */
  node?: string;
  moves: Payloads["attempt.displaced"][];
  delay?: string;
  childRunId?: string;
  executed?: Payloads["attempt.executed"];
  accepted?: boolean;
  validation?: Validation;
  rolledBack?: Payloads["attempt.rolled_back"];
  checkpoint?: string;
}

export interface Phase {
  number: number;
  goal: string;
  status: "planned" | "running" | "accepted" | "failed" | "replaced";
  failure?: string;
  /** The round of bids that no simulation has used yet. A bidder has no bid until it has answered. */
  openRound?: Map<string, Bid | undefined>;
  bids: Map<string, Bid>;
  simulations: Simulation[];
  attempts: Attempt[];
  next: Pick<Attempt, "replaces" | "afterNewBids">;
}

export interface MissionView {
  survey?: Payloads["mission.surveyed"];
  housed?: Payloads["mission.housed"];
  /** What its own work waits for. */
  delay?: string;
  preflight?: Payloads["mission.preflight"];
  baseline?: Payloads["mission.baseline"];
  phases: Phase[];
  /** Why it went no further. */
  stopped?: string;
  judged?: Payloads["mission.judged"];
  delivered?: Payloads["mission.delivered"];
  published?: Payloads["publish.ended"];
}

function applyToPhase(phase: Phase, { type, payload }: RunEvent, attempts: Map<number, Attempt>) {
  switch (type) {
    case "phase.started":
      phase.status = "running";
      break;
    case "phase.failed":
      phase.status = "failed";
      phase.failure = payload.reason;
      break;
    case "checkpoint.accepted":
      phase.status = "accepted";
      break;
    case "bids.opened":
      phase.openRound = new Map(payload.bidders.map((name) => [name, undefined]));
      break;
    case "bid.placed":
      phase.openRound?.set(payload.strategy, payload);
      phase.bids.set(payload.strategy, payload);
      break;
    case "bids.simulated":
      phase.openRound = undefined;
      if (!payload.decision) break;
      phase.simulations.push({
        choice: payload.decision,
        history: payload.history,
        afterAttempts: phase.attempts.length,
        bids: new Map(phase.bids),
      });
      break;
    case "bids.reopened":
      phase.next.afterNewBids = true;
      break;
    case "standby.promoted":
      phase.next.replaces = payload.replaces;
      break;
    case "attempt.started": {
      const attempt = { number: payload.attempt, strategy: payload.strategy, moves: [], ...phase.next };
      phase.next = { afterNewBids: false };
      phase.attempts.push(attempt);
      attempts.set(attempt.number, attempt);
      break;
    }
  }
}

function applyToAttempt(attempt: Attempt, { type, payload }: RunEvent) {
  attempt.delay = type === "mission.delayed" ? payload.reason : undefined;
  if (type === "attempt.placed") attempt.node = payload.node;
  if (type === "attempt.displaced") {
    attempt.node = undefined;
    attempt.moves.push(payload);
  }
  if (type === "attempt.delegated") attempt.childRunId = payload.child_run_id;
  if (type === "attempt.executed") attempt.executed = payload;
  if (type === "attempt.validated")
    Object.assign(attempt, { accepted: payload.accepted, validation: payload.validation });
  if (type === "attempt.rolled_back") attempt.rolledBack = payload;
  if (type === "checkpoint.accepted") attempt.checkpoint = payload.commit;
}

export function foldMission(events: readonly RunEvent[]): MissionView {
  const view: MissionView = { phases: [] };
  const attempts = new Map<number, Attempt>();
  for (const event of events) {
    const { type, payload } = event;
    if (type === "mission.surveyed") view.survey = payload;
    if (type === "mission.housed") view.housed = payload;
    view.delay = type === "mission.delayed" && payload.attempt === 0 ? payload.reason : undefined;
    if (type === "mission.preflight") view.preflight = payload;
    if (type === "mission.baseline") view.baseline = payload;
    if (type === "mission.stopped") view.stopped = payload.reason;
    if (type === "error") view.stopped = payload.message;
    if (type === "mission.judged") view.judged = payload;
    if (type === "mission.delivered") view.delivered = payload;
    if (type === "publish.ended") view.published = payload;
    if (type === "mission.planned") {
      for (const phase of view.phases) if (phase.status === "planned") phase.status = "replaced";
      for (const { number, goal } of payload.phases ?? [])
        view.phases.push({
          number,
          goal,
          status: "planned",
          bids: new Map(),
          simulations: [],
          attempts: [],
          next: { afterNewBids: false },
        });
    }
    const phase = "phase" in payload && view.phases.find(({ number }) => number === payload.phase);
    if (phase) applyToPhase(phase, event, attempts);
    const attempt = "attempt" in payload && attempts.get(payload.attempt);
    if (attempt) applyToAttempt(attempt, event);
  }
  return view;
}
