/** Signing in, the navigation, and which screen an address shows. */

import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ClientContext, useClient, useQuery } from "./aep/hooks";
import type { Hold, Page, Scope } from "./aep/resources";
import { useSession } from "./aep/session";
import { Agents } from "./agents/agents";
import { Analytics } from "./analytics/analytics";
import { go, href, useKeys, useRoute } from "./lib/browser";
import { Missions } from "./missions/missions";
import { Nodes } from "./nodes/nodes";
import { Reviews } from "./reviews/reviews";
import { Runs } from "./runs/runs";
import { Settings } from "./settings/settings";
import { Shortcuts, useFocusKeys } from "./shortcuts";
import { SignIn } from "./sign_in";
import { Icon, type IconName } from "./ui/icons";
import { Button, Empty, Failed, type Parent } from "./ui/kit";

interface Area {
  path: string;
  label: string;
  icon: IconName;
  /** Pressed after `g`. */
  key: string;
  scope?: Scope;
  Screen: (props: { route: string[] }) => ComponentChildren;
}

const AREAS: Area[] = [
  { path: "runs", label: "Runs", icon: "runs", key: "r", scope: "run.read", Screen: Runs },
  { path: "holds", label: "Reviews", icon: "reviews", key: "v", scope: "run.read", Screen: Reviews },
  { path: "missions", label: "Missions", icon: "missions", key: "m", scope: "run.read", Screen: Missions },
  { path: "agents", label: "Agents", icon: "agents", key: "a", scope: "agent.read", Screen: Agents },
  {
    path: "analytics",
    label: "Analytics",
    icon: "analytics",
    key: "y",
    scope: "run.read",
    Screen: Analytics,
  },
  { path: "nodes", label: "Nodes", icon: "nodes", key: "o", scope: "run.read", Screen: Nodes },
  { path: "settings", label: "Settings", icon: "settings", key: "s", Screen: Settings },
];

const STORED_THEME = "helix.theme";

/** The system's theme applies until the user picks the other one. */
function useThemeToggle(): () => void {
  const [chosen, setChosen] = useState(localStorage.getItem(STORED_THEME) ?? "");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen;
    localStorage.setItem(STORED_THEME, chosen);
  }, [chosen]);
  const opposite = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  return () => setChosen(chosen === opposite() ? "" : opposite());
}

/** Keeps the navigation working when a screen meets data that it cannot draw. */
function Contained({ children }: Parent) {
  const [error, retry] = useErrorBoundary((thrown) => console.error(thrown));
  return error ? <Failed error={error} retry={retry} /> : children;
}

function WaitingCount() {
  const params = { state: "pending", reviewer: useClient().caller.name };
  const page = useQuery<Page<Hold>>("hold.list", params, true).data;
  return page?.items.length ? (
    <span class="count">{`${page.items.length}${page.next_cursor ? "+" : ""}`}</span>
  ) : null;
}

function Shell({ signOut, toggleTheme }: { signOut: () => void; toggleTheme: () => void }) {
  const client = useClient();
  const areas = AREAS.filter(({ scope }) => !scope || client.can(scope));
  const isReviewer = client.can("hold.decide") && client.can("run.read") && !client.can("run.create");
  const [path = isReviewer ? "holds" : areas[0]?.path, ...route] = useRoute();
  const area = areas.find((each) => each.path === path);
  const [helping, setHelping] = useState(false);

  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    main.current?.scrollTo(0, 0);
  }, [path, route[0]]);

  const lastKey = useRef("");
  useKeys((key) => {
    const target = lastKey.current === "g" && areas.find((each) => each.key === key);
    lastKey.current = key;
    if (target) go(target.path);
    if (key === "?") setHelping(true);
    return Boolean(target);
  });
  useFocusKeys();

  return (
    <div class="shell">
      <a class="brand" href="#/">
        <img src="icon.svg" alt="" width={24} height={24} />
        Helix
      </a>
      <nav class="areas" aria-label="Main">
        {areas.map((each) => (
          <a key={each.path} href={href(each.path)} aria-current={each === area ? "page" : undefined}>
            <Icon name={each.icon} />
            <span>{each.label}</span>
            {each.path === "holds" && <WaitingCount />}
          </a>
        ))}
      </nav>
      <div class="account">
        <span title="Signed in with this key">{client.caller.name}</span>
        <Button kind="quiet" icon="keyboard" label="Keyboard shortcuts" onClick={() => setHelping(true)} />
        <Button kind="quiet" icon="theme" label="Switch theme" onClick={toggleTheme} />
        <Button kind="quiet" icon="leave" label="Sign out" onClick={signOut} />
      </div>
      <main ref={main}>
        <Contained key={path}>
          {area ? (
            <area.Screen route={route} />
          ) : (
            <Empty icon="search" title="Nothing here">
              This page does not exist, or your key may not see it.
            </Empty>
          )}
        </Contained>
      </main>
      {helping && <Shortcuts areas={areas} onClose={() => setHelping(false)} />}
    </div>
  );
}

export function App() {
  const { client, signOut, ...signing } = useSession();
  const toggleTheme = useThemeToggle();
  if (!client) return <SignIn {...signing} />;
  return (
    <ClientContext.Provider value={client}>
      <Shell signOut={signOut} toggleTheme={toggleTheme} />
    </ClientContext.Provider>
  );
}
