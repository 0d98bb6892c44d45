import type { RunEvent } from "./events";
import type { Caller, Scope } from "./resources";

const VERSION = "aep-2026-04-24";
const CAPABILITIES = [
  "streaming.sse",
  "self.learning_memory",
  "self.modify_prompt",
  "compliance.gdpr",
  "runner.byo_llm",
  "helix.holds",
  "helix.missions",
  "helix.control",
];
const AUTHN_FAILED = -32000;
const INTERNAL = -32603;

/** The server answered, and said no. After any other error, asking again may help. */
export class Refusal extends Error {}

/** Keeps an integer that a double would round, so that a reviewer sees and approves its real digits. */
export function parseExactly(text: string): unknown {
  const { rawJSON } = JSON as { rawJSON?: (source: string) => unknown };
  return JSON.parse(text, (_, value: unknown, context?: { source: string }) =>
    rawJSON && context && Number.isInteger(value) && !Number.isSafeInteger(value)
      ? rawJSON(context.source)
      : value,
  );
}

/** Trades the code of a sign-in link for a token. */
export async function redeemLink(code: string): Promise<string> {
  const body = new URLSearchParams({ code });
  const response = await fetch("api/auth/console", { method: "POST", body }).catch(() => null);
  if (!response || response.status > 501) throw new Error("The server cannot be reached.");
  const answer = (await response.json()) as { token: string; message: string };
  if (!response.ok) throw new Refusal(`You were not signed in: ${answer.message}.`);
  return answer.token;
}

/** One key's connection to the server that served the page. */
export class Client {
  caller: Caller = { name: "", owner: false, scopes: [] };
  private readonly headers: Record<string, string>;

  private constructor(
    token: string,
    private readonly onKeyRefused: () => void,
  ) {
    this.headers = { Authorization: `Bearer ${token}`, "Agent-Protocol-Version": VERSION };
  }

  /** `onKeyRefused` is called whenever the server turns the key down, as it does once that is revoked. */
  static async connect(token: string, onKeyRefused: () => void): Promise<Client> {
    if (!/^[!-~]+$/.test(token)) throw new Refusal("That does not look like a key.");
    const client = new Client(token, onKeyRefused);
    const { session_id } = await client.call<{ session_id: string }>("initialize", {
      client_info: { name: "helix-console", version: "1" },
      requested_versions: [VERSION],
      requested_capabilities: Object.fromEntries(CAPABILITIES.map((name) => [name, true])),
    });
    client.headers["X-AEP-Session-Id"] = session_id;
    client.caller = await client.call<Caller>("key.whoami");
    return client;
  }

  can(scope: Scope): boolean {
    return this.caller.scopes.includes(scope);
  }

  async call<T = unknown>(method: string, params: object = {}): Promise<T> {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const response = await this.send("rpc", { method: "POST", body }, { "Content-Type": "application/json" });
    const answer = parseExactly(await response.text()) as {
      result: T;
      error?: { code: number; message: string };
    };
    if (answer.error?.code === AUTHN_FAILED) this.onKeyRefused();
    if (answer.error?.code === INTERNAL) throw new Error(answer.error.message);
    if (answer.error) throw new Refusal(answer.error.message);
    return answer.result;
  }

  /** `path` is below `/aep/v1/`. */
  async get(path: string, signal?: AbortSignal): Promise<Response> {
    const response = await this.send(path, { signal });
    if (response.ok) return response;
    if (response.status === 401) this.onKeyRefused();
    throw new Refusal(((await response.json()) as { message: string }).message);
  }

  /** The events after `since`, in batches as they arrive. The first batch is empty, and says that the stream is open. */
  async *events(runId: string, since: string | undefined, signal: AbortSignal): AsyncGenerator<RunEvent[]> {
    const response = await this.get(
      `runs/${encodeURIComponent(runId)}/events${since ? `?since=${since}` : ""}`,
      signal,
    );
    const reader = (response.body as ReadableStream<BufferSource>)
      .pipeThrough(new TextDecoderStream())
      .getReader();
    let unfinished = "";
    yield [];
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      const lines = (unfinished + piece.value).split("\n");
      unfinished = lines.pop() ?? "";
      yield lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice(6)));
    }
  }

  private async send(path: string, request: RequestInit, headers = {}): Promise<Response> {
    const response = await fetch(`aep/v1/${path}`, {
      ...request,
      headers: { ...this.headers, ...headers },
    }).catch(() => null);
    // A proxy answers with these for a server that is down.
    if (!response || response.status > 501) throw new Error("The server cannot be reached.");
    return response;
  }
}
