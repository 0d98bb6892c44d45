/** Where the key is kept, and how it gets here. */

import { useEffect, useState } from "preact/hooks";
import { Client, Refusal, redeemLink } from "./client";

const STORED_KEY = "helix.key";
const LINK_PREFIX = "#link=";

/** A new tab asks the open ones for their key, so that the key need not outlive the last of them. */
const tabs = new BroadcastChannel("helix.session");
type TabMessage = { kind: "ask" | "leave" } | { kind: "key"; token: string };
const tell = (message: TabMessage) => tabs.postMessage(message);

const storedKey = () => sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY);

function forgetKey() {
  sessionStorage.removeItem(STORED_KEY);
  localStorage.removeItem(STORED_KEY);
}

/** Moves the code of a sign-in link out of the address bar. */
function takeCodeFromLink(): string | undefined {
  if (!location.hash.startsWith(LINK_PREFIX)) return undefined;
  const code = location.hash.slice(LINK_PREFIX.length);
  history.replaceState(null, "", location.pathname);
  return code;
}

// Both come before anything else reads the address.
const linkCode = takeCodeFromLink();
addEventListener("hashchange", (event) => {
  if (!location.hash.startsWith(LINK_PREFIX)) return;
  event.stopImmediatePropagation();
  location.reload();
});

export function useSession() {
  const [client, setClient] = useState<Client>();
  const [connecting, setConnecting] = useState(linkCode !== undefined || storedKey() !== null);
  const [problem, setProblem] = useState<string>();

  const leave = (why?: string) => {
    forgetKey();
    setClient(undefined);
    setProblem(why);
  };

  const signIn = async (token: string, keep?: Storage) => {
    setConnecting(true);
    try {
      setClient(
        await Client.connect(token, () => storedKey() && leave("The server no longer accepts that key.")),
      );
      setProblem(undefined);
      keep?.setItem(STORED_KEY, token);
    } catch (error) {
      if (error instanceof Refusal) leave("The server does not accept that key.");
      else setProblem((error as Error).message);
    }
    setConnecting(false);
  };

  const resume = () => {
    const token = storedKey();
    if (token) return void signIn(token);
    setConnecting(false);
    tell({ kind: "ask" });
  };

  /** A link that no longer works leaves this browser signed in if it already was. */
  const followLink = async (code: string) => {
    try {
      await signIn(await redeemLink(code), sessionStorage);
    } catch (error) {
      setProblem((error as Error).message);
      resume();
    }
  };

  useEffect(() => {
    tabs.onmessage = ({ data }: MessageEvent<TabMessage>) => {
      const token = storedKey();
      if (data.kind === "leave") leave();
      if (data.kind === "ask" && token) tell({ kind: "key", token });
      if (data.kind === "key" && !token) signIn(data.token, sessionStorage);
    };
    if (linkCode === undefined) resume();
    else followLink(linkCode);
  }, []);

  const signOut = () => {
    // The key is forgotten here even if the server cannot be told.
    client?.call("console.sign_out").catch(() => undefined);
    leave();
    tell({ kind: "leave" });
  };
  return { client, connecting, problem, signIn, signOut };
}
