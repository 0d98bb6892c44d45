"""The market's rival: one fixed order of strategies, tried until the validator accepts an attempt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

MAX_LENGTH = 4

Cascade = tuple[str, ...]


class Attempt(NamedTuple):
    resolved: int
    cost: float


@dataclass
class Task:
    name: str
    repo: str
    attempts: dict[str, Attempt]


def play(cascade: Cascade, task: Task, false_accept: float) -> tuple[float, float]:
    """The chance of a correct result and the expected cost, exact over the validator's errors."""
    reached, cost = 1.0, 0.0
    for strategy in cascade:
        cost += reached * task.attempts[strategy].cost
        if task.attempts[strategy].resolved:
            return reached, cost
        reached *= 1 - false_accept
    return 0, cost


class CascadeFinder:
    """Searches every cascade of up to MAX_LENGTH for the one that does best on some tasks."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._steps: dict[frozenset[str], dict[str, Attempt]] = {}

    def _next_steps(self, tried: frozenset[str]) -> dict[str, Attempt]:
        """Each other strategy's totals over the tasks that all of `tried` fail, in whatever order."""
        if tried not in self._steps:
            left = [
                task.attempts for task in self._tasks if not any(task.attempts[s].resolved for s in tried)
            ]
            self._steps[tried] = {
                name: Attempt(sum(row[name].resolved for row in left), sum(row[name].cost for row in left))
                for name in self._tasks[0].attempts
                if name not in tried
            }
        return self._steps[tried]

    def best(self, value_usd: float, false_accept: float) -> Cascade:
        """By the market's own measure: value x resolved - cost."""

        @cache
        def best_after(tried: frozenset[str]) -> tuple[float, Cascade]:
            options: list[tuple[float, Cascade]] = [(0, ())]
            for name, step in self._next_steps(tried).items():
                later, rest = best_after(tried | {name}) if len(tried) + 1 < MAX_LENGTH else (0, ())
                options.append(
                    (value_usd * step.resolved - step.cost + (1 - false_accept) * later, (name, *rest))
                )
            return max(options, key=lambda option: option[0])

        return best_after(frozenset())[1]
