/** What a run looks like after some of its events. A live run and a replayed one both go through here. */

import type { Payloads, RunEvent } from "../aep/events";
import type { RunResult, RunState, Wait } from "../aep/resources";
import { href } from "../lib/browser";
import { plural, shortCommit, shortId, sum } from "../lib/format";
import type { IconName } from "../ui/icons";
import type { Tone } from "../ui/kit";

export interface HoldView {
  queued: Payloads["hold.queued"];
  at: string;
  decided?: Payloads["hold.decided"];
}

export interface Call {
  called: Payloads["tool.called"];
  /** More than one when an outcome was unknown. */
  holds: HoldView[];
  returned?: Payloads["tool.returned"];
}

export interface Tick {
  kind: "tick";
  at: string;
  number: number;
  model: string;
  text: string;
  thinking: boolean;
  costUsd: number;
  tokens: number;
  failures: string[];
  calls: Call[];
}

export interface Note {
  icon: IconName;
  text: string;
  tone?: Tone;
  link?: string;
  detail?: string;
  diff?: string;
}

export type Row =
  | Tick
  | ({ kind: "note"; at: string } & Note)
  | { kind: "said"; at: string; by: string; text?: string }
  | { kind: "hold"; at: string; hold: HoldView }
  | { kind: "end"; at: string; state: RunState; result?: RunResult | null };

export interface RunView {
  started?: Payloads["run.started"];
  startedAt: string;
  /** The time of the last event. */
  at: string;
  ended?: Payloads["run.ended"];
  waitingOn?: Wait;
  paused: boolean;
  /** Its own, and that of the children that have ended. */
  costUsd: number;
  tokens: number;
  ticks: number;
  calls: number;
  rows: Row[];
  holds: Map<string, HoldView>;
  children: Map<string, { state: RunState; costUsd: number }>;
  artifacts: Payloads["artifact.created"][];
}

/** The events that are a line of their own. */
function noteOf({ type, payload }: RunEvent): Note | undefined {
  switch (type) {
    case "cycle.started":
      return payload.cycle_number > 1 ? { icon: "next", text: `Cycle ${payload.cycle_number}` } : undefined;
    case "preflight.checked": {
      const missing = payload.missing?.map(({ tool, reason }) => `${tool} is not available: ${reason}`);
      return missing?.length ? { icon: "alert", tone: "wait", text: missing.join("\n") } : undefined;
    }
    case "run.waiting":
      return payload.on === "timer" ? { icon: "clock", text: "Went to sleep" } : undefined;
    case "run.paused":
      return { icon: "pause", text: `Paused by ${payload.by}` };
    case "run.resumed":
      return { icon: "play", text: `Resumed by ${payload.by}` };
    case "run.rewound":
      return { icon: "alert", tone: "wait", text: `Wound back by ${payload.cause}: external calls are held` };
    case "run.released":
      return { icon: "check", text: `Released by ${payload.by}` };
    case "run.redefined":
      return { icon: "settings", text: "The agent's definition changed" };
    case "run.forked":
      return {
        icon: "fork",
        text: `Forked by ${payload.by} from run ${shortId(payload.source_run_id)}`,
        link: href("runs", payload.source_run_id),
      };
    case "subagent.spawned":
      return {
        icon: "agents",
        text: `Started child run ${shortId(payload.child_run_id)}`,
        link: href("runs", payload.child_run_id),
      };
    case "context.compacted":
      return {
        icon: "file",
        text: `Summarised ${plural(payload.dropped_messages, "message")}`,
        detail: payload.summary,
      };
    case "prompt.modified":
      return { icon: "file", text: `Changed its prompt: ${payload.reason ?? ""}`, diff: payload.diff };
    case "prompt.change_queued":
      return {
        icon: "file",
        tone: "wait",
        text: `Asked to change its prompt: ${payload.reason ?? ""}`,
        diff: payload.diff,
      };
    case "prompt.change_rejected":
      return { icon: "cross", text: `${payload.rejected_by} rejected the change to its prompt` };
    case "content.erased":
      return { icon: "cross", text: "Content of this run was erased at a subject's request" };
    case "error":
      return { icon: "alert", tone: "bad", text: payload.message ?? payload.symbol };
    case "mission.baseline":
      return { icon: "runs", text: `Baseline: ${payload.baseline?.reason ?? ""}` };
    case "mission.planned":
      return { icon: "missions", text: `Planned ${plural(payload.phases?.length ?? 0, "phase")}` };
    case "bid.placed":
      return { icon: "talk", text: `${payload.strategy} bid`, detail: payload.summary };
    case "bids.simulated":
      return { icon: "analytics", text: `Simulated: ${payload.decision?.reason ?? ""}` };
    case "bids.reopened":
      return { icon: "talk", text: "Bids reopened" };
    case "attempt.started":
      return { icon: "play", text: `Attempt ${payload.attempt}: ${payload.strategy}` };
    case "attempt.rolled_back":
      return { icon: "undo", tone: "bad", text: `Rolled back: ${payload.reason ?? ""}` };
    case "standby.promoted":
      return { icon: "up", text: `${payload.strategy} takes over from ${payload.replaces}` };
    case "checkpoint.accepted":
      return { icon: "check", tone: "good", text: `Checkpoint ${shortCommit(payload.commit)}` };
    default:
      return undefined;
  }
}

export function foldRun(events: readonly RunEvent[]): RunView {
  const view: RunView = {
    startedAt: events[0]?.emitted_at ?? "",
    at: events.at(-1)?.emitted_at ?? "",
    paused: false,
    costUsd: 0,
    tokens: 0,
    ticks: 0,
    calls: 0,
    rows: [],
    holds: new Map(),
    children: new Map(),
    artifacts: [],
  };
  const ticks = new Map<number, Tick>();
  const calls = new Map<string, Call>();

  const tickOf = (number: number, at: string): Tick => {
    let tick = ticks.get(number);
    if (!tick) {
      tick = {
        kind: "tick",
        at,
        number,
        model: "",
        text: "",
        thinking: false,
        costUsd: 0,
        tokens: 0,
        failures: [],
        calls: [],
      };
      ticks.set(number, tick);
      view.rows.push(tick);
    }
    return tick;
  };

  for (const event of events) {
    const { type, payload, emitted_at: at } = event;
    const note = noteOf(event);
    if (note) view.rows.push({ kind: "note", at, ...note });
    switch (type) {
      case "run.started":
        view.started = payload;
        view.rows.push({
          kind: "said",
          at,
          by: payload.ancestor_run_ids.length ? "Parent run" : payload.started_by,
          text: payload.goal,
        });
        break;
      case "run.said":
        view.rows.push({ kind: "said", at, ...payload });
        break;
      case "run.waiting":
        view.waitingOn = payload.on;
        break;
      case "run.woken":
        view.waitingOn = undefined;
        break;
      case "run.paused":
      case "run.resumed":
        view.paused = type === "run.paused";
        break;
      case "run.ended":
        view.ended = payload;
        view.rows.push({ kind: "end", at, ...payload });
        for (const tick of ticks.values()) tick.thinking = false;
        break;
      case "run.forked":
        // What came before was the source's: its spending, its pause, and the holds and children that it has open.
        Object.assign(view, { startedAt: at, costUsd: 0, paused: false, waitingOn: undefined });
        for (const call of calls.values()) call.holds = call.holds.filter((hold) => hold.decided);
        view.holds.clear();
        view.children.clear();
        break;
      case "budget.settled":
        view.costUsd += payload.cost_usd;
        break;
      case "model.called":
        // A new attempt starts its text again.
        Object.assign(tickOf(payload.tick, at), { model: payload.model, text: "", thinking: true });
        break;
      case "model.delta":
        tickOf(payload.tick, at).text += payload.text ?? "";
        break;
      case "model.reasoned": {
        const tokens = sum(Object.values(payload.usage));
        Object.assign(tickOf(payload.tick, at), {
          text: payload.text ?? "",
          thinking: false,
          costUsd: payload.cost_usd,
          tokens,
        });
        view.tokens += tokens;
        break;
      }
      case "model.failed":
        Object.assign(tickOf(payload.tick, at), { text: "", thinking: false }).failures.push(
          payload.message ?? payload.kind,
        );
        break;
      case "tool.called": {
        const call: Call = { called: payload, holds: [] };
        calls.set(payload.call_id, call);
        tickOf(payload.tick, at).calls.push(call);
        view.calls++;
        break;
      }
      case "tool.returned":
        Object.assign(calls.get(payload.call_id) ?? {}, { returned: payload });
        break;
      case "hold.queued": {
        const hold = { queued: payload, at };
        view.holds.set(payload.hold_id, hold);
        const call = calls.get(payload.call_id);
        if (call) call.holds.push(hold);
        else view.rows.push({ kind: "hold", at, hold });
        break;
      }
      case "hold.decided":
        Object.assign(view.holds.get(payload.hold_id) ?? {}, { decided: payload });
        break;
      case "subagent.spawned":
        view.children.set(payload.child_run_id, { state: "running", costUsd: 0 });
        break;
      case "subagent.ended":
        view.children.set(payload.child_run_id, { state: payload.state, costUsd: payload.cost_usd });
        view.costUsd += payload.cost_usd;
        break;
      case "artifact.created":
        view.artifacts.push(payload);
        break;
    }
  }
  view.ticks = ticks.size;
  return view;
}
