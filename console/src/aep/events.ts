/** A run's events. What erasure can remove is optional, so that an erased run still draws. */

import type { Args, Decision, Effect, RunResult, RunState, Wait } from "./resources";

export interface TestList {
  names: string[];
  count: number;
}

export interface Baseline {
  state: "ready" | "no_tests" | "cannot_run";
  reason: string;
  suites: { command: string }[];
  left_out: string[];
  passed: number;
  skipped: number;
  failing: TestList;
  flaky: TestList;
  could_not_run: TestList;
  output: string;
}

/** `line` is 0 for a file as a whole, and `file` empty for no one file. */
export interface Place {
  file: string;
  line: number;
  last_line?: number;
}

export interface Validation {
  verdict: string;
  proof: "existing" | "user_named" | "model_written" | null;
  /** This and the next four are absent from what version 0.2.0 recorded. */
  kind?: "docs_only" | "behaviour_kept" | "tests_changed" | "untested" | "doubted" | null;
  doubts?: (Place & { reason: string })[];
  expectations?: (Place & { before: string; after: string })[];
  unexecuted?: Place[];
  unneeded?: Place[];
  reason: string;
  output: string;
  passed: number;
  fixed: TestList;
  regressed: TestList;
  vanished: TestList;
  skipped: TestList;
  flaky: TestList;
  still_failing: TestList;
  could_not_run: TestList;
  notes: string[];
  benchmark: { before: number; after: number; unit: string } | null;
}

/** A mean, a 90% interval, and the probability in each of some equal bins from 0 to `histogram_max`. */
export interface Estimate {
  mean: number;
  low: number;
  high: number;
  histogram: number[];
  histogram_max: number;
}

export type Forecast = Record<"chance" | "cost_usd" | "seconds", Estimate>;

export interface Choice {
  plan: string[];
  race: number;
  forecast: Forecast;
  prospects: { strategy: string; outcomes: number; forecast: Forecast }[];
  reason: string;
  rollouts: number;
}

export interface PlannedPhase {
  number: number;
  goal: string;
  must_pass: string[] | null;
}

export interface Payloads {
  "run.started": {
    agent_id: string;
    ancestor_run_ids: string[];
    started_by: string;
    budget_usd: number | null;
    goal?: string;
    inputs?: { repo?: string; publish?: boolean };
    definition?: { name: string } | null;
  };
  "run.waiting": { on: Wait; until: string | null };
  "run.woken": { by: string };
  "run.paused": { by: string };
  "run.resumed": { by: string };
  "run.said": { by: string; text?: string };
  "run.redefined": object;
  "run.rewound": { cause: string };
  "run.released": { by: string };
  "run.forked": { source_run_id: string; by: string };
  "run.ended": { state: RunState; result?: RunResult | null };
  error: { symbol: string; message?: string };
  "content.erased": object;
  "preflight.checked": { missing?: { tool: string; reason: string }[] };
  "budget.settled": { cost_usd: number };
  "cycle.started": { cycle_number: number };
  "context.compacted": { dropped_messages: number; summary?: string };
  "model.called": { tick: number; model: string };
  "model.delta": { tick: number; text?: string };
  "model.reasoned": { tick: number; text?: string; cost_usd: number; usage: Record<string, number> };
  "model.failed": { tick: number; kind: string; message?: string };
  "tool.called": {
    tick: number;
    call_id: string;
    tool_name: string;
    args?: Args;
    effect: Effect;
    action: "allow" | "hold" | "deny";
  };
  "tool.returned": {
    call_id: string;
    ok: boolean;
    result_summary?: { preview: string };
    result?: string | null;
  };
  "hold.queued": { hold_id: string; call_id: string; tool_name: string; reviewer: string; reason?: string };
  "hold.decided": {
    hold_id: string;
    call_id: string;
    args?: Args | null;
    decision: Decision;
    decided_by: string | null;
    comment?: string | null;
    waited_ms: number;
  };
  "subagent.spawned": { child_run_id: string };
  "subagent.ended": { child_run_id: string; state: RunState; cost_usd: number };
  "artifact.created": { artifact_id: string; name?: string; mime_type?: string; size_bytes: number };
  "prompt.modified": { diff?: string; reason?: string };
  "prompt.change_queued": { diff?: string; reason?: string };
  "prompt.change_rejected": { rejected_by: string };

  "mission.surveyed": { root?: string; base: string; base_branch?: string; changes?: unknown[] | null };
  "mission.preflight": { sandboxed: boolean; unavailable?: { strategy: string; reason: string }[] };
  "mission.baseline": { baseline?: Baseline };
  "mission.planned": { phases?: PlannedPhase[] };
  "phase.started": { phase: number };
  "phase.failed": { phase: number; reason?: string };
  "bids.opened": { phase: number; bidders: string[]; skipped: boolean };
  "bid.placed": { phase: number; strategy: string; summary?: string; confidence: number | null };
  "bids.simulated": { phase: number; history: number; decision?: Choice };
  "bids.reopened": { phase: number };
  "standby.promoted": { phase: number; strategy: string; replaces: string };
  "attempt.started": { attempt: number; phase: number; strategy: string };
  "attempt.placed": { attempt: number; node: string };
  "attempt.displaced": { attempt: number; node: string; reason?: string };
  "attempt.delegated": { attempt: number; child_run_id: string };
  "attempt.executed": {
    attempt: number;
    commit: string;
    files?: string[];
    summary?: string;
    cost_usd: number;
  };
  "attempt.validated": { attempt: number; strategy: string; accepted: boolean; validation?: Validation };
  "attempt.rolled_back": { attempt: number; strategy: string; to: string; reason?: string };
  "checkpoint.accepted": { attempt: number; phase: number; commit: string };
  "mission.housed": { home: string; tie?: string };
  "mission.delayed": { attempt: number; reason?: string };
  "mission.stopped": { reason?: string };
  "mission.judged": { verdict: string; validation?: Validation };
  "mission.delivered": { branch?: string; commit: string };
  "publish.ended": { url?: string | null; problem?: string | null };
}

export type RunEvent = {
  [Type in keyof Payloads]: { event_id: string; type: Type; emitted_at: string; payload: Payloads[Type] };
}[keyof Payloads];
