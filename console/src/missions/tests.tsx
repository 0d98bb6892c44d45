import type { Baseline, Place, TestList, Validation } from "../aep/events";
import { capital, count, plural } from "../lib/format";
import { Shares } from "../ui/charts";
import { Card, type Tone } from "../ui/kit";
import { Prose } from "../ui/text";

const MAX_NAMES_OPEN = 6;

function Names({ label, tone, tests }: { label: string; tone: Tone; tests: TestList }) {
  if (!tests.count) return null;
  const unlisted = tests.count - tests.names.length;
  return (
    <details class="names" open={tests.count <= MAX_NAMES_OPEN}>
      <summary>
        <b class={tone}>{count(tests.count)}</b> {label}
      </summary>
      <ul>
        {tests.names.map((name) => (
          <li key={name}>
            {name.split(/(?<=::|[/_])/).flatMap((piece, index) => [piece, <wbr key={index} />])}
          </li>
        ))}
        {unlisted > 0 && <li>and {count(unlisted)} more</li>}
      </ul>
    </details>
  );
}

/** Why a change got its verdict. The reason for a proved one lists its tests, which have their own place here. */
export function finding({ verdict, fixed, reason, doubts }: Validation) {
  if (verdict === "verified") return `Fixed ${plural(fixed.count, "failing test")}, and nothing regressed.`;
  if (verdict === "tested")
    return `Proved by ${plural(fixed.count, "test")} of its own, and nothing regressed.`;
  return doubts?.length ? reason : capital(reason);
}

function placeOf({ file, line, last_line = line }: Place) {
  return line ? `${file}:${line}${last_line > line ? `-${last_line}` : ""}` : file;
}

const listOf = (names: string[]): TestList => ({ names, count: names.length });

function Findings({ validation }: { validation: Validation }) {
  const { doubts = [], expectations = [], unexecuted = [], unneeded = [] } = validation;
  const doubted = doubts.map((each) => (each.file ? `${placeOf(each)}: ${each.reason}` : each.reason));
  const rewritten = expectations.map((each) => `${placeOf(each)}: ${each.before} becomes ${each.after}`);
  return (
    <>
      <Names label="in doubt" tone="wait" tests={listOf(doubted)} />
      <Names label="rewritten in existing tests" tone="wait" tests={listOf(rewritten)} />
      <Names label="changed and executed by no test" tone="wait" tests={listOf(unexecuted.map(placeOf))} />
      <Names label="not needed by the proof" tone="plain" tests={listOf(unneeded.map(placeOf))} />
    </>
  );
}

export function TestChanges({ validation }: { validation: Validation }) {
  const { benchmark } = validation;
  return (
    <>
      <Names label="failed before and pass now" tone="good" tests={validation.fixed} />
      <Names label="passed before and fail now" tone="bad" tests={validation.regressed} />
      <Names label="passed before and are gone" tone="bad" tests={validation.vanished} />
      <Names label="passed before and are skipped" tone="bad" tests={validation.skipped} />
      <Names label="still failing" tone="wait" tests={validation.still_failing} />
      <Names label="flaky" tone="wait" tests={validation.flaky} />
      <Names label="could not run" tone="wait" tests={validation.could_not_run} />
      <Findings validation={validation} />
      {benchmark && (
        <p>{`Benchmark: ${benchmark.before}${benchmark.unit} before, ${benchmark.after}${benchmark.unit} after.`}</p>
      )}
      {validation.notes.map((note) => (
        <small key={note}>{capital(note)}</small>
      ))}
    </>
  );
}

/** `result` is the validation of what was delivered. */
export function TestsCard({ baseline, result }: { baseline: Baseline; result?: Validation }) {
  return (
    <Card title="Tests against the baseline">
      {baseline.state !== "ready" && <p>{capital(baseline.reason)}</p>}
      <Shares
        name="Before"
        parts={[
          { label: "passing", tone: "good", value: baseline.passed },
          { label: "failing", tone: "bad", value: baseline.failing.count },
          { label: "flaky", tone: "wait", value: baseline.flaky.count },
          { label: "not run", tone: "plain", value: baseline.skipped + baseline.could_not_run.count },
        ]}
      />
      {result ? (
        <>
          <Shares
            name="After"
            parts={[
              { label: "passing", tone: "good", value: result.passed },
              { label: "failing", tone: "bad", value: result.still_failing.count + result.regressed.count },
              { label: "flaky", tone: "wait", value: result.flaky.count },
              { label: "could not run", tone: "plain", value: result.could_not_run.count },
            ]}
          />
          <TestChanges validation={result} />
        </>
      ) : (
        <>
          <Names label="failing" tone="bad" tests={baseline.failing} />
          {baseline.output && (
            <details class="names">
              <summary>What they printed</summary>
              <Prose text={baseline.output} mono />
            </details>
          )}
        </>
      )}
      {baseline.left_out.map((suite) => (
        <small key={suite}>Left out: {suite}</small>
      ))}
    </Card>
  );
}
