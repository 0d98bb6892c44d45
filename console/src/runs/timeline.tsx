import { useState } from "preact/hooks";
import type { Decision } from "../aep/resources";
import { href, useNow } from "../lib/browser";
import { asText, between, compact, duration, moment, money, toolLabel } from "../lib/format";
import { PromptDiff } from "../ui/diff";
import { Icon, type IconName } from "../ui/icons";
import type { Parent, Tone } from "../ui/kit";
import { Arguments, Prose } from "../ui/text";
import { Windowed } from "../ui/windowed";
import type { Call, HoldView, Row, RunView, Tick } from "./fold";
import { STATES } from "./status";

const MAX_GIST_CHARS = 160;

export const DECISIONS: Record<Decision, [label: string, tone: Tone]> = {
  approve: ["Approved", "good"],
  reject: ["Rejected", "bad"],
  mark_done: ["Marked done", "good"],
  expire: ["Expired", "plain"],
};

/** `frozenAt` is the moment that a replay shows. Without it, a wait goes on counting. */
export function HoldLine({ hold: { queued, at, decided }, frozenAt }: { hold: HoldView; frozenAt?: string }) {
  const now = useNow(decided || frozenAt ? undefined : 1000);
  const [label, tone] = decided ? DECISIONS[decided.decision] : ["", "wait"];
  const waited = decided?.waited_ms ?? (frozenAt ? Date.parse(frozenAt) : now) - Date.parse(at);
  return (
    <div class={`hold-line ${tone}`}>
      <Icon name="reviews" />
      <span>
        {decided
          ? `${label}${decided.decided_by ? ` by ${decided.decided_by}` : ""} after ${duration(waited)}`
          : `Waiting for ${queued.reviewer} to review ${toolLabel(queued.tool_name)} · ${duration(waited)}`}
        {decided?.comment && <q>{decided.comment}</q>}
      </span>
      <a class={decided ? "" : "button"} href={href("holds", queued.hold_id)}>
        {decided ? "View" : "Review"}
      </a>
    </div>
  );
}

function CallLine({ call: { called, holds, returned }, frozenAt }: { call: Call; frozenAt?: string }) {
  const [open, setOpen] = useState(false);
  const args = holds.findLast((hold) => hold.decided?.args)?.decided?.args ?? called.args;
  const gist = Object.values(args ?? {}).map((value) =>
    Array.isArray(value) ? value.map(asText).join(", ") : asText(value),
  );
  const result = returned?.result ?? returned?.result_summary?.preview;
  return (
    <div class="call">
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <span class={returned ? (returned.ok ? "good" : "bad") : "muted"}>
            <Icon name={returned ? (returned.ok ? "check" : "cross") : "clock"} />
          </span>
          <code>{toolLabel(called.tool_name)}</code>
          <span class="gist">{gist.join(" · ").slice(0, MAX_GIST_CHARS)}</span>
          {returned?.ok === false && (
            <span class="bad">{called.action === "deny" ? "denied" : "failed"}</span>
          )}
          {called.effect === "external" && <small>irreversible</small>}
        </summary>
        {open && (
          <div class="stack">
            {args ? <Arguments args={args} /> : <small>The arguments were erased.</small>}
            {JSON.stringify(args) !== JSON.stringify(called.args) && (
              <small>A reviewer edited these arguments.</small>
            )}
            {result && <Prose text={result} mono />}
          </div>
        )}
      </details>
      {holds.map((hold) => (
        <HoldLine key={hold.queued.hold_id} hold={hold} frozenAt={frozenAt} />
      ))}
    </div>
  );
}

function TickBody({ tick, frozenAt }: { tick: Tick; frozenAt?: string }) {
  const facts = [
    tick.model,
    tick.tokens && `${compact(tick.tokens)} tokens`,
    tick.costUsd && money(tick.costUsd),
  ];
  return (
    <>
      <h3>
        Tick {tick.number} <small>{facts.filter(Boolean).join(" · ")}</small>
      </h3>
      {tick.failures.map((failure, index) => (
        <p key={index} class="bad">
          The model call failed: {failure}
        </p>
      ))}
      {tick.text && <Prose text={tick.text} />}
      {tick.thinking && <span class="thinking">Thinking</span>}
      {tick.calls.map((call) => (
        <CallLine key={call.called.call_id} call={call} frozenAt={frozenAt} />
      ))}
    </>
  );
}

interface StepProps extends Parent {
  icon?: IconName;
  tone?: Tone;
  /** Drawn at the right. */
  when?: { at: string; since: string };
}

/** One entry on a vertical rail. */
export function Step({ icon, tone = "plain", when, children }: StepProps) {
  return (
    <article class="step">
      <span class={`marker ${tone}`}>{icon && <Icon name={icon} />}</span>
      <div>{children}</div>
      {when && (
        <time dateTime={when.at} title={moment(when.at)}>
          +{duration(between(when.since, when.at))}
        </time>
      )}
    </article>
  );
}

function RowStep({ row, since, frozenAt }: { row: Row; since: string; frozenAt?: string }) {
  const when = { at: row.at, since };
  switch (row.kind) {
    case "tick":
      return (
        <Step when={when} tone={row.thinking ? "live" : "plain"}>
          <TickBody tick={row} frozenAt={frozenAt} />
        </Step>
      );
    case "said":
      return (
        <Step when={when} icon="talk" tone="live">
          <h3>{row.by}</h3>
          <div class="bubble">
            <Prose text={row.text ?? "(erased)"} />
          </div>
        </Step>
      );
    case "hold":
      return (
        <Step when={when}>
          <HoldLine hold={row.hold} frozenAt={frozenAt} />
        </Step>
      );
    case "note":
      return (
        <Step when={when} icon={row.icon} tone={row.tone}>
          <p class={`prose ${row.tone ?? "muted"}`}>
            {row.link ? <a href={row.link}>{row.text}</a> : row.text}
          </p>
          {row.detail && <Prose text={row.detail} />}
          {row.diff && <PromptDiff diff={row.diff} />}
        </Step>
      );
    case "end": {
      const [label, tone] = STATES[row.state];
      const message = row.result?.final_message ?? row.result?.summary ?? row.result?.reason;
      return (
        <Step when={when} icon={row.state === "complete" ? "check" : "stop"} tone={tone}>
          <h3>{label}</h3>
          {message && <Prose text={message} />}
          {row.result?.result !== undefined && <Prose text={asText(row.result.result)} mono />}
        </Step>
      );
    }
  }
}

export function Timeline({ view, replaying }: { view: RunView; replaying?: boolean }) {
  const frozenAt = replaying || view.ended ? view.at : undefined;
  return (
    <Windowed
      label="Timeline"
      rows={view.rows}
      followKey={replaying && view}
      draw={(row, index) => (
        <RowStep
          key={index}
          row={row}
          since={row.at < view.startedAt ? (view.rows[0]?.at ?? "") : view.startedAt}
          frozenAt={frozenAt}
        />
      )}
    />
  );
}
