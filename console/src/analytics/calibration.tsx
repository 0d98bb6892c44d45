import { percent } from "../lib/format";
import { Legend, Plot } from "../ui/charts";
import { Card, Table } from "../ui/kit";

export interface StrategyScore {
  attempts: number;
  accepted: number;
  /** The sum of the chances that its attempts were given. */
  predicted: number;
}

/** Wilson's 90% interval for the rate, which stays honest with few attempts. */
function plausibleRates({ attempts, accepted }: StrategyScore): [number, number] {
  const z = 1.645;
  const centre = (accepted + (z * z) / 2) / (attempts + z * z);
  const reach =
    (z / (attempts + z * z)) * Math.sqrt((accepted * (attempts - accepted)) / attempts + (z * z) / 4);
  return [centre - reach, centre + reach];
}

function ScoreRow({ name, score }: { name: string; score: StrategyScore }) {
  const predicted = score.predicted / score.attempts;
  const observed = score.accepted / score.attempts;
  const [low, high] = plausibleRates(score);
  return (
    <tr>
      <td class="short">{name}</td>
      <td class="wide">
        <Plot label={`${name}: predicted ${percent(predicted)}, observed ${percent(observed)}`} height={20}>
          {(width) => {
            const x = (rate: number) => 6 + rate * (width - 12);
            return (
              <>
                <line class="axis" x1={x(0)} x2={x(1)} y1={10} y2={10} />
                {[0, 0.5, 1].map((rate) => (
                  <line key={rate} class="axis" x1={x(rate)} x2={x(rate)} y1={5} y2={15} />
                ))}
                <rect class="band" x={x(low)} width={x(high) - x(low)} y={6} height={8} rx={4} />
                <circle class="live" cx={x(observed)} cy={10} r={5} />
                <circle class="ring" cx={x(predicted)} cy={10} r={4.5} />
              </>
            );
          }}
        </Plot>
      </td>
      <td class="end muted">{percent(predicted)}</td>
      <td class="end">
        {percent(observed)} <small>of {score.attempts}</small>
      </td>
    </tr>
  );
}

export function Calibration({ strategies }: { strategies: Record<string, StrategyScore> }) {
  const scores = Object.entries(strategies).sort(([, one], [, other]) => other.attempts - one.attempts);
  const legend = [
    { label: "Predicted", tone: "ring" },
    { label: "Observed", tone: "live round" },
  ];
  return (
    <Card title="Strategies' success" aside={<Legend entries={legend} />}>
      {scores.length ? (
        <>
          <Table headings={["Strategy", "0 to 100%", ">Predicted", ">Observed"]}>
            {scores.map(([name, score]) => (
              <ScoreRow key={name} name={name} score={score} />
            ))}
          </Table>
          <small>
            Predicted is the chance of a correct result that the simulation gave just before each attempt.
            Observed is the share that validation accepted, with its 90% interval shaded.
          </small>
        </>
      ) : (
        <p class="muted">No mission's attempt was judged.</p>
      )}
    </Card>
  );
}
