const LOCALE = "en";

export const count = (value: number) => value.toLocaleString(LOCALE);
export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share: number) => `${Math.round(share * 100)}%`;
export const compact = (value: number) => value.toLocaleString(LOCALE, { notation: "compact" });
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function money(usd: number): string {
  if (usd === 0) return "$0";
  if (usd < 0.0001) return "<$0.0001";
  const digits = usd < 0.01 ? 4 : usd < 0.1 ? 3 : 2;
  return `$${usd.toLocaleString(LOCALE, { minimumFractionDigits: 2, maximumFractionDigits: digits })}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const parts = [
    [Math.floor(seconds / 86400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ] as const;
  const first = parts.findIndex(([amount]) => amount > 0);
  return parts
    .slice(first, first + 2)
    .filter(([amount]) => amount > 0)
    .map((part) => part.join(""))
    .join(" ");
}

export const between = (from: string, to: string) => Date.parse(to) - Date.parse(from);
export const day = (time: number) =>
  new Date(time).toLocaleDateString(LOCALE, { month: "short", day: "numeric" });
export const moment = (time: string) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function ago(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h ago` : day(Date.parse(time));
}

export function bytes(size: number): string {
  if (size < 1000) return `${size} B`;
  return size < 1e6 ? `${(size / 1e3).toFixed(1)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

/** Ids made close in time share their start, so the end tells them apart. */
export const shortId = (id: string) => id.slice(-6);
export const shortCommit = (commit: string) => commit.slice(0, 8);
export const folderName = (path: string) => path.replace(/\/+$/, "").split("/").pop() ?? path;
export const toolLabel = (name: string) => name.replace(/^helix\./, "");
/** Starts a sentence with a capital, unless it starts with a path or another name. */
export const capital = (text: string) =>
  text.replace(/^[a-z](?=[a-z']*( |$))/, (letter) => letter.toUpperCase());
export const asText = (value: unknown) =>
  typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");

/** The lines of a form's field that are not blank. */
export const lines = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
