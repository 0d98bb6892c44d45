/** Charts, drawn as SVG at the width that they are given. */

import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Estimate } from "../aep/events";
import { useWidth } from "../lib/browser";
import { count, percent, sum } from "../lib/format";
import type { Tone } from "./kit";

type Format = (value: number) => string;

interface PlotProps {
  /** Says in words what the picture shows. */
  label: string;
  height: number;
  children: (width: number) => ComponentChildren;
}

export function Plot({ label, height, children }: PlotProps) {
  const box = useRef<HTMLDivElement>(null);
  const width = useWidth(box);
  return (
    <div ref={box} class="plot" style={{ height: `${height}px` }}>
      <svg width={width} height={height} role="img" aria-label={label}>
        {width > 0 && children(width)}
      </svg>
    </div>
  );
}

export function Legend({ entries }: { entries: { label: string; tone: string; value?: string }[] }) {
  return (
    <ul class="legend">
      {entries.map(({ label, tone, value }) => (
        <li key={label}>
          <i class={tone} />
          {label} {value && <b>{value}</b>}
        </li>
      ))}
    </ul>
  );
}

interface DistributionProps {
  name: string;
  estimate: Estimate;
  format: Format;
  /** The end of the axis, for charts that share one. */
  max?: number;
  /** Leaves out the axis. */
  small?: boolean;
}

/** A histogram, with its 90% interval and its mean marked below. */
export function Distribution({ name, estimate, format, max, small }: DistributionProps) {
  const { mean, low, high, histogram, histogram_max } = estimate;
  const end = (max ?? histogram_max) || 1;
  const floor = small ? 24 : 72;
  const tallest = Math.max(...histogram) || 1;
  const bin = histogram_max / histogram.length;
  const label = `${name}: ${format(mean)}, 90% between ${format(low)} and ${format(high)}`;
  return (
    <Plot label={label} height={floor + (small ? 10 : 28)}>
      {(width) => {
        const x = (value: number) => Math.min(value / end, 1) * width;
        return (
          <>
            <line class="axis" x2={width} y1={floor + 0.5} y2={floor + 0.5} />
            {histogram.map((share, index) => (
              <rect
                key={index}
                class="bin"
                x={x(index * bin)}
                width={Math.max(x(bin) - 1, 1)}
                y={floor * (1 - share / tallest)}
                height={(floor * share) / tallest}
                rx={1}
              >
                <title>{`${format(index * bin)} to ${format((index + 1) * bin)}: ${percent(share)}`}</title>
              </rect>
            ))}
            <line class="interval" x1={x(low)} x2={x(high)} y1={floor + 6} y2={floor + 6} />
            <circle class="mean" cx={x(mean)} cy={floor + 6} r={3} />
            {!small &&
              (["start", "middle", "end"] as const).map((anchor, index) => (
                <text key={anchor} x={(width * index) / 2} y={floor + 25} text-anchor={anchor}>
                  {(index === 0 || histogram_max > 0) && format((end * index) / 2)}
                </text>
              ))}
          </>
        );
      }}
    </Plot>
  );
}

/** A round step, of which about four reach `max`. */
function axisStep(max: number, least: number): number {
  const rough = Math.max(max / 4, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

interface ColumnsProps {
  label: string;
  labels: string[];
  series: { label: string; tone: string; values: number[] }[];
  format: Format;
  /** The least distance between two lines of the grid. */
  leastStep: number;
}

/** Stacked columns. */
export function Columns({ label, labels, series, format, leastStep }: ColumnsProps) {
  const [left, top, floor, labelWidth] = [52, 8, 164, 52];
  const below = (column: number, layers: number) =>
    sum(series.slice(0, layers).map(({ values }) => values[column] ?? 0));
  const max = Math.max(...labels.map((_, column) => below(column, series.length)));
  const step = axisStep(max, leastStep);
  const steps = Math.max(Math.ceil(max / step), 1);
  const y = (value: number) => floor - ((floor - top) * value) / (step * steps);
  return (
    <Plot label={label} height={floor + 24}>
      {(width) => {
        const slot = (width - left) / labels.length;
        const thickness = Math.min(slot * 0.7, 44);
        const every = Math.ceil(labelWidth / slot);
        return (
          <>
            {Array.from({ length: steps + 1 }, (_, index) => index * step).map((value) => (
              <g key={value} transform={`translate(0 ${Math.round(y(value)) + 0.5})`}>
                <line class={value ? "grid" : "axis"} x1={left} x2={width} />
                <text x={left - 8} y={4} text-anchor="end">
                  {format(value)}
                </text>
              </g>
            ))}
            {labels.map((name, column) => (
              <g key={name} transform={`translate(${left + slot * (column + 0.5)})`}>
                {series.map(({ label, tone, values }, layer) => (
                  <rect
                    key={label}
                    class={tone}
                    x={-thickness / 2}
                    width={thickness}
                    y={y(below(column, layer + 1))}
                    height={floor - y(values[column] ?? 0)}
                    rx={1.5}
                  >
                    <title>{`${name}, ${label}: ${format(values[column] ?? 0)}`}</title>
                  </rect>
                ))}
                {(labels.length - 1 - column) % every === 0 && (
                  <text y={floor + 18} text-anchor="middle">
                    {name}
                  </text>
                )}
              </g>
            ))}
          </>
        );
      }}
    </Plot>
  );
}

/** One bar, divided in proportion, with its legend. */
export function Shares({
  name,
  parts,
}: {
  name: string;
  parts: { label: string; tone: Tone; value: number }[];
}) {
  const shown = parts.filter(({ value }) => value > 0);
  const upTo = (index: number) => sum(shown.slice(0, index).map(({ value }) => value));
  const total = upTo(shown.length);
  return (
    <div class="shares">
      <h3>{name}</h3>
      <Plot
        label={`${name}: ${shown.map(({ label, value }) => `${value} ${label}`).join(", ") || "none"}`}
        height={10}
      >
        {(width) =>
          shown.map(({ label, tone, value }, index) => (
            <rect
              key={label}
              class={tone}
              x={(upTo(index) / total) * (width + 2)}
              width={Math.max((value / total) * (width + 2) - 2, 2)}
              height={10}
              rx={3}
            />
          ))
        }
      </Plot>
      {total ? (
        <Legend entries={shown.map((part) => ({ ...part, value: count(part.value) }))} />
      ) : (
        <small>None</small>
      )}
    </div>
  );
}
