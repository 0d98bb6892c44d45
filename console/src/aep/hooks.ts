/** Reading from the server, and acting on it, as component state. */

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { type Client, Refusal } from "./client";
import type { RunEvent } from "./events";
import type { Page } from "./resources";

export const ClientContext = createContext<Client | undefined>(undefined);
export const useClient = () => useContext(ClientContext) as Client;

const POLL_MS = 2500;
const RECONNECT_MS = 1000;
/** How often a stream's new events are drawn. */
const REDRAW_MS = 50;

/** Fired after every action, so that whatever is on screen is read again. */
const CHANGED = "helix:changed";

export interface Query<T> {
  /** The last answer, which stays while a later attempt fails. */
  data?: T;
  error?: Error;
  retry: () => void;
}

/** Loads whenever `key` changes and after any action; a `live` one also polls while the page is visible. */
export function useLoad<T>(key: string, load: () => Promise<T>, live = false): Query<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: Error }>({ key });
  const latest = useRef({ load, ticket: 0, busy: false });
  latest.current.load = load;

  const refresh = async () => {
    const ticket = ++latest.current.ticket;
    latest.current.busy = true;
    const outcome = await latest.current.load().then(
      (data) => ({ data, error: undefined }),
      (error: Error) => ({ error }),
    );
    if (ticket !== latest.current.ticket) return;
    latest.current.busy = false;
    setState((old) => ({ ...(old.key === key && old), key, ...outcome }));
  };

  useEffect(() => {
    refresh();
    addEventListener(CHANGED, refresh);
    const timer = setInterval(() => live && !document.hidden && !latest.current.busy && refresh(), POLL_MS);
    return () => {
      latest.current.ticket++;
      removeEventListener(CHANGED, refresh);
      clearInterval(timer);
    };
  }, [key]);

  return { ...(state.key === key && state), retry: refresh };
}

/** A null `method` asks nothing, and never has data. */
export function useQuery<T>(method: string | null, params: object = {}, live = false): Query<T> {
  const client = useClient();
  const load = async () => (method ? client.call<T>(method, params) : (undefined as T));
  return useLoad(JSON.stringify([method, params]), load, live);
}

export interface List<T> extends Query<T[]> {
  /** Present while there are further pages. */
  more?: () => void;
}

/** A paged method's items, kept fresh. */
export function useList<T>(method: string, params: object = {}): List<T> {
  const client = useClient();
  const key = JSON.stringify([method, params]);
  const wanted = useRef({ key, pages: 1 });
  if (wanted.current.key !== key) wanted.current = { key, pages: 1 };

  const load = async () => {
    const items: T[] = [];
    let cursor: string | null | undefined;
    for (let count = 0; count < wanted.current.pages && cursor !== null; count++) {
      const page: Page<T> = await client.call(method, { ...params, cursor });
      items.push(...page.items);
      cursor = page.next_cursor ?? null;
    }
    return { items, cursor };
  };
  const query = useLoad(key, load, true);
  const more = () => {
    wanted.current.pages++;
    query.retry();
  };
  return { ...query, data: query.data?.items, more: query.data?.cursor ? more : undefined };
}

export interface Action {
  busy: boolean;
  error?: Error;
  /** Does nothing while an earlier call is under way. */
  run: (work: () => Promise<unknown>) => Promise<void>;
}

export function useAction(): Action {
  const [error, setError] = useState<Error>();
  const [busy, setBusy] = useState(false);
  const underWay = useRef(false);
  const run = async (work: () => Promise<unknown>) => {
    if (underWay.current) return;
    underWay.current = true;
    setBusy(true);
    setError(undefined);
    await work().catch(setError);
    underWay.current = false;
    setBusy(false);
    dispatchEvent(new Event(CHANGED));
  };
  return { busy, error, run };
}

export interface Stream {
  /** Only ever appended to; `count` says how many of them to draw. */
  events: readonly RunEvent[];
  count: number;
  reconnecting: boolean;
  refusal?: Error;
}

/** Follows one run, which must not change, from its first event. A broken stream resumes where it stopped. */
export function useStream(runId: string): Stream {
  const client = useClient();
  const [stream, setStream] = useState<Stream>({ events: [], count: 0, reconnecting: false });

  useEffect(() => {
    const leaving = new AbortController();
    const events: RunEvent[] = [];
    let status: Pick<Stream, "reconnecting" | "refusal"> = { reconnecting: false };
    let redrawDue = false;
    const publish = (next: typeof status) => {
      status = next;
      if (redrawDue) return;
      redrawDue = true;
      setTimeout(() => {
        redrawDue = false;
        setStream({ events, count: events.length, ...status });
      }, REDRAW_MS);
    };
    const follow = async () => {
      while (!leaving.signal.aborted) {
        try {
          for await (const batch of client.events(runId, events.at(-1)?.event_id, leaving.signal)) {
            for (const event of batch) events.push(event);
            publish({ reconnecting: false });
          }
          if (events.some((event) => event.type === "run.ended")) return;
        } catch (error) {
          if (error instanceof Refusal) return publish({ reconnecting: false, refusal: error });
        }
        publish({ reconnecting: true });
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    };
    follow();
    return () => leaving.abort();
  }, []);

  return stream;
}
