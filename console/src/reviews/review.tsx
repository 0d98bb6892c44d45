/** One hold: what the agent wants to do, and the reviewer's answer. */

import { useRef, useState } from "preact/hooks";
import { useAction, useClient, useQuery } from "../aep/hooks";
import { type Args, type Decision, type Hold, MISSION_AGENT, type Run } from "../aep/resources";
import { href } from "../lib/browser";
import { between, duration, moment } from "../lib/format";
import { useAgentNames } from "../runs/history";
import { DECISIONS } from "../runs/timeline";
import { Check, Field, Values } from "../ui/forms";
import { Icon } from "../ui/icons";
import { Ago, Button, Facts, Loaded, Notice, Problem } from "../ui/kit";
import { OutsideLink, Prose } from "../ui/text";
import { kindOf, QUESTION } from "./kinds";

/** The runtime's own reasons are single identifiers; a rule's is shown as it was written. */
const reasonInWords = (reason: string): string =>
  /^\w+$/.test(reason) ? reason.replaceAll("_", " ") : reason;

const OUTCOME_UNKNOWN = "outcome_unknown";

function Pending({ hold, args }: { hold: Hold; args: Args }) {
  const client = useClient();
  const action = useAction();
  const form = useRef<HTMLFormElement>(null);
  const [editing, setEditing] = useState(false);
  const kind = kindOf(hold);
  const isQuestion = kind === QUESTION;
  const unknown = hold.reason === OUTCOME_UNKNOWN;

  // Only a button decides: Enter in a field must not send a half-edited mail.
  const decide = (decision: Decision) => ({
    disabled: action.busy,
    onClick: () =>
      action.run(async () => {
        if (!form.current || (decision === "approve" && !form.current.reportValidity())) return;
        const values = new Values(form.current);
        const edited = editing && decision === "approve" ? kind.editor?.read(values, args) : undefined;
        await client.call("hold.decide", {
          hold_id: hold.id,
          decision,
          args: edited,
          comment: values.text("comment"),
          release: values.checked("release"),
        });
      }),
  });

  return (
    <form ref={form} class="form" onSubmit={(event) => event.preventDefault()}>
      {editing ? kind.editor?.fields(args) : kind.show(args, hold)}
      <Field
        label={isQuestion ? "Your answer" : "Comment"}
        name="comment"
        rows={2}
        required={isQuestion}
        placeholder={isQuestion ? "" : "Optional. The agent reads it."}
      />
      {hold.rewound_by && (
        <Check name="release" value="yes" hint="The policy alone then decides its later calls.">
          Release the run: it did nothing after this
        </Check>
      )}
      <div class="decision">
        <Problem error={action.error} />
        <Button kind="danger" shortcut="x" {...decide("reject")}>
          {isQuestion ? "Decline" : "Reject"}
        </Button>
        {kind.editor && (
          <Button shortcut="e" onClick={() => setEditing(!editing)}>
            {editing ? "Discard edits" : "Edit"}
          </Button>
        )}
        {unknown && <Button {...decide("mark_done")}>It was done</Button>}
        <Button kind="primary" icon="check" shortcut="a" {...decide("approve")}>
          {isQuestion ? "Answer" : unknown ? "Do it again" : editing ? "Approve as edited" : "Approve"}
        </Button>
      </div>
    </form>
  );
}

function Outcome({ hold }: { hold: Hold }) {
  if (!hold.decision)
    return (
      <Notice tone="plain">
        Only the key “{hold.reviewer}”, with the scope hold.decide, can decide this.
      </Notice>
    );
  const [label, tone] = DECISIONS[hold.decision];
  return (
    <Notice tone={tone}>
      {label}
      {hold.decided_by && ` by ${hold.decided_by}`}
      {hold.decided_at && ` after ${duration(between(hold.created_at, hold.decided_at))}`}
      {hold.comment && <q>{hold.comment}</q>}
    </Notice>
  );
}

function HoldSheet({ hold }: { hold: Hold }) {
  const client = useClient();
  const run = useQuery<Run>("run.get", { run_id: hold.run_id }).data;
  const name = useAgentNames([hold.agent_id]).get(hold.agent_id);
  const kind = kindOf(hold);
  const pending = hold.state === "pending";
  const decides = pending && hold.reviewer === client.caller.name && client.can("hold.decide");
  const authorizationUrl =
    pending && hold.reason === "authorization_required" && /https?:\/\/\S*[^\s.,]/.exec(hold.note)?.[0];
  const isMission = hold.agent_id === MISSION_AGENT;
  return (
    <>
      <header>
        <h2>{kind.act}</h2>
        <p class="muted">
          {isMission ? "A mission" : (name ?? "An agent")} asked {hold.reviewer}{" "}
          <Ago time={hold.created_at} />
        </p>
      </header>
      {!decides && <Outcome hold={hold} />}
      {pending && hold.reason === OUTCOME_UNKNOWN && (
        <Notice tone="wait">
          {hold.rewound_by
            ? `The journal was wound back by ${hold.rewound_by}`
            : "This call was started and no result came"}
          , so it may have happened. Check before you do it again.
        </Notice>
      )}
      <Facts
        facts={[
          [
            "Run",
            <a key="run" class="clamp" href={href(isMission ? "missions" : "runs", hold.run_id)}>
              {run?.goal || hold.run_id}
            </a>,
          ],
          ["Why held", kind !== QUESTION && reasonInWords(hold.reason)],
          ["Its note", hold.note && <Prose text={hold.note} />],
          ["Authorise at", authorizationUrl && <OutsideLink url={authorizationUrl} />],
          ["Expires", pending && hold.expires_at && moment(hold.expires_at)],
        ]}
      />
      {decides ? <Pending hold={hold} args={hold.args ?? {}} /> : kind.show(hold.args ?? {}, hold)}
    </>
  );
}

export function Review({ holdId }: { holdId: string }) {
  const query = useQuery<Hold>("hold.get", { hold_id: holdId }, true);
  return (
    <article class="review" aria-label="Review">
      <a class="back" href={href("holds")}>
        <Icon name="back" /> Reviews
      </a>
      <Loaded query={query}>{(hold) => <HoldSheet hold={hold} />}</Loaded>
    </article>
  );
}
