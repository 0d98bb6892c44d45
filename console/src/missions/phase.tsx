import { useState } from "preact/hooks";
import { href } from "../lib/browser";
import { capital, money, plural, shortCommit } from "../lib/format";
import { Step } from "../runs/timeline";
import { Dialog } from "../ui/forms";
import { Badge, Card, Notice, type Tone } from "../ui/kit";
import { Prose } from "../ui/text";
import { MissionDiff } from "./change";
import type { Attempt, Phase } from "./fold";
import { Market } from "./market";
import { finding, TestChanges } from "./tests";

const TONES: Record<Phase["status"], Tone> = {
  planned: "plain",
  running: "live",
  accepted: "good",
  failed: "bad",
  replaced: "plain",
};

function AttemptSteps({ runId, attempt, ended }: { runId: string; attempt: Attempt; ended: boolean }) {
  const { number, strategy, executed, accepted, validation, rolledBack, checkpoint } = attempt;
  const [open, setOpen] = useState<"diff" | "evidence">();
  const working = accepted === undefined;
  const doing = attempt.delay ? `Waiting: ${attempt.delay}` : executed ? "Running the tests" : "Working";
  const facts = [
    attempt.node && `on ${attempt.node}`,
    executed?.files && plural(executed.files.length, "file"),
    executed?.cost_usd && money(executed.cost_usd),
  ];
  return (
    <>
      {attempt.afterNewBids && (
        <Step icon="talk">
          <p class="muted">Bids reopened, and the strategies were told what failed</p>
        </Step>
      )}
      {attempt.replaces && (
        <Step icon="up" tone="live">
          <p class="muted">
            Standby {strategy} promoted in place of {attempt.replaces}
          </p>
        </Step>
      )}
      <Step
        icon={working ? "clock" : accepted ? "check" : "cross"}
        tone={working ? "live" : accepted ? "good" : "bad"}
      >
        <h3>
          Attempt {number}: {strategy} <small>{facts.filter(Boolean).join(" · ")}</small>
        </h3>
        {attempt.moves.map(({ node, reason }, at) => (
          <p key={at} class="muted">
            Left {node}
            {reason && `: ${reason}`}
          </p>
        ))}
        {working && (ended ? <p class="muted">Stopped</p> : <span class="thinking">{doing}</span>)}
        {validation && <p class="clamp">{finding(validation)}</p>}
        <div class="links">
          {rolledBack && <span>Rolled back to {shortCommit(rolledBack.to)}</span>}
          {checkpoint && <span>Checkpoint {shortCommit(checkpoint)}</span>}
          {validation && (
            <button type="button" class="link" onClick={() => setOpen("evidence")}>
              Evidence
            </button>
          )}
          {executed?.commit && (
            <button type="button" class="link" onClick={() => setOpen("diff")}>
              Change
            </button>
          )}
          {attempt.childRunId && <a href={href("runs", attempt.childRunId)}>Its run</a>}
        </div>
      </Step>
      {open && (
        <Dialog title={`Attempt ${number}: ${strategy}`} onClose={() => setOpen(undefined)}>
          <div class="stack roomy">
            {open === "diff" && executed?.summary && <Prose text={executed.summary} />}
            {open === "diff" && <MissionDiff runId={runId} attempt={number} />}
            {open === "evidence" && validation && (
              <>
                <p>{capital(validation.reason)}</p>
                <TestChanges validation={validation} />
                {validation.output && <Prose text={validation.output} mono />}
              </>
            )}
          </div>
        </Dialog>
      )}
    </>
  );
}

export function PhaseCard({ runId, phase, ended }: { runId: string; phase: Phase; ended: boolean }) {
  const unfinished = ended && (phase.status === "running" || phase.status === "planned");
  const badge = unfinished ? (
    <Badge>Not finished</Badge>
  ) : (
    <Badge tone={TONES[phase.status]}>{capital(phase.status)}</Badge>
  );
  return (
    <Card title={`Phase ${phase.number}: ${phase.goal}`} aside={badge}>
      {phase.attempts.length > 0 && (
        <div class="attempts">
          {phase.attempts.map((attempt) => (
            <AttemptSteps key={attempt.number} runId={runId} attempt={attempt} ended={ended} />
          ))}
        </div>
      )}
      {phase.failure && <Notice tone="bad">{capital(phase.failure)}</Notice>}
      <Market phase={phase} />
    </Card>
  );
}
