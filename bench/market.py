#!/usr/bin/env python3
"""Scores the market on recorded outcomes, and prints the tables of docs/market.md.

The CSV must hold every strategy on every task. The selector is reached only through `helix sim replay`,
and its rates and costs are worked out here from the attempts that it reports.
"""

import argparse
import csv
import json
import random
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from market_cascades import Attempt, CascadeFinder, Task, play

FOLDS = 5
RESAMPLES = 2000
COLUMNS = ("task", "repo", "strategy", "resolved", "cost_usd")


@dataclass(frozen=True)
class Setting:
    cold: bool
    false_accept: float
    value_usd: float


SETTINGS = [
    *(Setting(False, 0, value) for value in (0.3, 1, 2, 5, 10, 20)),
    *(Setting(False, 0.1, value) for value in (2, 3, 5)),
    *(Setting(False, 0.3, value) for value in (2, 5, 7, 10, 20)),
    *(Setting(True, 0, value) for value in (0.3, 1, 2)),
    Setting(True, 0.1, 2),
    Setting(True, 0.3, 5),
]


@dataclass
class Tally:
    """One task's results, averaged over the repeats."""

    resolved: float = 0
    cost: float = 0
    predicted: float = 0
    cascade_resolved: float = 0
    cascade_cost: float = 0


def read_tasks(path: Path) -> list[Task]:
    tasks: dict[str, Task] = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file)
        if not set(COLUMNS) <= set(rows.fieldnames or ()):
            raise ValueError(f"expected the columns {','.join(COLUMNS)}")
        for row in rows:
            task = tasks.setdefault(row["task"], Task(row["task"], row["repo"], {}))
            task.attempts[row["strategy"]] = Attempt(int(row["resolved"]), float(row["cost_usd"]))
    if len(tasks) < FOLDS or len({frozenset(task.attempts) for task in tasks.values()}) > 1:
        raise ValueError(f"expected at least {FOLDS} tasks, each with a row for every strategy")
    return list(tasks.values())


def write_tasks(path: Path, tasks: Sequence[Task]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(COLUMNS)
        for task in tasks:
            rows.writerows((task.name, task.repo, name, *attempt) for name, attempt in task.attempts.items())
    return path


@dataclass
class Experiment:
    helix: Path
    repeats: int
    tallies: dict[Setting, dict[str, Tally]]

    def replay(self, setting: Setting, history: Sequence[Task], tasks: Sequence[Task], seed: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            options = {
                "--history": write_tasks(Path(folder, "history.csv"), history),
                "--tasks": write_tasks(Path(folder, "tasks.csv"), tasks),
                "--value-usd": setting.value_usd,
                "--false-accept": setting.false_accept,
                "--seed": seed,
            }
            words = [str(word) for option in options.items() for word in option]
            result = json.loads(subprocess.check_output([self.helix, "sim", "replay", *words, "--json"]))
        for task in tasks:
            tried = [task.attempts[name] for name in result["attempts"][task.name]]
            tally = self.tallies[setting][task.name]
            tally.resolved += (tried[-1].resolved if tried else 0) / self.repeats
            tally.cost += sum(attempt.cost for attempt in tried) / self.repeats
            tally.predicted += result["predicted"][task.name] / self.repeats

    def repeat(self, tasks: Sequence[Task], seed: int) -> None:
        """Shuffles the tasks, and scores each once in every setting without having learned from it."""
        order = random.Random(seed).sample(tasks, len(tasks))
        for fold in range(FOLDS):
            held_out = order[fold::FOLDS]
            training = [task for index, task in enumerate(order) if index % FOLDS != fold]
            finder = CascadeFinder(training)
            for setting in SETTINGS:
                if not setting.cold:
                    self.replay(setting, training, held_out, seed)
                cascade = finder.best(setting.value_usd, setting.false_accept)
                for task in held_out:
                    resolved, cost = play(cascade, task, setting.false_accept)
                    self.tallies[setting][task.name].cascade_resolved += resolved / self.repeats
                    self.tallies[setting][task.name].cascade_cost += cost / self.repeats
        for setting in SETTINGS:
            if setting.cold:
                self.replay(setting, [], order, seed)


def with_interval(form: str, tops: Sequence[float], bottoms: Sequence[float] | None = None) -> str:
    """The mean of `tops`, or its ratio to that of `bottoms`, with a 95% bootstrap interval over tasks."""

    def figure(picks: Sequence[int]) -> float:
        return sum(tops[i] for i in picks) / (sum(bottoms[i] for i in picks) if bottoms else len(picks))

    everything = range(len(tops))
    dice = random.Random(0)
    cuts = statistics.quantiles(
        (figure(dice.choices(everything, k=len(tops))) for _ in range(RESAMPLES)), n=40
    )
    return f"{figure(everything):{form}} ({cuts[0]:{form}} to {cuts[-1]:{form}})"


def cells(setting: Setting, tallies: Sequence[Tally], single: Sequence[Attempt]) -> dict[str, str]:
    def mean(field: str) -> float:
        return statistics.fmean(getattr(tally, field) for tally in tallies)

    points = [100 * (tally.resolved - best.resolved) for tally, best in zip(tallies, single, strict=True)]
    gains = [
        setting.value_usd * (t.resolved - t.cascade_resolved) - (t.cost - t.cascade_cost) for t in tallies
    ]
    return {
        "History": "none" if setting.cold else "learned",
        "False accepts": f"{setting.false_accept:.0%}",
        "Value": f"${setting.value_usd:g}",
        "Market": f"{mean('resolved'):.1%} ${mean('cost'):.3f}",
        "Forecast": f"{mean('predicted'):.1%}",
        "Points over best single": with_interval("+.1f", points),
        "Share of its cost": with_interval(".2f", [t.cost for t in tallies], [best.cost for best in single]),
        "Fixed cascade": f"{mean('cascade_resolved'):.1%} ${mean('cascade_cost'):.3f}",
        "Net $ over cascade": with_interval("+.3f", gains),
    }


def print_table(tasks: Sequence[Task], tallies: dict[Setting, dict[str, Tally]]) -> None:
    name = max(tasks[0].attempts, key=lambda name: sum(task.attempts[name].resolved for task in tasks))
    single = [task.attempts[name] for task in tasks]
    rate, cost = (statistics.fmean(column) for column in zip(*single, strict=True))
    print(f"Best single strategy on these {len(tasks)} tasks: {name}, {rate:.1%} at ${cost:.3f} a task.\n")
    rows = [cells(setting, [tallies[setting][task.name] for task in tasks], single) for setting in SETTINGS]
    for line in (list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)):
        print(f"| {' | '.join(line)} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="recorded outcomes")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--repeats", type=int, default=10, help="shuffles of the tasks (default: 10)")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    try:
        tasks = read_tasks(arguments.csv)
    except (OSError, ValueError, TypeError) as error:
        parser.error(f"{arguments.csv}: {error}")

    build = arguments.build.resolve()
    subprocess.run(["cmake", "--build", build, "--target", "helix", "bench_sim_speed"], stdout=2, check=True)
    tallies = {setting: {task.name: Tally() for task in tasks} for setting in SETTINGS}
    experiment = Experiment(build / "helix", arguments.repeats, tallies)
    for seed in range(arguments.repeats):
        experiment.repeat(tasks, seed)
    print_table(tasks, tallies)
    subprocess.run([build / "bench_sim_speed"], check=True)


if __name__ == "__main__":
    main()
