import { useClient } from "../aep/hooks";
import { href } from "../lib/browser";
import { Header, Tabs } from "../ui/kit";
import { Keys } from "./keys";
import { Providers } from "./providers";
import { Subjects } from "./subjects";
import { Tools } from "./tools";

export function Settings({ route: [tab] }: { route: string[] }) {
  const client = useClient();
  const screens = [
    { name: "providers", label: "Providers", shown: client.can("provider.read"), body: <Providers /> },
    { name: "mcp", label: "MCP servers", shown: client.can("provider.read"), body: <Tools /> },
    { name: "keys", label: "Keys", shown: true, body: <Keys /> },
    { name: "subjects", label: "Subject requests", shown: client.can("subject.read"), body: <Subjects /> },
  ].filter(({ shown }) => shown);
  const screen = screens.find(({ name }) => name === tab) ?? screens[0];
  return (
    <div class="page medium">
      <Header title="Settings" />
      <Tabs
        tabs={screens.map(({ name, label }) => ({ label, to: href("settings", name) }))}
        current={href("settings", screen?.name ?? "")}
      />
      {screen?.body}
    </div>
  );
}
