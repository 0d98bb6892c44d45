/** Strokes on a 16-unit grid. */
const PATHS = {
  runs: "M1.5 8h3l2-5 3 10 2-5h3",
  reviews: "M2 9l1.8-6h8.4L14 9v4H2zM2 9h3.5l1 1.8h3l1-1.8H14",
  missions: "M3.5 14.5v-12M3.5 2.8h9l-2 3 2 3h-9",
  agents: "M3 5.5h10v8H3zM8 5.5v-3M6 9v1M10 9v1M1 9v1.5M15 9v1.5",
  analytics: "M3 13.5v-5M8 13.5v-11M13 13.5v-7.5",
  nodes: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.8h.1M4.5 11.3h.1",
  settings: "M2 4.5h6M11 4.5h3M2 11.5h3M8 11.5h6M11 2.5v4M5 9.5v4",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3.5 3.5",
  check: "M3 8.5l3.2 3.2L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M4 4h8v8H4z",
  fork: "M4.5 2v12M4.5 10.5c0-3 7-1.5 7-5.5V2.5M9.5 4.5l2-2 2 2",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3.2l2 1.3",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  undo: "M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  back: "M10 3L5 8l5 5",
  next: "M6 3l5 5-5 5",
  mail: "M2 3.5h12v9H2zM2.2 4L8 8.8 13.8 4",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  tool: "M2.5 4l4 4-4 4M8.5 12h5",
  talk: "M2.5 3h11v8H7l-3 2.5V11H2.5z",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 2v12M8 5.5h5M8 8h6M8 10.5h5",
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h.1M8 6.7h.1M11.5 6.7h.1M5.5 9.5h5",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
