/** How each kind of held call is named, shown and edited. */

import type { ComponentChildren } from "preact";
import { parseExactly } from "../aep/client";
import type { PlannedPhase } from "../aep/events";
import type { Args, Hold } from "../aep/resources";
import { asText, lines, plural, shortCommit, toolLabel } from "../lib/format";
import { MissionDiff } from "../missions/change";
import { Field, type Values } from "../ui/forms";
import type { IconName } from "../ui/icons";
import { Facts } from "../ui/kit";
import { Arguments, Prose } from "../ui/text";
import { addresses, Mail } from "./mail";

interface Kind {
  icon: IconName;
  /** What approving does. */
  act: string;
  gist: (args: Args) => string;
  show: (args: Args, hold: Hold) => ComponentChildren;
  /** The fields of its editor, and the arguments that they make. Absent when there is nothing to edit. */
  editor?: { fields: (args: Args) => ComponentChildren; read: (values: Values, args: Args) => Args };
}

const jsonEditor: Kind["editor"] = {
  fields: (args) => (
    <Field label="Arguments, as JSON" name="args" initial={asText(args)} rows={14} mono required />
  ),
  read: (values) => parseExactly(values.raw("args")) as Args,
};

const mail: Kind = {
  icon: "mail",
  act: "Send a mail",
  gist: (args) => asText(args.subject),
  show: (args) => <Mail args={args} />,
  editor: {
    fields: (args) => (
      <>
        <div class="columns">
          <Field
            label="To"
            name="to"
            rows={2}
            initial={addresses(args.to).join("\n")}
            hint="One address a line."
          />
          <Field label="Cc" name="cc" rows={2} initial={addresses(args.cc).join("\n")} />
          <Field label="Bcc" name="bcc" rows={2} initial={addresses(args.bcc).join("\n")} />
        </div>
        <Field label="Subject" name="subject" initial={asText(args.subject)} />
        <Field label="Body" name="body" rows={9} initial={asText(args.body)} />
        {Boolean(args.html) && (
          <Field
            label="HTML"
            name="html"
            rows={6}
            mono
            initial={asText(args.html)}
            hint="Most recipients see this instead of the body. Change it too, or empty it."
          />
        )}
      </>
    ),
    read: (values, args) => ({
      ...args,
      ...Object.fromEntries(["to", "cc", "bcc"].map((name) => [name, lines(values.raw(name))])),
      subject: values.raw("subject"),
      body: values.raw("body"),
      html: values.text("html"),
    }),
  },
};

const pullRequest: Kind = {
  icon: "fork",
  act: "Open a pull request",
  gist: (args) => asText(args.title),
  show: (args, hold) => (
    <section class="sheet" aria-label="Pull request">
      <header>
        <h3>{asText(args.title)}</h3>
        <Facts
          facts={[
            ["Remote", asText(args.remote)],
            ["Branch", `${asText(args.branch)} at ${shortCommit(asText(args.commit))}`],
            ["Into", asText(args.base) || "the default branch"],
          ]}
        />
      </header>
      <div class="stack">
        <MissionDiff runId={hold.run_id} />
        <details class="names" open>
          <summary>Description, in Markdown</summary>
          <Prose text={asText(args.body)} mono />
        </details>
      </div>
    </section>
  ),
  editor: {
    fields: (args) => (
      <>
        <Field label="Title" name="title" initial={asText(args.title)} required />
        <Field label="Into" name="base" initial={asText(args.base)} placeholder="the default branch" mono />
        <Field label="Description" name="body" rows={12} initial={asText(args.body)} />
      </>
    ),
    read: (values, args) => ({
      ...args,
      title: values.raw("title"),
      base: values.raw("base"),
      body: values.raw("body"),
    }),
  },
};

const phasesOf = (args: Args) => (args.phases ?? []) as PlannedPhase[];

const plan: Kind = {
  icon: "missions",
  act: "Follow a plan",
  gist: (args) => `${plural(phasesOf(args).length, "phase")}: ${phasesOf(args)[0]?.goal ?? ""}`,
  show: (args) => (
    <ol class="sheet plan">
      {phasesOf(args).map(({ goal, must_pass }, index) => (
        <li key={index}>
          <Prose text={goal} />
          {!!must_pass?.length && <Prose text={must_pass.join("\n")} mono />}
        </li>
      ))}
    </ol>
  ),
  editor: jsonEditor,
};

export const QUESTION: Kind = {
  icon: "talk",
  act: "Answer a question",
  gist: (args) => asText(args.question),
  show: (args) => (
    <div class="sheet">
      <Prose text={asText(args.question)} />
    </div>
  ),
};

const KINDS = new Map([
  ["helix.send_email", mail],
  ["helix.publish", pullRequest],
  ["helix.plan", plan],
  ["helix.ask_person", QUESTION],
]);

export function kindOf(hold: Hold): Kind {
  return (
    KINDS.get(hold.tool_name) ?? {
      icon: "tool",
      act: `Call ${toolLabel(hold.tool_name)}`,
      gist: (args) => Object.values(args).map(asText).join(" · "),
      show: (args) => (
        <div class="sheet">{Object.keys(args).length ? <Arguments args={args} /> : <p>No arguments.</p>}</div>
      ),
      editor: jsonEditor,
    }
  );
}
