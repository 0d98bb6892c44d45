import { useMemo, useState } from "preact/hooks";
import { count } from "../lib/format";
import { Button } from "./kit";

const MAX_LINES_AT_FIRST = 600;

interface Line {
  kind: "added" | "removed" | "same" | "note";
  text: string;
  before?: number;
  after?: number;
}

interface FileDiff {
  path: string;
  lines: Line[];
}

const kindOf = (line: string) => (line[0] === "+" ? "added" : line[0] === "-" ? "removed" : "same");

/** Reads git's patch format. A line of a hunk starts with a sign or a space, so it cannot pass for a header. */
function parsePatch(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  let at: { before: number; after: number } | undefined;
  for (const line of patch.split("\n")) {
    const file = files.at(-1);
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (line.startsWith("diff --git ")) {
      files.push({ path: /^diff --git a\/(.*) b\/\1$/.exec(line)?.[1] ?? line.slice(11), lines: [] });
      at = undefined;
    } else if (hunk) {
      at = { before: Number(hunk[1]), after: Number(hunk[2]) };
      file?.lines.push({ kind: "note", text: line });
    } else if (at && /^[-+ ]/.test(line)) {
      const kind = kindOf(line);
      const before = kind === "added" ? undefined : at.before++;
      const after = kind === "removed" ? undefined : at.after++;
      file?.lines.push({ kind, text: line.slice(1), before, after });
    } else if (/^(\\|(new|old|deleted) (file )?mode |rename |Binary files |GIT binary patch)/.test(line)) {
      file?.lines.push({ kind: "note", text: line });
    }
  }
  return files;
}

function Lines({ lines }: { lines: Line[] }) {
  const [limit, setLimit] = useState(MAX_LINES_AT_FIRST);
  return (
    <div class="diff-lines">
      {lines.slice(0, limit).map((line, index) => (
        <div key={index} class={line.kind}>
          <i>{line.before}</i>
          <i>{line.after}</i>
          <code>{line.text}</code>
        </div>
      ))}
      {lines.length > limit && (
        <Button kind="quiet" onClick={() => setLimit(limit * 4)}>
          {count(lines.length - limit)} more lines
        </Button>
      )}
    </div>
  );
}

export function Patch({ patch }: { patch: string }) {
  const files = useMemo(() => parsePatch(patch), [patch]);
  if (!files.length) return <p class="muted">No file changed.</p>;
  return (
    <div class="stack">
      {files.map(({ path, lines }) => (
        <details key={path} class="diff" open>
          <summary>
            <code>{path}</code>
            <span class="good">+{lines.filter((line) => line.kind === "added").length}</span>
            <span class="bad">−{lines.filter((line) => line.kind === "removed").length}</span>
          </summary>
          <Lines lines={lines} />
        </details>
      ))}
    </div>
  );
}

/** The lines that an edit took from a prompt and added to it, each after its sign and a space. */
export function PromptDiff({ diff }: { diff: string }) {
  return (
    <div class="diff unnumbered">
      <Lines lines={diff.split("\n").map((line) => ({ kind: kindOf(line), text: line.slice(2) }))} />
    </div>
  );
}
