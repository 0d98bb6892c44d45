/** Where the key is kept, and how it gets here. */

import { useEffect, useState } from "preact/hooks";
import { Client, Refusal } from "./client";

const STORED_KEY = "helix.key";
const LINK_PREFIX = "#token=";

/** A new tab asks the open ones for their key, so that the key need not outlive the last of them. */
const tabs = new BroadcastChannel("helix.session");
type TabMessage = { kind: "ask" | "leave" } | { kind: "key"; token: string };
const tell = (message: TabMessage) => tabs.postMessage(message);

const storedKey = () => sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY);

function forgetKey() {
  sessionStorage.removeItem(STORED_KEY);
  localStorage.removeItem(STORED_KEY);
}

/** Moves the key of a sign-in link out of the address bar, and says whether there was one. */
function takeKeyFromLink(): boolean {
  if (!location.hash.startsWith(LINK_PREFIX)) return false;
  const token = location.hash.slice(LINK_PREFIX.length);
  history.replaceState(null, "", location.pathname);
  sessionStorage.setItem(STORED_KEY, token);
  return true;
}

// Both come before anything else reads the address.
takeKeyFromLink();
addEventListener("hashchange", () => takeKeyFromLink() && location.reload());

export function useSession() {
  const [client, setClient] = useState<Client>();
  const [connecting, setConnecting] = useState(storedKey() !== null);
  const [problem, setProblem] = useState<string>();

  const leave = (why?: string) => {
    forgetKey();
    setClient(undefined);
    setProblem(why);
  };

  const signIn = async (token: string, keep?: Storage) => {
    setConnecting(true);
    try {
      setClient(await Client.connect(token, () => leave("The server no longer accepts that key.")));
      setProblem(undefined);
      keep?.setItem(STORED_KEY, token);
    } catch (error) {
      if (error instanceof Refusal) leave("The server does not accept that key.");
      else setProblem((error as Error).message);
    }
    setConnecting(false);
  };

  useEffect(() => {
    tabs.onmessage = ({ data }: MessageEvent<TabMessage>) => {
      const token = storedKey();
      if (data.kind === "leave") leave();
      if (data.kind === "ask" && token) tell({ kind: "key", token });
      if (data.kind === "key" && !token) signIn(data.token, sessionStorage);
    };
    const token = storedKey();
    if (token) signIn(token);
    else tell({ kind: "ask" });
  }, []);

  const signOut = () => {
    leave();
    tell({ kind: "leave" });
  };
  return { client, connecting, problem, signIn, signOut };
}
