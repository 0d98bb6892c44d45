/** The bids of one phase, and what the simulation made of them. */

import { useState } from "preact/hooks";
import type { Forecast } from "../aep/events";
import { count, duration, money, percent, plural } from "../lib/format";
import { Distribution } from "../ui/charts";
import { Badge, Switch, Table } from "../ui/kit";
import type { Bid, Phase, Simulation } from "./fold";

const MEASURES: { key: keyof Forecast; name: string; format: (value: number) => string }[] = [
  { key: "chance", name: "Chance of success", format: percent },
  { key: "cost_usd", name: "Cost", format: money },
  { key: "seconds", name: "Time", format: (seconds) => (seconds ? duration(seconds * 1000) : "0") },
];

function Bidder({ name, bid, rank }: { name: string; bid?: Bid; rank?: number }) {
  return (
    <td class="bidder">
      <b>{name}</b> {rank === 0 && <Badge tone="live">First choice</Badge>}
      {rank !== undefined && rank > 0 && <Badge>Standby {rank}</Badge>}
      {bid && (
        <small class="clamp" title={bid.summary}>
          {bid.summary}
        </small>
      )}
    </td>
  );
}

const claimOf = (bid?: Bid) => (bid?.confidence == null ? "–" : percent(bid.confidence));

function OpenRound({ round }: { round: Map<string, Bid | undefined> }) {
  return (
    <Table headings={["Strategy", ">Its own confidence"]}>
      {[...round].map(([name, bid]) => (
        <tr key={name}>
          <Bidder name={name} bid={bid} />
          <td class="end">{bid ? claimOf(bid) : <span class="thinking">Bidding</span>}</td>
        </tr>
      ))}
    </Table>
  );
}

function Simulated({ simulation: { choice, bids, history } }: { simulation: Simulation }) {
  const rankOf = (name: string) => (choice.plan.includes(name) ? choice.plan.indexOf(name) : undefined);
  const order = (name: string) => rankOf(name) ?? choice.plan.length;
  const prospects = choice.prospects.toSorted((one, other) => order(one.strategy) - order(other.strategy));
  const sharedEnd = (key: keyof Forecast) =>
    Math.max(...prospects.map(({ forecast }) => forecast[key].histogram_max));
  return (
    <>
      <Table headings={["Strategy", ">Claims", ...MEASURES.map(({ name }) => `>${name}`)]}>
        {prospects.map(({ strategy, forecast }) => (
          <tr key={strategy} class={rankOf(strategy) === 0 ? "" : "runner-up"}>
            <Bidder name={strategy} bid={bids.get(strategy)} rank={rankOf(strategy)} />
            <td class="end muted">{claimOf(bids.get(strategy))}</td>
            {MEASURES.map(({ key, name, format }) => (
              <td key={key} class="measured">
                <div class="measure">
                  <span>{format(forecast[key].mean)}</span>
                  {forecast[key].high > 0 && (
                    <Distribution
                      name={`${name} of ${strategy}`}
                      estimate={forecast[key]}
                      format={format}
                      max={sharedEnd(key)}
                      small
                    />
                  )}
                </div>
              </td>
            ))}
          </tr>
        ))}
      </Table>
      {choice.plan.length > 0 && (
        <div class="forecast">
          {MEASURES.map(({ key, name, format }) => {
            const estimate = choice.forecast[key];
            return (
              <figure key={key}>
                <figcaption>
                  <small>{name}, whole plan</small>
                  <strong>{format(estimate.mean)}</strong>
                  <small>
                    {estimate.high > 0
                      ? `90% within ${format(estimate.low)} to ${format(estimate.high)}`
                      : "in every rollout"}
                  </small>
                </figcaption>
                <Distribution name={`${name} of the plan`} estimate={estimate} format={format} />
              </figure>
            );
          })}
        </div>
      )}
      <p class="muted">
        {choice.reason}
        <small class="block">
          {count(choice.rollouts)} rollouts, informed by {plural(history, "past attempt")}.
          {choice.race > 1 && ` The first ${choice.race} run at once.`}
        </small>
      </p>
    </>
  );
}

export function Market({ phase: { openRound, simulations, status } }: { phase: Phase }) {
  const [chosen, setChosen] = useState<number>();
  const last = simulations.length - 1;
  // Once the phase is over, the first says most: it has every strategy.
  const index = Math.min(chosen ?? (status === "running" ? last : 0), last);
  const simulation = simulations[index];
  if (openRound?.size) return <OpenRound round={openRound} />;
  if (!simulation) return null;
  const labels = simulations.map(({ afterAttempts }, at) => {
    const again = simulations[at - 1]?.afterAttempts === afterAttempts;
    return [
      at,
      `${afterAttempts ? `After ${plural(afterAttempts, "failure")}` : "At the start"}${again ? ", new bids" : ""}`,
    ] as const;
  });
  return (
    <>
      <div class="toolbar">
        <h3>Bids and simulation</h3>
        {last > 0 && <Switch label="Which simulation" options={labels} value={index} onChange={setChosen} />}
      </div>
      <Simulated simulation={simulation} />
    </>
  );
}
