/** What a person can do to a run: steer, pause, cancel, fork, export and replay. */

import { useEffect, useState } from "preact/hooks";
import type { RunEvent } from "../aep/events";
import { type Action, useAction, useClient } from "../aep/hooks";
import { MISSION_AGENT, type Run } from "../aep/resources";
import { go, saveFile } from "../lib/browser";
import { count } from "../lib/format";
import { Ask, Field, Form } from "../ui/forms";
import { Button, Problem } from "../ui/kit";
import type { RunView } from "./fold";

const PLAY_STEP_MS = 80;
/** A replay of any length takes at most this many steps. */
const MAX_PLAY_STEPS = 250;

interface ControlsProps {
  runId: string;
  /** The run as it is now, whatever the scrubber shows. */
  latest: RunView;
  /** The last event on screen, where a fork begins. */
  shown: RunEvent;
  action: Action;
}

export function Controls({ runId, latest, shown, action }: ControlsProps) {
  const client = useClient();
  const [asking, setAsking] = useState<"cancel" | "fork">();
  const call = (method: string, params = {}) => client.call<Run>(method, { run_id: runId, ...params });
  const button = (work: () => Promise<unknown>) => ({
    disabled: action.busy,
    onClick: () => action.run(work),
  });
  const download = async () =>
    saveFile(`${runId}.jsonl`, await (await client.get(`runs/${runId}/export`)).blob());
  const steers = !latest.ended && client.can("run.create");
  const forks =
    client.can("run.create") &&
    latest.started?.agent_id !== MISSION_AGENT &&
    !latest.started?.ancestor_run_ids.length;
  const close = () => setAsking(undefined);
  return (
    <>
      {steers && (latest.paused || latest.waitingOn === "timer") && (
        <Button icon="play" {...button(() => call("run.continue"))}>
          {latest.paused ? "Resume" : "Wake"}
        </Button>
      )}
      {steers && !latest.paused && (
        <Button icon="pause" {...button(() => call("run.pause"))}>
          Pause
        </Button>
      )}
      {!latest.ended && client.can("run.cancel") && (
        <Button icon="stop" onClick={() => setAsking("cancel")}>
          Cancel
        </Button>
      )}
      {forks && (
        <Button icon="fork" onClick={() => setAsking("fork")}>
          Fork
        </Button>
      )}
      <Button icon="download" {...button(download)}>
        Export
      </Button>
      {asking === "cancel" && (
        <Ask
          title="Cancel this run?"
          verb="Cancel the run"
          danger
          onClose={close}
          onSubmit={() => call("run.cancel")}
        >
          <p>It stops for good, with its child runs. Its record stays.</p>
        </Ask>
      )}
      {asking === "fork" && (
        <Ask
          title="Fork this run?"
          verb="Start the fork"
          onClose={close}
          onSubmit={async (values) =>
            go("runs", (await call("run.fork", { event_id: shown.event_id, text: values.text("text") })).id)
          }
        >
          <p>
            A new run starts with this one's history up to the last event shown, <code>{shown.type}</code>,
            and goes its own way from there. Move the scrubber to choose an earlier point.
          </p>
          <Field label="Tell the fork" name="text" rows={2} placeholder="Optional: what to do differently." />
        </Ask>
      )}
    </>
  );
}

interface ScrubberProps {
  events: readonly RunEvent[];
  total: number;
  ended: boolean;
  /** How many events are shown; absent for all of them, as they come. */
  position?: number;
  onMove: (position?: number) => void;
}

export function Scrubber({ events, total, ended, position, onMove }: ScrubberProps) {
  const [playing, setPlaying] = useState(false);
  const at = position ?? total;
  const move = (to: number) => {
    onMove(to < total ? to : undefined);
    if (to >= total) setPlaying(false);
  };
  useEffect(() => {
    const timer = playing
      ? setTimeout(() => move(at + Math.ceil(total / MAX_PLAY_STEPS)), PLAY_STEP_MS)
      : undefined;
    return () => clearTimeout(timer);
  }, [playing, at]);
  const toggle = () => {
    setPlaying(!playing);
    if (position === undefined) move(1);
  };
  return (
    <div class="scrubber">
      <Button
        kind="quiet"
        icon={playing ? "pause" : "play"}
        label={playing ? "Stop the replay" : "Replay"}
        onClick={toggle}
      />
      <input
        type="range"
        aria-label="Replay position"
        aria-keyshortcuts="t"
        min={1}
        max={total}
        value={at}
        style={{ "--filled": `${total > 1 ? ((at - 1) / (total - 1)) * 100 : 100}%` }}
        onInput={(event) => move(event.currentTarget.valueAsNumber)}
      />
      <output>
        {position === undefined ? `${count(total)} events` : `${count(at)} of ${count(total)}`}
        <code>{position === undefined ? (ended ? "ended" : "live") : events[at - 1]?.type}</code>
      </output>
      <Button
        kind="quiet"
        icon="next"
        label="Skip to the latest"
        disabled={position === undefined}
        onClick={() => move(total)}
      />
    </div>
  );
}

export function Composer({ label, send }: { label: string; send: (text: string) => Promise<unknown> }) {
  const action = useAction();
  const sendOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    (event.target as HTMLTextAreaElement).form?.requestSubmit();
  };
  return (
    <Form
      class="composer"
      action={action}
      onSubmit={(values, form) => send(values.raw("text")).then(() => form.reset())}
    >
      <Problem error={action.error} />
      <textarea
        name="text"
        rows={1}
        required
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={`${label}…`}
        onKeyDown={sendOnEnter}
      />
      <Button kind="primary" icon="up" label="Send" disabled={action.busy} />
    </Form>
  );
}
