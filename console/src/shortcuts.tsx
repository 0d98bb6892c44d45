import { useKeys } from "./lib/browser";
import { Dialog } from "./ui/forms";

/** A key moves the focus and Enter then acts, so that no single press approves anything. */
export function useFocusKeys() {
  useKeys((key) => {
    const rows = [...document.querySelectorAll<HTMLElement>("main .row-link")];
    const at = rows.indexOf(document.activeElement as HTMLElement);
    const named = [...document.querySelectorAll<HTMLElement>("main [aria-keyshortcuts]")];
    const target =
      key === "j" || key === "k"
        ? rows[Math.max(at + (key === "j" ? 1 : -1), 0)]
        : named.find((element) => element.getAttribute("aria-keyshortcuts") === key);
    target?.focus();
    return target !== undefined;
  });
}

const KEYS = [
  ["j k", "Next and previous row"],
  ["/", "Search, or write to the run"],
  ["n", "New mission, agent or key"],
  ["a e x", "Approve, edit, reject"],
  ["t", "The replay scrubber; arrows then move it"],
  ["Enter", "Press what has the focus"],
  ["Ctrl Enter", "Submit a form"],
];

export function Shortcuts({
  areas,
  onClose,
}: {
  areas: { key: string; label: string }[];
  onClose: () => void;
}) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="shortcuts">
        {[...areas.map(({ key, label }) => [`g ${key}`, `Go to ${label}`]), ...KEYS].map(
          ([keys, meaning]) => (
            <div key={keys}>
              <dt>{meaning}</dt>
              <dd>
                {keys?.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dd>
            </div>
          ),
        )}
      </dl>
    </Dialog>
  );
}
