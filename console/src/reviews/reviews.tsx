import { useState } from "preact/hooks";
import { useClient, useList } from "../aep/hooks";
import type { Hold } from "../aep/resources";
import { href } from "../lib/browser";
import { DECISIONS } from "../runs/timeline";
import { Icon } from "../ui/icons";
import { Ago, Badge, Empty, Header, Listed, Switch } from "../ui/kit";
import { kindOf } from "./kinds";
import { Review } from "./review";

const MAX_GIST_CHARS = 200;
const BOXES = [
  ["mine", "For me"],
  ["pending", "All waiting"],
  ["all", "History"],
] as const;

function InboxRow({ hold, current }: { hold: Hold; current: boolean }) {
  const { caller } = useClient();
  const kind = kindOf(hold);
  const decision = hold.decision && DECISIONS[hold.decision];
  return (
    <a class="row-link" href={href("holds", hold.id)} aria-current={current ? "page" : undefined}>
      <Icon name={kind.icon} />
      <b>{kind.act}</b>
      <Ago time={hold.created_at} />
      <span class="gist">{kind.gist(hold.args ?? {}).slice(0, MAX_GIST_CHARS)}</span>
      {decision ? (
        <Badge tone={decision[1]}>{decision[0]}</Badge>
      ) : (
        hold.reviewer !== caller.name && <Badge tone="wait">{hold.reviewer}</Badge>
      )}
    </a>
  );
}

/** The inbox beside the open review; a phone shows one of the two. */
export function Reviews({ route: [holdId] }: { route: string[] }) {
  const { caller } = useClient();
  const [box, setBox] = useState<(typeof BOXES)[number][0]>("mine");
  const holds = useList<Hold>("hold.list", {
    state: box === "all" ? undefined : "pending",
    reviewer: box === "mine" ? caller.name : undefined,
  });
  const empty = (
    <Empty icon="check" title={box === "all" ? "No reviews yet" : "Nothing is waiting"}>
      An agent stops and asks here before it does anything that cannot be undone.
    </Empty>
  );
  return (
    <div class={`reviews ${holdId ? "open" : ""}`}>
      <div class="inbox">
        <Header title="Reviews" />
        <Switch label="Which reviews" options={BOXES} value={box} onChange={setBox} />
        <Listed list={holds} empty={empty}>
          {(items) => (
            <nav aria-label="Inbox">
              {items.map((hold) => (
                <InboxRow key={hold.id} hold={hold} current={hold.id === holdId} />
              ))}
            </nav>
          )}
        </Listed>
      </div>
      {holdId ? (
        <Review key={holdId} holdId={holdId} />
      ) : (
        <div class="review">
          <Empty icon="reviews" title="No review is open">
            <p>
              Pick one from the list, or press <kbd>j</kbd> and <kbd>Enter</kbd>.
            </p>
          </Empty>
        </div>
      )}
    </div>
  );
}
