/** The address bar, the clock, the keyboard, sizes and downloads. */

import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

export const href = (...parts: string[]) => `#/${parts.map(encodeURIComponent).join("/")}`;

export function go(...parts: string[]) {
  location.hash = href(...parts);
}

/** The parts of the address after `#/`. They are ids and plain words, which need no decoding. */
export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return hash.split("/").slice(1).filter(Boolean);
}

/** The time, redrawn at this interval; with none, not redrawn. */
export function useNow(everyMs?: number): number {
  const [, redraw] = useState(0);
  useEffect(() => {
    const timer = everyMs && setInterval(() => redraw(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

/** Hears plain key presses, except while the user types or a dialog is open. `handle` says if it used one. */
export function useKeys(handle: (key: string) => boolean) {
  const latest = useRef(handle);
  latest.current = handle;
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const typing = (event.target as Element).closest("input:not([type=range]), textarea, select, dialog");
      if (typing || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
      if (latest.current(event.key)) event.preventDefault();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
}

export function useWidth(element: RefObject<Element>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    observer.observe(element.current as Element);
    return () => observer.disconnect();
  }, []);
  return width;
}

/** The bytes lose their type, so that the browser cannot run them with the console's origin. */
export function saveFile(name: string, content: BlobPart) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
