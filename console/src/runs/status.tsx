import type { RunState, Wait } from "../aep/resources";
import { capital } from "../lib/format";
import { Badge, type Tone } from "../ui/kit";
import type { RunView } from "./fold";

export const STATES: Record<RunState, [label: string, tone: Tone]> = {
  running: ["Running", "live"],
  sleeping: ["Waiting", "wait"],
  complete: ["Complete", "good"],
  cancelled: ["Cancelled", "plain"],
  error: ["Failed", "bad"],
};

const WAITS: Record<Wait, [label: string, tone: Tone]> = {
  hold: ["Needs review", "wait"],
  pause: ["Paused", "wait"],
  timer: ["Sleeping", "plain"],
  subagents: ["Delegating", "live"],
  provider: ["Retrying model", "wait"],
  budget: ["Awaits budget", "wait"],
};

export const VERDICT_TONES: Record<string, Tone> = {
  verified: "good",
  tested: "good",
  unverified: "wait",
  partial: "plain",
  failed: "bad",
  refused: "bad",
};

interface StatusProps {
  state: RunState;
  waitingOn?: Wait | null;
  /** A mission's, which says more than that its run is complete. */
  verdict?: string;
}

export function Status({ state, waitingOn, verdict }: StatusProps) {
  if (verdict && state === "complete") return <Badge tone={VERDICT_TONES[verdict]}>{capital(verdict)}</Badge>;
  const [label, tone] = waitingOn ? WAITS[waitingOn] : STATES[state];
  return <Badge tone={tone}>{label}</Badge>;
}

export function ViewStatus({ view: { ended, paused, waitingOn } }: { view: RunView }) {
  if (ended) return <Status state={ended.state} verdict={ended.result?.verdict} />;
  return <Status state="running" waitingOn={paused ? "pause" : waitingOn} />;
}
