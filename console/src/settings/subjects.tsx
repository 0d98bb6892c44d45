/** A person's requests about their data: see it, export it, erase it. */

import { useState } from "preact/hooks";
import { useAction, useClient, useQuery } from "../aep/hooks";
import { saveFile } from "../lib/browser";
import { asText, capital, count } from "../lib/format";
import { Ask, Field, type Values } from "../ui/forms";
import { Ago, Badge, Button, Card, Empty, Facts, Loaded, Notice, Problem, Search, Table } from "../ui/kit";

const MAX_SUBJECTS_SHOWN = 50;
const FATES = ["deleted", "redacted", "stripped", "retained"] as const;

interface Subject {
  subject_id: string;
  legal_hold: boolean;
  misplaced: boolean;
  created_at: string;
}

interface Entry {
  kind: string;
  id: string;
  reason?: string;
  location?: string;
}

type Manifest = Record<(typeof FATES)[number], Entry[]> & { erasure_id: string; subject_id: string };

const REASONS: Record<string, string> = {
  legal_hold: "It is under a legal hold.",
  misplaced_legal_hold: "An older Helix misplaced this hold, which may have been meant for this subject.",
  may_be_the_subjects: "An older Helix stored these under random ids. One may be this subject's.",
  shared_with_other_subjects: "It is about other subjects too.",
  made_by_a_run_that_saw_the_subject: "A run made it after seeing this subject's data.",
  prompt_edited_by_an_erased_run: "An erased run edited its prompt.",
  delivered: "A mission delivered it, and only you can delete it.",
  made_before_the_erasure: "It was made before the erasure.",
  erased_when_it_returns: "It is absent, and is erased when it returns.",
};

function Outcome({ manifest }: { manifest: Manifest }) {
  const { retained, subject_id } = manifest;
  const held = retained.some(({ kind }) => kind === "subject");
  const counts = FATES.map((fate) => `${manifest[fate].length} ${fate}`).join(", ");
  return (
    <>
      <Notice tone={retained.length ? "wait" : "good"}>
        {held
          ? `Nothing of ${subject_id} was erased.`
          : `${retained.length ? "Erased in part" : "Erased"}. Records of ${subject_id}: ${counts}.`}{" "}
        <button
          type="button"
          class="link"
          onClick={() => saveFile(`${manifest.erasure_id}.json`, asText(manifest))}
        >
          Download the manifest
        </button>
      </Notice>
      {retained.length > 0 && (
        <Table headings={["Kept", "Why"]}>
          {retained.slice(0, MAX_SUBJECTS_SHOWN).map(({ kind, id, reason = "", location }) => (
            <tr key={id}>
              <td>
                {capital(kind.replaceAll("_", " "))} <code>{id}</code> {location && `in ${location}`}
              </td>
              <td class="wide">{REASONS[reason] ?? reason}</td>
            </tr>
          ))}
        </Table>
      )}
      {retained.length > MAX_SUBJECTS_SHOWN && (
        <small>The manifest has the other {count(retained.length - MAX_SUBJECTS_SHOWN)}.</small>
      )}
    </>
  );
}

function Dossier({ id, onErased }: { id: string; onErased: (manifest: Manifest) => void }) {
  const client = useClient();
  const action = useAction();
  const named = { subject_id: id };
  const query = useQuery<{ counts: Record<string, number>; legal_hold: boolean }>("subject.read", {
    ...named,
    paged: true,
  });
  const [erasing, setErasing] = useState(false);
  const download = async () => {
    const pages: { next_cursor: string | null }[] = [];
    do {
      const cursor = pages.at(-1)?.next_cursor;
      pages.push(await client.call("subject.export", { ...named, paged: true, cursor }));
    } while (pages.at(-1)?.next_cursor);
    saveFile(`${id}.json`, asText(pages.length > 1 ? { subject_id: id, pages } : pages[0]));
  };
  const erase = async (values: Values) => {
    if (values.text("confirm") !== id) throw new Error("That is not this subject's id.");
    onErased(await client.call<Manifest>("subject.erase", { ...named, mode: values.text("mode") }));
  };
  return (
    <Card title={`What is kept about ${id}`}>
      <Loaded query={query}>
        {({ counts, legal_hold }) => (
          <>
            <Facts facts={Object.entries(counts).map(([kind, number]) => [capital(kind), count(number)])} />
            {legal_hold && (
              <Notice tone="wait">This subject is under a legal hold, so nothing can be erased.</Notice>
            )}
            <Problem error={action.error} />
            <div class="actions">
              {client.can("subject.erase") && (
                <Button kind="danger" disabled={legal_hold} onClick={() => setErasing(true)}>
                  Erase
                </Button>
              )}
              {client.can("subject.export") && (
                <Button icon="download" disabled={action.busy} onClick={() => action.run(download)}>
                  Export
                </Button>
              )}
            </div>
          </>
        )}
      </Loaded>
      {erasing && (
        <Ask
          title={`Erase ${id}?`}
          verb="Erase for good"
          danger
          onClose={() => setErasing(false)}
          onSubmit={erase}
        >
          <p>
            The content of their runs, memory, messages and artifacts is destroyed. This cannot be undone.
          </p>
          <Field
            label="Mode"
            name="mode"
            options={[
              ["redact", "Redact: keep the empty records for audit"],
              ["hard_delete", "Delete: drop the records too"],
            ]}
          />
          <Field label="Type the subject's id to confirm" name="confirm" mono required />
        </Ask>
      )}
    </Card>
  );
}

export function Subjects() {
  const query = useQuery<Subject[]>("subject.list");
  const [words, setWords] = useState("");
  const [open, setOpen] = useState<string>();
  const [manifest, setManifest] = useState<Manifest>();
  const onErased = (erased: Manifest) => {
    setManifest(erased);
    setOpen(undefined);
  };
  const show = (id: string) => {
    setManifest(undefined);
    setOpen(id);
  };
  const lookUp = words && <Button onClick={() => show(words)}>Look up {words}</Button>;
  const table = (subjects: Subject[]) => {
    const found = subjects.filter(({ subject_id }) => subject_id.toLowerCase().includes(words.toLowerCase()));
    if (!found.length) {
      return (
        <Empty icon="search" title={words ? "No registered subject matches" : "No registered subjects"}>
          <p>
            A subject is a person whose id is in a run's <code>subject_ids</code>. To find one who was never
            registered, search for the whole id.
          </p>
          {lookUp}
        </Empty>
      );
    }
    return (
      <>
        <Table headings={["Subject", ">Registered"]}>
          {found.slice(0, MAX_SUBJECTS_SHOWN).map(({ subject_id, legal_hold, misplaced, created_at }) => (
            <tr key={subject_id}>
              <td class="wide">
                <button type="button" class="link row-link" onClick={() => show(subject_id)}>
                  {subject_id} {legal_hold && <Badge tone="wait">Legal hold</Badge>}{" "}
                  {misplaced && <Badge tone="wait">May be misplaced</Badge>}
                </button>
              </td>
              <td class="end muted">
                <Ago time={created_at} />
              </td>
            </tr>
          ))}
        </Table>
        {found.length > MAX_SUBJECTS_SHOWN && (
          <small>Search to find the other {count(found.length - MAX_SUBJECTS_SHOWN)}.</small>
        )}
        {!found.some(({ subject_id }) => subject_id === words) && lookUp}
      </>
    );
  };
  return (
    <>
      <div class="toolbar">
        <p class="muted">See, export or erase all that is kept about one person.</p>
        <Search onChange={setWords} />
      </div>
      {manifest && <Outcome manifest={manifest} />}
      {open && <Dossier key={open} id={open} onErased={onErased} />}
      {!(open && open === words) && <Loaded query={query}>{table}</Loaded>}
    </>
  );
}
