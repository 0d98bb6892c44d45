/** The parts that every screen is made of. */

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { List, Query } from "../aep/hooks";
import { useNow } from "../lib/browser";
import { ago, capital, moment } from "../lib/format";
import { Icon, type IconName } from "./icons";

export interface Parent {
  children?: ComponentChildren;
}

export type Tone = "plain" | "live" | "good" | "wait" | "bad";

export function Badge({ tone = "plain", children }: Parent & { tone?: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

interface ButtonProps extends Parent {
  icon?: IconName;
  kind?: "primary" | "danger" | "quiet";
  /** The name of a button that has only an icon. */
  label?: string;
  /** A key that moves the focus here. */
  shortcut?: string;
  disabled?: boolean;
  /** Without one, the button submits its form. */
  onClick?: () => void;
}

export function Button({ icon, kind, label, shortcut, disabled, onClick, children }: ButtonProps) {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${kind ?? ""} ${children ? "" : "square"}`}
      aria-label={label}
      title={label}
      aria-keyshortcuts={shortcut}
      disabled={disabled}
      onClick={onClick}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function NewLink({ to, children }: Parent & { to: string }) {
  return (
    <a class="button primary" href={to} aria-keyshortcuts="n">
      <Icon name="plus" />
      {children}
    </a>
  );
}

interface HeaderProps extends Parent {
  title: string;
  /** Links to where this page lies, outermost first. */
  trail?: [label: string, to: string][];
  about?: ComponentChildren;
}

/** A page's title, which is the tab's too. Its children are the page's actions. */
export function Header({ title, trail, about, children }: HeaderProps) {
  useEffect(() => {
    document.title = `${title.slice(0, 80)} · Helix`;
  }, [title]);
  return (
    <header class="page-header">
      <div>
        {trail && (
          <nav class="trail" aria-label="Breadcrumb">
            {trail.map(([label, to]) => (
              <a key={to} href={to}>
                {label}
              </a>
            ))}
          </nav>
        )}
        <h1>{title}</h1>
        {about && <div class="about">{about}</div>}
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="aside">{aside}</div>
      </header>
      {children}
    </section>
  );
}

export function Tabs({
  tabs,
  current,
}: {
  tabs: { label: string; to: string; count?: number }[];
  current: string;
}) {
  return (
    <nav class="tabs" aria-label="Sections">
      {tabs.map(({ label, to, count }) => (
        <a key={to} href={to} aria-current={to === current ? "page" : undefined}>
          {label}
          {!!count && <span class="count">{count}</span>}
        </a>
      ))}
    </nav>
  );
}

interface SwitchProps<T> {
  label: string;
  options: readonly (readonly [value: T, label: string])[];
  value: T;
  onChange: (value: T) => void;
}

export function Switch<T>({ label, options, value, onChange }: SwitchProps<T>) {
  return (
    <fieldset class="switch" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

const TYPING_PAUSE_MS = 200;

export function Search({ onChange }: { onChange: (words: string) => void }) {
  const [typed, setTyped] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => onChange(typed.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        placeholder="Search"
        aria-label="Search"
        aria-keyshortcuts="/"
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <kbd>/</kbd>
    </label>
  );
}

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }) {
  return (
    <div class="empty">
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      <div>{children}</div>
    </div>
  );
}

export function Notice({ tone, children }: Parent & { tone: Tone }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Problem({ error }: { error?: Error }) {
  return error ? <Notice tone="bad">{capital(error.message)}</Notice> : null;
}

export function Loading() {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Failed({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <Empty icon="alert" title="This could not be loaded">
      <p role="alert">{capital(error.message)}</p>
      <Button onClick={retry}>Try again</Button>
    </Empty>
  );
}

/** Draws a query's data, or that it is loading, or why it failed. */
export function Loaded<T>({
  query,
  children,
}: {
  query: Query<T>;
  children: (data: T) => ComponentChildren;
}) {
  if (query.data === undefined)
    return query.error ? <Failed error={query.error} retry={query.retry} /> : <Loading />;
  return (
    <>
      {query.error && <Notice tone="wait">{capital(query.error.message)} This may be out of date.</Notice>}
      {children(query.data)}
    </>
  );
}

interface ListedProps<T> {
  list: List<T>;
  empty: ComponentChildren;
  children: (items: T[]) => ComponentChildren;
}

export function Listed<T>({ list, empty, children }: ListedProps<T>) {
  return (
    <>
      <Loaded query={list}>{(items) => (items.length ? children(items) : empty)}</Loaded>
      {list.more && (
        <div class="more">
          <Button onClick={list.more}>Show more</Button>
        </div>
      )}
    </>
  );
}

/** A heading that starts with `>` is that of a column of numbers, or of buttons. */
export function Table({ headings, children }: Parent & { headings: string[] }) {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} scope="col" class={heading.startsWith(">") ? "end" : ""}>
                {heading.replace(">", "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Pairs with no value are left out. */
export function Facts({ facts }: { facts: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Ago({ time }: { time: string }) {
  return (
    <time dateTime={time} title={moment(time)}>
      {ago(time, useNow(30_000))}
    </time>
  );
}

/** Browsers offer the clipboard only over TLS and on loopback; elsewhere a click selects the text. */
export function Copyable({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    <span class="copyable">
      <code>{text}</code>
      {isSecureContext && (
        <Button kind="quiet" icon={copied ? "check" : "copy"} label="Copy" onClick={copy} />
      )}
    </span>
  );
}
