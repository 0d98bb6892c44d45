"""Connections, answers and long reads have bounds and fair shares, and the server recovers by itself."""

import base64
import contextlib
import json
import os
import resource
import select
import socket
import threading
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest
from harness import Api, eventually, payloads, tool
from mocks.model import MockModel

# It leaves 88 connections, of which one key may have 70, and 61 as streams; and 24 outgoing calls.
FEW_FILES = ("prlimit", "--nofile=256:256")
MIB = 1 << 20


class Connection:
    """A client that sends when it is told to, and reads only when it is told to."""

    def __init__(self, api):
        self.api, self.socket = api, socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        self.socket.settimeout(120)
        self.socket.connect(("127.0.0.1", urlsplit(api.url).port))

    def send(self, verb, path, body=b"", length=None):
        head = f"{verb} {path} HTTP/1.1\r\nHost: helix\r\nAuthorization: Bearer {self.api.token}\r\n"
        self.socket.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
        return self

    def post(self, calls):
        return self.send("POST", "/aep/v1/rpc", json.dumps(calls).encode())

    def subscribe(self, run):
        return self.send("GET", f"/aep/v1/runs/{run}/events").response()

    def response(self):
        self.answer = HTTPResponse(self.socket)
        self.answer.begin()
        return self.answer

    def is_answered(self):
        return bool(select.select([self.socket], [], [], 0)[0])

    def close(self):
        with contextlib.suppress(AttributeError):
            self.answer.close()
        self.socket.close()


@pytest.fixture
def connect():
    """Opens connections. `connect.close()` closes them all."""
    opened = []

    def open_one(api):
        opened.append(Connection(api))
        return opened[-1]

    open_one.close = lambda: [each.close() for each in opened]
    yield open_one
    open_one.close()


def batch(count, method, **params):
    return [{"jsonrpc": "2.0", "id": n, "method": method, "params": params} for n in range(count)]


def sleeper(helix, **params):
    api = helix.api
    run = api.run(api.agent(helix.script(tool("sleep", duration_seconds=500), "Done.")), **params)
    api.until(run, "run.waiting")
    return run


def large_runs(helix, count, goal_bytes):
    api = helix.start()
    agent = api.agent(helix.script("Done.", extra="context_tokens = 1000000"))
    runs = [api.run(agent, "x" * goal_bytes) for _ in range(count)]
    eventually(lambda: not api.rpc("run.list", state="running", limit=1)["runs"])
    return api, runs


def test_a_key_gets_its_share_of_streams_and_has_it_back_when_it_closes_them(helix, connect):
    api = helix.start(FEW_FILES)
    run, greedy, other = sleeper(helix), helix.key("greedy"), helix.key("other")
    answers = [connect(greedy).subscribe(run) for _ in range(300)]
    assert [each.status for each in answers] == [200] * 61 + [429] * 239
    assert 'the key "greedy" has 61 streams open' in json.loads(answers[-1].read())["message"]

    offspring = Api(api.url, greedy.rpc("key.create", name="offspring")["token"])
    assert connect(offspring).subscribe(run).status == 429
    assert connect(other).subscribe(run).status == 200
    assert greedy.rpc("run.get", run_id=run)["state"] == "sleeping"
    assert api.finish(helix.play("Done."))["state"] == "complete"

    connect.close()
    eventually(lambda: connect(greedy).subscribe(run).status == 200)
    assert [connect(greedy).subscribe(run).status for _ in range(40)] == [200] * 40


def test_connections_that_say_nothing_give_way_to_one_that_has_a_request(helix, connect):
    api = helix.start(FEW_FILES)
    run = sleeper(helix)
    stream = connect(api).subscribe(run)
    for _ in range(150):
        connect(api)
    resumed = connect(api).post(batch(1, "run.continue", run_id=run)).response()
    assert json.loads(resumed.read())[0]["result"]["ok"]
    assert b"event: run.ended" in stream.read()
    assert len(os.listdir(f"/proc/{helix.process.pid}/fd")) < 140


def test_the_server_accepts_again_after_it_has_had_no_descriptor_at_all(helix, connect):
    api = helix.start()
    limits = resource.prlimit(helix.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(helix.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    waiting = connect(api).send("GET", "/healthz")
    for _ in range(3):
        assert api.http.get("/healthz").status_code == 200  # over a connection that it already has
    assert not waiting.is_answered()
    resource.prlimit(helix.process.pid, resource.RLIMIT_NOFILE, limits)
    assert waiting.response().status == 200


def test_model_calls_past_a_keys_share_wait_and_those_of_another_key_do_not(helix):
    release = threading.Event()

    def script(request):
        if "slow" in request.messages[0].text:
            release.wait(120)
        return "Done."

    with MockModel(script) as model:
        helix.configure(model.toml())
        api = helix.start(FEW_FILES)
        agent, greedy = api.agent(), helix.key("greedy", "run.create")
        made = greedy.http.post("/aep/v1/rpc", json=batch(260, "run.create", agent_id=agent, goal="slow"))
        eventually(lambda: len(model.requests) == 19)
        assert api.finish(api.run(agent, "quick"))["state"] == "complete"
        assert len(model.requests) == 20
        release.set()
        eventually(lambda: not api.rpc("run.list", state="running", limit=1)["runs"], timeout=240)
        assert len(model.requests) == 261
    for each in made.json()[::20]:
        events = api.events(each["result"]["id"])
        assert not payloads(events, "model.failed") and events[-1]["payload"]["state"] == "complete"


def test_pages_and_batches_are_bounded_in_bytes(helix):
    api, runs = large_runs(helix, 11, 900_000)
    pages = [api.rpc("run.list", limit=200)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(api.rpc("run.list", limit=200, cursor=cursor))
    assert [len(page["runs"]) for page in pages] == [4, 4, 3]
    assert [run["id"] for page in pages for run in page["runs"]] == runs[::-1]

    response = api.http.post("/aep/v1/rpc", json=batch(200, "run.get", run_id=runs[0]))
    assert len(response.content) < 33 * MIB
    refused = [each["error"] for each in response.json() if "error" in each]
    assert len(refused) == 200 - 37
    assert all(each["code"] == -32003 and "limited to 32 MiB" in each["message"] for each in refused)


def test_a_call_of_a_full_batch_is_either_answered_or_not_made(helix):
    api, (run,) = large_runs(helix, 1, 900_000)
    agent = api.agent(helix.script("Done."))
    calls = batch(100, "run.get", run_id=run)
    calls[1::2] = batch(50, "run.create", agent_id=agent, goal="Go.")
    answers = api.http.post("/aep/v1/rpc", json=calls + calls).json()[1::2]
    made = {each["result"]["id"] for each in answers if "result" in each}
    assert 0 < len(made) < 100
    assert made == {each["id"] for each in api.rpc("run.list", agent_id=agent, limit=200)["runs"]}


def test_answers_that_a_key_leaves_unread_are_bounded_and_large_events_wait_for_room(helix, connect):
    api, (run,) = large_runs(helix, 1, 1_000_000)
    greedy = helix.key("greedy")
    stalled = [connect(greedy).post(batch(30, "run.get", run_id=run)) for _ in range(8)]
    sizes = [each.response().length for each in stalled]
    assert 200 * MIB < sum(sizes) < 208 * MIB
    assert 'the key "greedy" has its share' in greedy.refusal("run.get", run_id=run).message
    assert greedy.rpc("key.whoami")["name"] == "greedy"
    assert api.rpc("run.get", run_id=run)["id"] == run

    subscriber = connect(greedy)
    stream = subscriber.subscribe(run)
    expected = api.events(run)
    assert not subscriber.is_answered()
    for each in stalled:
        each.close()
    assert [json.loads(line[6:]) for line in stream.read().splitlines() if line[:6] == b"data: "] == expected
    eventually(
        lambda: "result" in greedy.http.post("/aep/v1/rpc", json=batch(1, "run.get", run_id=run)).json()[0]
    )


def test_unfinished_bodies_are_bounded_together(helix, connect):
    api = helix.start()
    part = b" " * (16 * MIB - 1)
    for _ in range(16):
        connect(api).send("POST", "/aep/v1/rpc", part, length=16 * MIB)
    large = json.dumps(batch(1, "key.whoami")).encode() + b" " * (4 * MIB)

    def post_large():
        return api.http.post("/aep/v1/rpc", content=large)

    # One of the sixteen may itself have been refused, if the call overtook its last bytes.
    for _ in range(16):
        if (refused := post_large()).status_code != 200:
            break
        connect(api).send("POST", "/aep/v1/rpc", part[: 4 * MIB], length=16 * MIB)
    assert refused.status_code == 429 and "256 MiB of other requests" in refused.json()["message"]
    assert api.rpc("key.whoami")["owner"]
    connect.close()
    eventually(lambda: post_large().status_code == 200)


def test_short_calls_and_another_keys_search_finish_before_a_keys_many_searches(helix, connect):
    api, runs = large_runs(helix, 16, 500_000)
    greedy, other = helix.key("greedy"), helix.key("other")
    searches = [connect(greedy).post(batch(1000, "run.list", query="absent")) for _ in range(2)]
    assert api.http.get("/healthz").status_code == 200
    for caller in (greedy, other):
        assert caller.rpc("run.get", run_id=runs[0])["id"] == runs[0]
    assert other.rpc("run.list", query=runs[0])["runs"][0]["id"] == runs[0]
    assert other.finish(helix.play("Done."))["state"] == "complete"
    assert not any(each.is_answered() for each in searches)


def test_a_large_subject_is_refused_whole_and_exported_in_pages(helix):
    api = helix.start()
    tree = api.agent(helix.script("Done."))
    for n in range(34):
        api.rpc(
            "memory.write",
            tree_root_id=tree,
            namespace="n",
            key=f"k{n}",
            value="v" * 10**6,
            subject_id="sub_ada",
        )
    text = "".join(f"{n:09}\n" for n in range(500_000))
    provider = helix.script(
        tool("save_artifact", name="big.txt", content=text), "Done.", extra="context_tokens = 100000000"
    )
    run = api.run(api.agent(provider, tools=["helix.save_artifact"]), subject_ids=["sub_ada"])
    events = api.events(run)
    for method in ("subject.read", "subject.export"):
        assert "more than 32 MiB of records" in api.refusal(method, subject_id="sub_ada").message

    pages = [api.rpc("subject.export", subject_id="sub_ada", paged=True)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(api.rpc("subject.export", subject_id="sub_ada", cursor=cursor))
    assert pages[0]["counts"] == {"agents": 0, "runs": 1, "artifacts": 1, "memory": 34, "messages": 0}
    assert [each["key"] for page in pages for each in page["memory_records"]] == [f"k{n}" for n in range(34)]
    assert [event for page in pages for each in page["runs"] for event in each["events"]] == events
    parts = [each for page in pages for each in page["artifacts"]]
    assert len(parts) > 1
    assert b"".join(base64.b64decode(each["bytes_base64"]) for each in parts) == text.encode()

    for subject in ("sub_ada", "sub_bob"):
        api.http.post("/api/me/subjects", json={"aepId": subject})
    stolen = api.rpc("subject.export", subject_id="sub_bob", cursor=f"1:{run}:1")
    assert stolen["runs"] == []
    assert api.refusal("subject.export", subject_id="sub_ada", cursor="nonsense").code == -32602
    (first,) = api.rpc("subject.list", limit=1)
    (second,) = api.rpc("subject.list", limit=5, after=first["id"])
    assert {first["id"], second["id"]} == {"sub_ada", "sub_bob"}
