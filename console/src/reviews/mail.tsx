import { useState } from "preact/hooks";
import type { Args } from "../aep/resources";
import { asText } from "../lib/format";
import { Facts, Switch } from "../ui/kit";
import { Arguments, Prose } from "../ui/text";

export const addresses = (given: unknown) => [given ?? []].flat().map(asText);

/**
 * The frame's sandbox stops scripts and forms, and the page's policy stops every load. Neither covers a
 * browser's early look-ups of hosts, so what could cause one is taken out, and each link shows where it led.
 */
function inert(html: string): string {
  const mail = new DOMParser().parseFromString(html, "text/html");
  for (const element of mail.querySelectorAll(
    "link, meta, base, script, noscript, style, iframe, frame, object, embed, template",
  ))
    element.remove();
  for (const link of mail.querySelectorAll("a[href], area[href]")) {
    link.append(` [${link.getAttribute("href")}]`);
    link.removeAttribute("href");
  }
  mail.documentElement.style.cssText =
    "font: 14px/1.5 system-ui, sans-serif; padding: 8px; color: #111; background: #fff";
  return mail.documentElement.outerHTML;
}

const FORMS = [
  ["text", "Plain text"],
  ["html", "HTML"],
  ["source", "HTML source"],
] as const;

export function Mail({ args }: { args: Args }) {
  const { to, cc, bcc, subject, body, html, ...others } = args;
  // Most recipients would see the HTML, so the reviewer does too.
  const [form, setForm] = useState<(typeof FORMS)[number][0]>(html ? "html" : "text");
  return (
    <section class="sheet" aria-label="Mail">
      <header>
        <h3>{asText(subject)}</h3>
        <Facts
          facts={[
            ["To", addresses(to).join(", ")],
            ["Cc", addresses(cc).join(", ")],
            ["Bcc", addresses(bcc).join(", ")],
          ]}
        />
      </header>
      <div class="stack">
        {Boolean(html) && <Switch label="Form of the mail" options={FORMS} value={form} onChange={setForm} />}
        {form === "html" ? (
          <>
            <iframe title="The mail's HTML" sandbox="" srcdoc={inert(asText(html))} />
            <small>Shown without its remote images, style sheets and scripts.</small>
          </>
        ) : (
          <Prose text={asText(form === "text" ? body : html)} mono={form === "source"} />
        )}
        <Arguments args={others} />
      </div>
    </section>
  );
}
