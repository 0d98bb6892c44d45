"""The real binary under kill -9, a full disk, a stalled reader and a stop.

HELIX_KILL_ROUNDS=1000 makes the first test a long one.
"""

import contextlib
import os
import random
import resource
import signal
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from harness import RpcError, eventually, payloads, tool

TICKS = 8


def note(key, value=1):
    return tool("learning_memory_write", namespace="n", key=str(key), value=value)


def every_run(api):
    page = {"cursor": None}
    while (page := api.rpc("run.list", limit=200, cursor=page["cursor"]))["cursor"]:
        yield from page["items"]
    yield from page["items"]


@pytest.mark.timeout(0)
def test_kill_9_under_load_loses_nothing_and_sends_no_mail_twice(helix, mail):
    chance = random.Random(11)
    send = tool("send_email", to="pat@example.com", subject="To be named", body="b")
    provider = helix.script(
        *map(note, range(TICKS // 2)), send, *map(note, range(TICKS // 2, TICKS)), "Done."
    )
    agent = helix.start().agent(provider, tools=["send_email"])
    seen = {}

    def review(api, run, hold):
        # Each mail is named for its run. One whose fate is unknown is never sent again.
        args = {"args": hold["args"] | {"subject": run}, "decision": "approve"}
        with contextlib.suppress(RpcError):
            api.rpc(
                "hold.decide",
                hold_id=hold["hold_id"],
                **({"decision": "mark_done"} if hold["reason"] == "outcome_unknown" else args),
            )

    def follow(api, run):
        for event in api.stream(run):
            yield event
            if event["type"] == "hold.queued":
                review(api, run, event["payload"])

    def work(api):
        with contextlib.suppress(httpx.TransportError):
            for _ in range(100):
                run = api.run(agent)
                events = seen[run] = []
                for event in follow(api, run):
                    events.append(event)

    with ThreadPoolExecutor(4) as pool:
        for _ in range(int(os.environ.get("HELIX_KILL_ROUNDS", "12"))):
            started = len(seen)
            workers = [pool.submit(work, helix.api) for _ in range(4)]
            eventually(lambda started=started: len(seen) > started)
            time.sleep(chance.uniform(0, 0.08))
            helix.kill()
            for worker in workers:
                worker.result()
            helix.start()

    runs = [run["id"] for run in every_run(helix.api)]
    assert set(seen) <= set(runs)
    delivered = []
    for run in runs:
        events = list(follow(helix.api, run))
        assert events[: len(seen.get(run, []))] == seen.get(run, [])
        assert [each["key"] for each in payloads(events, "memory.written")] == [str(n) for n in range(TICKS)]
        assert [each["state"] for each in payloads(events, "run.ended")] == ["complete"]
        if len(payloads(events, "hold.queued")) == 1:
            delivered.append(run)
    sent = Counter(each.subject for each in mail.deliveries)
    assert (max(sent.values()), set(delivered) <= set(sent)) == (1, True)


def test_a_full_disk_stops_acknowledgements_and_loses_none_and_the_server_recovers_by_itself(helix):
    provider = helix.script(tool("sleep", duration_seconds=500), "Awake.")
    api = helix.start()
    agent = api.agent(provider)
    run = api.run(agent)
    api.until(run, "run.waiting")
    resource.prlimit(helix.process.pid, resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))
    kept = []
    with pytest.raises(RpcError, match="outcome_unknown: cannot write the journal"):
        for key in map(str, range(100)):
            kept.append(
                api.rpc("memory.write", tree_root_id=agent, namespace="n", key=key, value="v" * 50_000)["key"]
            )
    assert api.refusal("run.continue", run_id=run).message.startswith("cannot write the journal")
    assert api.http.get("/healthz").status_code == 503
    assert api.rpc("run.get", run_id=run)["state"] == "sleeping"

    def is_healthy():
        with contextlib.suppress(httpx.TransportError):
            return api.http.get("/healthz").status_code == 200

    resource.prlimit(helix.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(is_healthy)
    assert (
        kept
        == [each["key"] for each in api.rpc("memory.read", tree_root_id=agent, namespace="n")["items"]][::-1]
    )
    api.rpc("run.continue", run_id=run)
    assert api.finish(run)["state"] == "complete"


def test_a_stalled_subscriber_holds_up_nobody_and_then_misses_nothing(helix):
    run = helix.play(
        tool("sleep", duration_seconds=500), *(note(n, "v" * 50_000) for n in range(150)), "Done."
    )
    api = helix.api
    api.until(run, "run.waiting")
    with contextlib.closing(api.stream(run)) as stalled:
        first = next(stalled)
        api.rpc("run.continue", run_id=run)
        events = api.events(run)
        assert [first, *stalled] == events


def test_subscribers_that_never_read_cost_a_window_each(helix):
    run = helix.play(*(note(n, "v" * 50_000) for n in range(150)), "Done.")
    api = helix.api
    stream_bytes = len(str(api.events(run)))

    def resident():
        return int(Path(f"/proc/{helix.process.pid}/statm").read_text().split()[1]) * resource.getpagesize()

    before = resident()
    request = (
        f"GET /aep/v1/runs/{run}/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.token}\r\n\r\n"
    )
    with contextlib.ExitStack() as stack:
        for _ in range(30):
            reader = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(api.url).port)))
            reader.sendall(request.encode())
            assert reader.recv(12) == b"HTTP/1.1 200"
        api.events(run)
        assert resident() - before < 30 * stream_bytes / 4


def test_a_stop_waits_for_a_mail_in_flight_and_admits_no_second_server_meanwhile(helix, mail):
    arrived, release = threading.Event(), threading.Event()
    accept = mail.handle_DATA

    async def slowly(*session):
        arrived.set()
        release.wait(60)
        return await accept(*session)

    mail.handle_DATA = slowly
    run = helix.play(
        tool("send_email", to="pat@example.com", subject="s", body="b"), "Done.", tools=["send_email"]
    )
    helix.api.rpc("hold.decide", hold_id=helix.api.until(run, "hold.queued")["hold_id"], decision="approve")
    assert arrived.wait(60)
    first = helix.process
    first.send_signal(signal.SIGTERM)
    eventually(lambda: helix.server_file() is None)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(helix.start)
        eventually(lambda: helix.process is not first)
        release.set()
        assert first.wait() == 0
        events = second.result().events(run)
    assert (len(payloads(events, "hold.queued")), events[-1]["payload"]["state"], len(mail.deliveries)) == (
        1,
        "complete",
        1,
    )


def test_a_held_run_whose_tool_has_gone_says_so_and_goes_on(helix, mail):
    run = helix.play(
        tool("send_email", to="pat@example.com", subject="s", body="b"), "Done.", tools=["send_email"]
    )
    hold = helix.api.until(run, "hold.queued")["hold_id"]
    helix.config.write_text(helix.config.read_text().replace(mail.toml(), ""))
    api = helix.restart()
    api.rpc("hold.decide", hold_id=hold, decision="approve")
    assert "no longer available" in api.until(run, "tool.returned")["result_summary"]["preview"]
    assert api.finish(run)["state"] == "complete"


def test_runs_outlast_a_start_that_cannot_write(helix):
    provider = helix.script(note(1) | {"delay_ms": 2000}, "Done.")
    api = helix.start()
    agent = api.agent(provider)
    runs = [api.run(agent) for _ in range(50)]
    helix.kill()
    failed = helix.cli(
        "serve",
        "--listen",
        "127.0.0.1:0",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (failed.returncode, "journal" in failed.stderr) == (1, True)
    api = helix.start()
    assert {api.finish(run)["state"] for run in runs} == {"complete"}


def test_storage_grows_with_new_content_only(helix, api):
    def streamed_bytes(ticks):
        lines = [
            tool("sleep", duration_seconds=0) if n % 50 == 49 else note(n, "v" * 2000) for n in range(ticks)
        ]
        agent = api.agent(helix.script(*lines, "Done.", extra="context_tokens = 30000"))
        events = api.events(api.run(agent))
        assert events[-1]["payload"]["state"] == "complete" and payloads(events, "context.compacted")
        return len(str(events))

    assert streamed_bytes(300) < 4 * streamed_bytes(100)
