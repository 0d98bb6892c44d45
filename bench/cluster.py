#!/usr/bin/env python3
"""Measures three Helix replicas beside three Restate nodes, and prints those tables of docs/benchmarks.md.

Start it as `bench/run cluster`, which installs Restate and etcd.
"""

import argparse
import contextlib
import http.client
import json
import random
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from compare import CLIENTS
from runtime import LONGEST_WAIT_SECONDS, TICKS, Runtime, shown
from runtime_clusters import HelixCluster, RestateCluster
from runtime_helix import RPC_PATH, Helix, rpc_body

#: How long a client waits for one write during a failover, before it sends another.
WRITE_PATIENCE_SECONDS = 0.5

Rows = Iterator[tuple[str, *tuple[float, ...]]]


class Speed(NamedTuple):
    ticks_per_second: float
    cpu_us_per_tick: float
    lone_ms_per_tick: float


def speed_of(runtime: Runtime, seconds: float) -> Speed:
    job = runtime.ticking()
    runtime.load(job, CLIENTS, seconds / 3)
    alone = runtime.load(job, 1, seconds / 4)
    cpu_before = runtime.cpu_seconds()
    load = runtime.load(job, CLIENTS, seconds)
    ticks = load.runs * TICKS
    return Speed(
        ticks / load.seconds, (runtime.cpu_seconds() - cpu_before) / ticks * 1e6, alone.p50 / TICKS * 1e3
    )


def speeds(options: argparse.Namespace) -> Rows:
    with HelixCluster() as helix:
        helix.start()
        yield "Helix, calling the leader", *speed_of(helix, options.seconds)
        helix.port = helix.follower().port
        yield "Helix, calling a follower", *speed_of(helix, options.seconds)
    for partitions in options.partitions:
        with RestateCluster(partitions) as restate:
            restate.start()
            # Any node may lead a partition, so each figure is the best of the three.
            each = []
            for port in restate.ports:
                restate.port = port
                each.append(speed_of(restate, options.seconds))
            ticks, cpu, lone = zip(*each, strict=True)
            title = f"Restate, {partitions} partition{'s' * (partitions > 1)}, calling its best node"
            yield title, max(ticks), min(cpu), min(lone)


def single(options: argparse.Namespace) -> Rows:
    kinds: dict[str, Callable[[], Helix]] = {
        "One Helix node": Helix,
        "One Helix node with a `[cluster]` table": lambda: HelixCluster(1),
    }
    measured: dict[str, list[Speed]] = {title: [] for title in kinds}
    # In turns, since the machine drifts by more than they differ.
    for title, kind in [*kinds.items()] * 3:
        with kind() as helix:
            helix.start()
            measured[title].append(speed_of(helix, options.seconds / 2))
    for title, each in measured.items():
        yield title, *map(statistics.median, zip(*each, strict=True))


def write_is_acknowledged(helix: HelixCluster, port: int) -> bool:
    body = json.dumps(rpc_body("run.create", agent_id="agt_held", goal="Keep notes."))
    client = http.client.HTTPConnection("127.0.0.1", port, WRITE_PATIENCE_SECONDS)
    with contextlib.closing(client), contextlib.suppress(OSError, http.client.HTTPException):
        client.request("POST", RPC_PATH, body, helix.headers | {"Content-Type": "application/json"})
        return "result" in json.loads(client.getresponse().read())
    return False


def outage_seconds(helix: HelixCluster, how: signal.Signals, with_etcd: bool) -> float:
    port = helix.follower().port
    victims = [helix.leader(), *([helix.etcd_leader()] if with_etcd else [])]
    # Anywhere between two renewals of the lease.
    time.sleep(random.uniform(1, 2))
    began = time.monotonic()
    for victim in victims:
        victim.process.send_signal(how)
    # A signal takes a moment, in which the leader could still answer.
    time.sleep(0.05)
    while not write_is_acknowledged(helix, port):
        if time.monotonic() - began > LONGEST_WAIT_SECONDS:
            raise TimeoutError("no replica took over")
        time.sleep(0.01)
    seconds = time.monotonic() - began
    helix.revive(victims)
    return seconds


def failovers(options: argparse.Namespace) -> Rows:
    with HelixCluster() as helix:
        helix.start()
        for with_etcd, whom in ((False, "The leader is"), (True, "The leader and etcd's leader are")):
            for how, verb in ((signal.SIGKILL, "killed"), (signal.SIGSTOP, "frozen")):
                seconds = [outage_seconds(helix, how, with_etcd) for _ in range(options.failovers)]
                yield f"{whom} {verb}", statistics.median(seconds), max(seconds)


SPEED_HEADINGS = [f"Ticks/s, {CLIENTS} runs at once", "CPU per tick, µs", "One run, ms per tick"]
MEASURES = {
    "speed": (speeds, ["Three nodes", *SPEED_HEADINGS]),
    "failover": (failovers, ["Failover", "Median, s", "Longest, s"]),
    "single": (single, ["No replicas", *SPEED_HEADINGS]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--seconds", type=float, default=10, help="of load; the other times scale with it")
    parser.add_argument("--failovers", type=int, default=5, help="of each kind")
    parser.add_argument("--partitions", nargs="*", type=int, default=[1], help="Restate's; a row for each")
    options = parser.parse_args()

    for name in options.measures:
        rows, headings = MEASURES[name]
        print(f"\n| {' | '.join(headings)} |\n|---|" + "---:|" * (len(headings) - 1))
        for title, *figures in rows(options):
            print(f"| {title} | {' | '.join(map(shown, figures))} |", flush=True)


if __name__ == "__main__":
    main()
