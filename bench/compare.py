#!/usr/bin/env python3
"""Measures Helix beside Restate, DBOS and LangGraph, and prints the first table of docs/benchmarks.md.

Start it through bench/run, which installs the peers.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from runtime import TICKS, Runtime, shown
from runtime_helix import EVENTS_PER_RUN, Helix
from runtime_peers import Dbos, LangGraph, Restate

RUNTIMES: dict[str, type[Runtime]] = {
    "helix": Helix,
    "restate": Restate,
    "dbos": Dbos,
    "langgraph": LangGraph,
}
CLIENTS = 64
RESTARTS = 3
APPROVALS = 200
STORED_EVENTS = 1_000_000
SYNC_DELAY_MS = 50
#: Helix calls the last only for a write that syncs itself.
SYNCS = "fsync,fdatasync,pwritev2"


@dataclass(frozen=True)
class Row:
    title: str
    more_is_better: bool = False
    compared: bool = True


THROUGHPUT = Row(f"Ticks/s, {CLIENTS} runs at once", more_is_better=True)
CPU = Row("CPU per tick under that load, µs")
TICK_P50 = Row("One run, ms per tick, p50")
TICK_P99 = Row("One run, ms per tick, p99")
IDLE = Row("Memory, idle, MiB")
LOADED = Row("Memory, peak under load, MiB")
RESTART = Row("Restart to first accepted run, ms")
RESTART_FULL = Row("Restart after the load, ms")
APPROVAL_P50 = Row("Approval to next step, ms, p50")
APPROVAL_P99 = Row("Approval to next step, ms, p99")
RESULT_P50 = Row("Approval to that step's result on disk, ms, p50")
HELD_RUNS = Row("Runs put on hold", compared=False)
HELD_MEMORY = Row("Memory that they add, MiB", compared=False)
SLOW_SYNC = Row(f"One run, ms per tick, each sync slowed by {SYNC_DELAY_MS} ms")

Figures = Iterator[tuple[Row, float]]


def restart_ms(runtime: Runtime) -> float:
    runtime.stop()
    began = time.monotonic()
    runtime.start()
    return (time.monotonic() - began) * 1e3


def restart(runtime: Runtime, options: argparse.Namespace) -> Figures:
    yield RESTART, statistics.median(restart_ms(runtime) for _ in range(RESTARTS))
    time.sleep(options.seconds / 2)
    yield IDLE, runtime.memory_mib()


def latency(runtime: Runtime, options: argparse.Namespace) -> Figures:
    runtime.load(runtime.ticking(), 1, options.seconds / 4)
    load = runtime.load(runtime.ticking(), 1, options.seconds / 2)
    yield TICK_P50, load.p50 / TICKS * 1e3
    yield TICK_P99, load.p99 / TICKS * 1e3


def throughput(runtime: Runtime, options: argparse.Namespace) -> Figures:
    runtime.load(runtime.ticking(), CLIENTS, options.seconds / 3)
    cpu_before, peak = runtime.cpu_seconds(), 0.0
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(runtime.load, runtime.ticking(), CLIENTS, options.seconds)
        while wait([loading], 0.5).not_done:
            peak = max(peak, runtime.memory_mib())
    load = loading.result()
    yield THROUGHPUT, load.runs * TICKS / load.seconds
    yield CPU, (runtime.cpu_seconds() - cpu_before) / (load.runs * TICKS) * 1e6
    yield LOADED, peak
    if isinstance(runtime, Helix) and (lacking := math.ceil(options.events / EVENTS_PER_RUN) - load.runs) > 0:
        runtime.load(runtime.ticking(), CLIENTS, runs=lacking)
    yield RESTART_FULL, restart_ms(runtime)


def approval(runtime: Runtime, options: argparse.Namespace) -> Figures:
    runtime.load(runtime.holding("approved"), CLIENTS, runs=APPROVALS)
    runtime.settle()
    # The first half warms the runtime up.
    timed = list(runtime.approvals("approved", APPROVALS))[APPROVALS // 2 :]
    seconds = [each.to_step for each in timed]
    yield APPROVAL_P50, statistics.median(seconds) * 1e3
    yield APPROVAL_P99, statistics.quantiles(seconds, n=100, method="inclusive")[-1] * 1e3
    yield RESULT_P50, statistics.median(each.to_result for each in timed) * 1e3


def slow_sync(runtime: Runtime, options: argparse.Namespace) -> Figures:
    delay = f"inject={SYNCS}:delay_exit={SYNC_DELAY_MS * 1000}"
    command = ["strace", "-f", "-qq", "-o", os.devnull, "-e", f"trace={SYNCS}", "-e", delay]
    with subprocess.Popen([*command, "-p", ",".join(map(str, runtime.pids()))]) as tracer:
        try:
            time.sleep(0.5)
            load = runtime.load(runtime.ticking(), 1, runs=1)
        finally:
            tracer.terminate()
    yield SLOW_SYNC, load.p50 / TICKS * 1e3


def holds(runtime: Runtime, options: argparse.Namespace) -> Figures:
    # A fresh process, so that the runs cannot live in memory that an earlier load has freed.
    restart_ms(runtime)
    runtime.settle()
    before = runtime.memory_mib()
    count = options.holds if isinstance(runtime, Helix) else options.holds // 10
    runtime.load(runtime.holding("waiting"), CLIENTS, runs=count)
    runtime.settle()
    yield HELD_RUNS, count
    yield HELD_MEMORY, runtime.memory_mib() - before


MEASURES: dict[str, Callable[[Runtime, argparse.Namespace], Figures]] = {
    each.__name__: each for each in (restart, latency, throughput, approval, slow_sync, holds)
}


def measure(kind: type[Runtime], options: argparse.Namespace) -> Figures:
    with kind() as runtime:
        runtime.start()
        for name in options.measures:
            yield from MEASURES[name](runtime, options)


def against_best_peer(row: Row, figures: dict[str, float]) -> str:
    peers = {name: figure for name, figure in figures.items() if name != Helix.name}
    if not row.compared or not peers or Helix.name not in figures:
        return ""
    best = (max if row.more_is_better else min)(peers, key=peers.__getitem__)
    ratio = figures[Helix.name] / peers[best]
    return f"{ratio:.1f}x {best}" if ratio >= 1 else f"1/{1 / ratio:.1f} of {best}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtimes", nargs="+", choices=RUNTIMES, default=list(RUNTIMES))
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--seconds", type=float, default=10, help="of load; the other times scale with it")
    parser.add_argument("--holds", type=int, default=100_000, help="for Helix; a peer gets a tenth as many")
    parser.add_argument(
        "--events", type=int, default=STORED_EVENTS, help="the least that the load leaves in Helix"
    )
    options = parser.parse_args()

    kinds = [RUNTIMES[name] for name in options.runtimes]
    table: dict[Row, dict[str, float]] = {}
    for kind in kinds:
        for row, figure in measure(kind, options):
            print(f"{kind.name}: {row.title}: {shown(figure)}", file=sys.stderr)
            table.setdefault(row, {})[kind.name] = figure

    print(f"| Measure | {' | '.join(kind.name for kind in kinds)} | Helix against the best peer |")
    print("|---|" + "---:|" * len(kinds) + "---|")
    for row, figures in table.items():
        print(
            "|", " | ".join([row.title, *map(shown, figures.values()), against_best_peer(row, figures)]), "|"
        )


if __name__ == "__main__":
    main()
