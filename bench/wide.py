#!/usr/bin/env python3
"""Times Helix's features at a usual size and at ten times that: the second table of docs/benchmarks.md.

It needs `scripts/build bench_protocol_load`, and none of the peers.
"""

import argparse
import contextlib
import random
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from runtime import TICKS, Job, connect, free_port, once_up, post, request_text, shown
from runtime_helix import LAST_REPLY, RPC_PATH, Helix, calling, read_until, rpc_body, writing

CLIENTS = 64
ROOMY = "ceilings = { max_cycles = 100000 }"
ENDED = b"event: run.ended"

Figures = Iterator[tuple[str, float]]
Case = Callable[[Helix, int], Figures]

#: Each case with what its size counts, and its usual size.
CASES: dict[str, tuple[Case, str, int]] = {}


def case(counting: str, usual: int) -> Callable[[Case], Case]:
    return lambda measure: CASES.setdefault(measure.__name__, (measure, counting, usual))[0]


def ms(work: Callable[[], object], rounds: int = 1) -> float:
    times = []
    for _ in range(rounds):
        began = time.monotonic()
        work()
        times.append((time.monotonic() - began) * 1e3)
    return statistics.median(times)


def follow(helix: Helix, run_id: str, until: bytes = ENDED) -> None:
    with helix.send(helix.events_text(run_id)) as events:
        read_until(events, until)


def command_ms(helix: Helix, *words: object) -> float:
    return ms(lambda: subprocess.run(helix.command(*words), check=True, stdout=subprocess.DEVNULL, env={}))


def finished(helix: Helix, agent: str, size: int) -> float:
    """Milliseconds per unit of `size` that one run of the agent takes, streamed to its end."""
    job = Job(helix.starting(agent).start, helix.events_text("<>"), {'"state":"complete"': 1})
    return helix.load(job, 1, runs=1).seconds * 1e3 / size


@contextlib.contextmanager
def started_with_model(helix: Helix, ticks: int, delay: float) -> Iterator[Job]:
    """Starts a model server and Helix, and gives a run that pays for each of its calls."""
    port = free_port()
    helix.configure(f"""
        [providers.remote]
        kind = "openai_compat"
        base_url = "http://127.0.0.1:{port}/v1"
        model = "mock"
        usd_per_mtok = {{ input = 0.2, output = 0.8 }}
        [agents.remote]
        provider = "remote"
    """)
    helix.start()
    marks = {'"type":"memory.written"': ticks, '"state":"complete"': 1}
    script = Path(__file__).with_name("wide_model.py")
    with subprocess.Popen([sys.executable, script, str(port), str(ticks), str(delay)]) as model:
        try:
            with once_up(lambda: connect(port)):
                yield Job(helix.starting("remote").start, helix.events_text("<>"), marks)
        finally:
            model.kill()


@case("ticks a run, with a model over HTTP", 20)
def http_model(helix: Helix, size: int) -> Figures:
    with started_with_model(helix, size, 0) as job:
        yield "one run, ms per tick", helix.load(job, 1, runs=5).p50 * 1e3 / size
        before = helix.cpu_seconds()
        load = helix.load(job, CLIENTS, seconds=2)
    yield f"{CLIENTS} runs, Helix's CPU per tick, µs", (helix.cpu_seconds() - before) * 1e6 / load.runs / size


@case("model calls of 2 s in flight", 100)
def slow_calls(helix: Helix, size: int) -> Figures:
    with started_with_model(helix, 0, 2) as job, ThreadPoolExecutor() as pool:
        before = helix.memory_mib()
        loading = pool.submit(helix.load, job, size, runs=size)
        time.sleep(1.5)
        yield "memory added, MiB", helix.memory_mib() - before
    yield "all done, ms beyond the 2 s", (loading.result().seconds - 2) * 1e3


@case("subscribers to one run", 500)
def subscribers(helix: Helix, size: int) -> Figures:
    helix.add_agent(
        "watched", [calling("sleep", duration_seconds=600), *map(writing, range(TICKS)), LAST_REPLY]
    )
    helix.start()
    run_id, before = helix.create_run("watched"), helix.memory_mib()
    job = Job(helix.events_text(run_id), marks={'"type":"memory.written"': TICKS})
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(helix.load, job, size, runs=size)
        helix.settle()
        yield "memory added, MiB", helix.memory_mib() - before
        helix.rpc("run.continue", run_id=run_id)
        yield f"{TICKS} ticks reach them all, ms", ms(loading.result)


@case("ticks in one run", 1000)
def long_run(helix: Helix, size: int) -> Figures:
    helix.add_agent(
        "long", [*map(writing, range(size)), calling("sleep", duration_seconds=600), LAST_REPLY], ROOMY
    )
    helix.start()
    run_id = helix.create_run("long")
    yield "ms per tick", ms(lambda: follow(helix, run_id, b"event: run.waiting")) / size
    helix.stop()
    helix.start()
    yield "resume after a restart, ms", ms(lambda: helix.rpc("run.continue", run_id=run_id))
    yield "stream it from the start, ms", ms(lambda: follow(helix, run_id))
    yield "`helix events`, ms", command_ms(helix, "events", run_id)
    record = helix.folder / "record.jsonl"
    yield "`helix export`, ms", command_ms(helix, "export", run_id, "-o", record)
    yield "`helix verify`, ms", command_ms(helix, "verify", record)
    yield "`helix replay`, ms", command_ms(helix, "replay", record)
    yield "exported, bytes per tick", record.stat().st_size / size


@case("ticks in a run that sleeps 1 ms after every tenth", 1000)
def sleepy_run(helix: Helix, size: int) -> Figures:
    nap = calling("sleep", duration_seconds=0.001)
    helix.add_agent(
        "sleepy", [*(writing(tick) if tick % 10 else nap for tick in range(size)), LAST_REPLY], ROOMY
    )
    helix.start()
    yield "ms per tick", finished(helix, "sleepy", size)


@case("ticks of random text", 1000)
def stored_bytes(helix: Helix, size: int) -> Figures:
    def reply(tick: int) -> dict[str, Any]:
        write = calling(
            "learning_memory_write", namespace="n", key=str(tick), value=random.randbytes(100).hex()
        )
        return write | {"text": random.randbytes(150).hex()}

    helix.add_agent("random", [*map(reply, range(size)), LAST_REPLY], ROOMY)
    helix.start()
    finished(helix, "random", size)
    yield (
        "on disk, bytes per tick",
        sum(file.stat().st_size for file in helix.folder.glob("data/journal/*")) / size,
    )


@case("runs that wake at the same moment", 1000)
def timers(helix: Helix, size: int) -> Figures:
    helix.start()
    # A trial with a tenth as many tells how long it will take to put them all to sleep.
    trial = helix.load(helix.starting("held"), CLIENTS, runs=size // 10)
    due = time.time() + 2 + 20 * trial.seconds
    sleep = calling("sleep", until=datetime.fromtimestamp(due, UTC).isoformat())
    helix.add_agent("timed", [sleep, LAST_REPLY])
    helix.rpc("node.status")  # takes the new agent in
    helix.load(helix.starting("timed"), CLIENTS, runs=size)
    time.sleep(due - time.time())
    while helix.rpc("agent.get", agent_id="agt_timed")["lifecycle_state"] != "complete":
        time.sleep(0.005)
    yield "all have ended, ms", (time.time() - due) * 1e3


@case("runs on hold", 10_000)
def lists(helix: Helix, size: int) -> Figures:
    helix.start()
    yield "start them, runs/s", size / helix.load(helix.starting("held"), CLIENTS, runs=size).seconds
    helix.settle()
    yield "`run.list`, ms", ms(lambda: helix.rpc("run.list"), 5)
    yield (
        "`run.list` by agent and state, none match, ms",
        ms(lambda: helix.rpc("run.list", agent_id="agt_held", state="error"), 3),
    )
    yield "`run.list` by words, none match, ms", ms(lambda: helix.rpc("run.list", query="absent"))
    yield "`hold.list`, pending, ms", ms(lambda: helix.rpc("hold.list", state="pending"), 5)
    yield (
        "`hold.list` by reviewer and state, none match, ms",
        ms(lambda: helix.rpc("hold.list", state="pending", reviewer="legal"), 3),
    )
    yield "`helix runs`, ms", command_ms(helix, "runs")
    yield "`helix holds`, ms", command_ms(helix, "holds")
    yield (
        "`/metrics`, ms",
        ms(lambda: helix.load(Job(request_text("GET /metrics", helix.headers)), 1, runs=1), 3),
    )
    yield "`helix backup`, ms", command_ms(helix, "backup", helix.folder / "backup")
    helix.stop()
    yield "restart, ms", ms(helix.start)


@case("memory records of 30 words", 10_000)
def memory(helix: Helix, size: int) -> Figures:
    helix.start()
    helix.initialize()
    draw = random.Random(1)
    words = [draw.randbytes(4).hex() for _ in range(20_000)]
    place = {"tree_root_id": "agt_ticking", "namespace": "notes"}
    batches = [
        [
            rpc_body("memory.write", **place, key=str(key), value=" ".join(draw.choices(words, k=30)))
            for key in range(first, first + 500)
        ]
        for first in range(0, size, 500)
    ]
    yield (
        "write them, records/s",
        size * 1e3 / ms(lambda: [post(helix.port, RPC_PATH, batch, helix.headers) for batch in batches]),
    )
    yield "`memory.read`, a page, ms", ms(lambda: helix.rpc("memory.read", **place), 5)

    def search() -> None:
        assert helix.rpc("memory.search", **place, query=" ".join(draw.choices(words, k=4)))["records"]

    yield "the first `memory.search`, ms", ms(search)
    yield "a later one, ms", ms(search, 20)


@case("MB in one artifact", 10)
def artifact(helix: Helix, size: int) -> Figures:
    content = random.randbytes(size * 500_000).hex()
    helix.add_agent(
        "saving",
        [calling("save_artifact", name="big.txt", content=content), LAST_REPLY],
        'tools = ["save_artifact"]',
    )
    helix.start()
    yield "a run saves it, ms", finished(helix, "saving", 1)
    [saved] = helix.rpc("artifact.list")["artifacts"]

    def download() -> None:
        with connect(helix.port) as client:
            client.request("GET", f"/aep/v1/artifacts/{saved['id']}/bytes", headers=helix.headers)
            assert len(client.getresponse().read()) == len(content)

    yield "download it, ms", ms(download, 3)


@case("runs about one subject, among ten times as many", 100)
def erasure(helix: Helix, size: int) -> Figures:
    helix.start()
    helix.initialize()
    ticking = helix.ticking()
    tagged = helix.rpc_text("run.create", agent_id="agt_ticking", goal="Keep notes.", subject_ids=["pat"])
    helix.load(ticking, CLIENTS, runs=9 * size)
    helix.load(Job(tagged, ticking.follow), CLIENTS, runs=size)

    def export() -> None:
        pages = [helix.rpc("subject.export", subject_id="pat", paged=True)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(helix.rpc("subject.export", subject_id="pat", paged=True, cursor=cursor))
        assert len({run["id"] for page in pages for run in page["runs"]}) == size

    yield "`subject.export`, in pages, ms", ms(export)
    yield "`subject.erase`, ms", ms(lambda: helix.rpc("subject.erase", subject_id="pat", mode="hard_delete"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10], help="multiples of the usual size")
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    print("| Measure | " + " | ".join(f"{scale}x" for scale in options.scales) + " |")
    print("|---|" + "---:|" * len(options.scales))
    for measure, counting, usual in map(CASES.__getitem__, options.cases):
        rows = {
            f"**{counting[0].upper()}{counting[1:]}**": [f"**{usual * scale:,}**" for scale in options.scales]
        }
        for scale in options.scales:
            with Helix() as helix:
                for title, figure in measure(helix, usual * scale):
                    rows.setdefault(title, []).append(shown(figure))
        for title, cells in rows.items():
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
