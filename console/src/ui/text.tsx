/** Text that others wrote. It is only ever drawn as text. */

import { useState } from "preact/hooks";
import type { Args } from "../aep/resources";
import { asText, count } from "../lib/format";
import { Button, Facts } from "./kit";

const MAX_CHARS_AT_FIRST = 20_000;

export function Prose({ text, mono }: { text: string; mono?: boolean }) {
  const [whole, setWhole] = useState(false);
  const hidden = whole ? 0 : text.length - MAX_CHARS_AT_FIRST;
  return (
    <div class={mono ? "prose code" : "prose"}>
      {hidden > 0 ? text.slice(0, MAX_CHARS_AT_FIRST) : text}
      {hidden > 0 && <Button onClick={() => setWhole(true)}>Show {count(hidden)} more characters</Button>}
    </div>
  );
}

/** Every argument, empty ones too. */
export function Arguments({ args }: { args: Args }) {
  const shown = (value: unknown) => <Prose text={asText(value) || '""'} mono={typeof value !== "string"} />;
  return <Facts facts={Object.entries(args).map(([name, value]) => [name, shown(value)])} />;
}

/** A link only if it leads to the web. */
export function OutsideLink({ url }: { url: string }) {
  if (!/^https?:\/\//.test(url)) return <span>{url}</span>;
  return (
    <a href={url} target="_blank" rel="noreferrer noopener">
      {url}
    </a>
  );
}
