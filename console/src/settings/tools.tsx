/** MCP servers and the policy over tools. Both grant access to the machine, so only its configuration sets them. */

import { useClient, useQuery } from "../aep/hooks";
import type { McpServer, PolicyRule } from "../aep/resources";
import { capital } from "../lib/format";
import { Badge, Card, Empty, Loaded, Table } from "../ui/kit";
import { Prose } from "../ui/text";

const ACTION_TONES = { allow: "good", hold: "wait", deny: "bad" } as const;

function Policy() {
  const query = useQuery<{ rules: PolicyRule[] }>("policy.list");
  return (
    <Card title="Policy">
      <p class="muted">
        The first rule that matches a call decides it. With no match, an irreversible call is held for the
        owner.
      </p>
      <Loaded query={query}>
        {({ rules }) =>
          rules.length > 0 && (
            <Table headings={["Tool", "Action", "Reviewer"]}>
              {rules.map(({ tool, agent, args, action, reviewer }, index) => (
                <tr key={index}>
                  <td class="wide">
                    <code>{tool}</code>
                    <small class="gist">{[agent, ...conditions(args)].filter(Boolean).join(" · ")}</small>
                  </td>
                  <td>
                    <Badge tone={ACTION_TONES[action]}>{capital(action)}</Badge>
                  </td>
                  <td>{action === "hold" && reviewer}</td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
    </Card>
  );
}

export function Tools() {
  const { caller } = useClient();
  const query = useQuery<{ servers: McpServer[] }>("mcp.list", {}, true);
  return (
    <>
      <p class="muted">
        Servers that give agents more tools. They are set in <code>helix.toml</code>, which takes effect as
        you save it.
      </p>
      <Loaded query={query}>
        {({ servers }) =>
          servers.length ? (
            <Table headings={["Tools", "Reached at", "Its read-only tools"]}>
              {servers.map(({ name, transport, at, trusted }) => (
                <tr key={name}>
                  <td>
                    <code>mcp.{name}.*</code>
                  </td>
                  <td class="wide">
                    {at} <small>{transport}</small>
                  </td>
                  <td>
                    {trusted ? (
                      <Badge tone="good">Trusted</Badge>
                    ) : (
                      <Badge tone="wait">Held for review</Badge>
                    )}
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <Empty icon="tool" title="No MCP server yet">
              <Prose text={'[mcp.crm]\nurl = "http://127.0.0.1:9000/mcp"'} mono />
            </Empty>
          )
        }
      </Loaded>
      {caller.owner && <Policy />}
    </>
  );
}

const SIGNS: Record<string, string> = { gt: ">", ge: "≥", lt: "<", le: "≤" };

function conditions(args: PolicyRule["args"]): string[] {
  return Object.entries(args ?? {}).flatMap(([name, asked]) =>
    typeof asked === "string"
      ? [`${name} = ${asked}`]
      : Object.entries(asked).map(([bound, number]) => `${name} ${SIGNS[bound]} ${number}`),
  );
}
