/** One run, an agent's or a mission's. All that it shows of the run comes from the event stream. */

import { useMemo, useState } from "preact/hooks";
import type { Payloads } from "../aep/events";
import { useAction, useClient, useStream } from "../aep/hooks";
import { MISSION_AGENT } from "../aep/resources";
import { href, saveFile, useNow } from "../lib/browser";
import { between, bytes, compact, count, duration, folderName, money, shortId } from "../lib/format";
import { MissionBoard } from "../missions/board";
import { Dialog } from "../ui/forms";
import { Icon } from "../ui/icons";
import { Ago, Button, Copyable, Facts, Failed, Header, Loading, Notice, Problem } from "../ui/kit";
import { Prose } from "../ui/text";
import { Composer, Controls, Scrubber } from "./controls";
import { foldRun, type RunView } from "./fold";
import { Status, ViewStatus } from "./status";
import { Timeline } from "./timeline";

const MAX_PREVIEW_BYTES = 1_000_000;

function ArtifactLine({ artifact }: { artifact: Payloads["artifact.created"] }) {
  const client = useClient();
  const action = useAction();
  const [text, setText] = useState<string>();
  const name = artifact.name ?? artifact.artifact_id;
  const read = () => client.get(`artifacts/${artifact.artifact_id}/bytes`);
  const download = () => action.run(async () => saveFile(name, await (await read()).blob()));
  const preview = () => action.run(async () => setText(await (await read()).text()));
  const isText =
    /^text\/|json|xml/.test(artifact.mime_type ?? "") && artifact.size_bytes <= MAX_PREVIEW_BYTES;
  return (
    <li>
      <Icon name="file" />
      <button type="button" class="link" onClick={isText ? preview : download}>
        {name}
      </button>
      <small>{bytes(artifact.size_bytes)}</small>
      <Button kind="quiet" icon="download" label={`Download ${name}`} onClick={download} />
      <Problem error={action.error} />
      {text !== undefined && (
        <Dialog title={name} onClose={() => setText(undefined)}>
          <Prose text={text} mono />
        </Dialog>
      )}
    </li>
  );
}

function Elapsed({ view, replaying }: { view: RunView; replaying: boolean }) {
  const stopped = replaying || view.ended;
  const now = useNow(stopped ? undefined : 1000);
  return <>{duration(stopped ? between(view.startedAt, view.at) : now - Date.parse(view.startedAt))}</>;
}

function Sidebar({ runId, view }: { runId: string; view: RunView }) {
  const budget = view.started?.budget_usd;
  return (
    <aside class="run-side">
      <h2>Details</h2>
      <Facts
        facts={[
          ["Cost", `${money(view.costUsd)}${budget ? ` of ${money(budget)}` : ""}`],
          ["Tokens", view.tokens && compact(view.tokens)],
          ["Ticks", view.ticks && count(view.ticks)],
          ["Tool calls", view.calls && count(view.calls)],
          ["Reviews", view.holds.size && count(view.holds.size)],
        ]}
      />
      <Copyable text={runId} />
      {view.children.size > 0 && <h2>Child runs</h2>}
      <ul>
        {[...view.children].map(([id, { state, costUsd }]) => (
          <li key={id}>
            <a href={href("runs", id)}>Run {shortId(id)}</a>
            <small>{costUsd > 0 && money(costUsd)}</small>
            <Status state={state} />
          </li>
        ))}
      </ul>
      {view.artifacts.length > 0 && <h2>Artifacts</h2>}
      <ul>
        {view.artifacts.map((artifact) => (
          <ArtifactLine key={artifact.artifact_id} artifact={artifact} />
        ))}
      </ul>
    </aside>
  );
}

/** `runId` must not change; `area` and `tab` are the rest of the address. */
export function RunPage({ area, runId, tab }: { area: "runs" | "missions"; runId: string; tab?: string }) {
  const client = useClient();
  const action = useAction();
  const stream = useStream(runId);
  const [position, setPosition] = useState<number>();
  const length = position ?? stream.count;
  const events = useMemo(() => stream.events.slice(0, length), [length]);
  const view = useMemo(() => foldRun(events), [events]);
  const replaying = position !== undefined;
  const whole = useMemo(() => replaying && foldRun(stream.events), [replaying, stream.count]);
  const latest = whole || view;

  const { started } = view;
  const shown = events.at(-1);
  if (stream.refusal) return <Failed error={stream.refusal} retry={() => location.reload()} />;
  const lost = stream.reconnecting && (
    <Notice tone="wait">The connection to the server is lost. Reconnecting…</Notice>
  );
  if (!started || !shown) return <div class="page">{lost || <Loading />}</div>;

  const isMission = started.agent_id === MISSION_AGENT;
  const timeline = (
    <div class="run-body">
      <div class="run-main">
        <Timeline view={view} replaying={replaying} />
        {!latest.ended && client.can("run.create") && (
          <Composer label="Steer this run" send={(text) => client.call("run.say", { run_id: runId, text })} />
        )}
      </div>
      <Sidebar runId={runId} view={view} />
    </div>
  );
  return (
    <div class="page full">
      <Header
        title={started.goal ?? "Erased run"}
        trail={[
          [area === "runs" ? "Runs" : "Missions", href(area)],
          ...started.ancestor_run_ids.map((id): [string, string] => [`Run ${shortId(id)}`, href("runs", id)]),
        ]}
        about={
          <>
            <ViewStatus view={view} />
            {isMission ? (
              <span>{folderName(started.inputs?.repo ?? "")}</span>
            ) : (
              <a href={href("agents", started.agent_id)}>{started.definition?.name ?? "Agent"}</a>
            )}
            <Ago time={view.startedAt} />
            <span>
              <Elapsed view={view} replaying={replaying} />
            </span>
            <span>{money(view.ended?.result?.cost_usd ?? view.costUsd)}</span>
          </>
        }
      >
        <Controls runId={runId} latest={latest} shown={shown} action={action} />
      </Header>
      {lost}
      <Problem error={action.error} />
      <Scrubber
        events={stream.events}
        total={stream.count}
        ended={Boolean(latest.ended)}
        position={position}
        onMove={setPosition}
      />
      {isMission ? <MissionBoard {...{ area, runId, tab, events, view, replaying, timeline }} /> : timeline}
    </div>
  );
}
