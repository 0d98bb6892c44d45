import { useState } from "preact/hooks";
import { useClient, useQuery } from "../aep/hooks";
import { capital } from "../lib/format";
import { Ask } from "../ui/forms";
import { Badge, Button, Header, Loaded, Notice, Table, type Tone } from "../ui/kit";

const TONES = {
  leader: "good",
  follower: "plain",
  executor: "plain",
  joining: "wait",
  absent: "bad",
} satisfies Record<string, Tone>;

interface NodeStatus {
  name: string;
  state: keyof typeof TONES;
  address: string;
  version: string;
  slots: number;
  busy: number;
  behind?: number | null;
}

interface ClusterStatus {
  leader?: string | null;
  nodes: NodeStatus[];
  problems: string[];
}

function Row({ node, onForget }: { node: NodeStatus; onForget?: () => void }) {
  return (
    <tr>
      <td class="wide">
        <b>{node.name}</b>
        <small class="block prose">{[node.address, node.version].filter(Boolean).join(" · ")}</small>
      </td>
      <td>
        <Badge tone={TONES[node.state]}>{capital(node.state)}</Badge>
      </td>
      <td class="end extra">
        {node.slots > 0 && node.state !== "absent" && `${node.busy} of ${node.slots}`}
      </td>
      <td class="end muted extra">{node.behind}</td>
      <td class="end">{onForget && node.state === "absent" && <Button onClick={onForget}>Forget</Button>}</td>
    </tr>
  );
}

export function Nodes() {
  const client = useClient();
  const query = useQuery<ClusterStatus>("cluster.status", {}, true);
  const [forgetting, setForgetting] = useState<string>();
  return (
    <div class="page medium">
      <Header
        title="Nodes"
        about="The leader does the runs, followers copy its journal, and any node takes calls."
      />
      <Loaded query={query}>
        {({ leader, nodes, problems }) => (
          <>
            {!leader && <Notice tone="bad">No node leads. Calls are refused until one does.</Notice>}
            {problems.map((problem) => (
              <Notice key={problem} tone="wait">
                {problem}
              </Notice>
            ))}
            <Table headings={["Node", "State", ">Busy slots", ">Entries behind", ">"]}>
              {nodes.map((node) => (
                <Row
                  key={node.name}
                  node={node}
                  onForget={client.caller.owner && leader ? () => setForgetting(node.name) : undefined}
                />
              ))}
            </Table>
          </>
        )}
      </Loaded>
      {forgetting && (
        <Ask
          title={`Forget ${forgetting}?`}
          verb="Forget it"
          danger
          onClose={() => setForgetting(undefined)}
          onSubmit={() => client.call("cluster.forget", { name: forgetting })}
        >
          <p>
            Do this only for a node that is gone for good. A replica then no longer counts towards the quorum.
          </p>
        </Ask>
      )}
    </div>
  );
}
