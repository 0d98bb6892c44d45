"""Clients that keep a server or a cluster busy, note all that they are told, and hold a store to it."""

import asyncio
import contextlib
import itertools
import json
import random
import subprocess
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

import httpx
from harness import Api, RpcError, payloads, tool
from missions import command
from mocks.mail import MailSink

AUTHOR = {
    f"GIT_{who}_{what}": "t@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}
#: What each kind of run saves. A large one's commits are too large for etcd, and go from replica to replica.
CONTENTS = {
    kind: random.Random(1).randbytes(size).hex()
    for kind, size in {"quick": 50, "full": 16_000, "large": 400_000}.items()
}
NOTES = ["0", "1", "2"]
LONGEST_RUN_SECONDS = 120
LONGEST_SILENCE_SECONDS = 30


def note(key):
    return tool("learning_memory_write", namespace="n", key=key, value=1) | {"delay_ms": 40}


def save(kind):
    return tool("save_artifact", name="kept.txt", mimeType="text/plain", content=CONTENTS[kind])


SEND = tool("send_email", to="pat@example.com", subject="To be named", body="b")
SCRIPTS = {
    "quick": [save("quick"), "Done."],
    "large": [save("large"), "Done."],
    "full": [note("0"), save("full"), SEND, note("1"), tool("sleep", duration_seconds=1), note("2"), "Done."],
}


class SlowSink(MailSink):
    """Answers a while after a mail has arrived, so that faults fall between the two."""

    async def handle_DATA(self, *session):
        answer = await super().handle_DATA(*session)
        await asyncio.sleep(0.4)
        return answer


@dataclass
class Testimony:
    """What the clients were told."""

    runs: dict = field(default_factory=dict)  # each acknowledged run's id, by its goal
    events: dict = field(default_factory=dict)  # each streamed event, by its id
    decided: set = field(default_factory=set)  # the holds whose decision was acknowledged
    written: set = field(default_factory=set)  # the memory keys whose write was
    wrongs: list = field(default_factory=list)  # what was wrong on its face
    full_disks: list = field(default_factory=list)  # from when to when a node's disk was full

    def met_a_full_disk(self, run):
        began, ended = (datetime.fromisoformat(run[name]) for name in ("started_at", "ended_at"))
        return any(began <= until and since <= ended for since, until in self.full_disks)


@dataclass
class Store:
    """All that one server has."""

    runs: list
    events: dict
    artifacts: dict
    written: set


def every(api, method, **params):
    page = {"cursor": None}
    while (page := api.rpc(method, limit=200, cursor=page["cursor"], **params))["cursor"]:
        yield from page["items"]
    yield from page["items"]


def position(event_id):
    return int(event_id.rpartition("_")[2])


class Client:
    """Takes each request to a random node, and repeats it elsewhere for as long as no leader answers."""

    def __init__(self, load, seed):
        self.load, self.chance = load, random.Random(seed)
        self.apis = [Api(url, load.owner.token) for url in load.urls]
        for api in self.apis:
            api.http.headers.update(load.owner.http.headers)

    def tries(self, what):
        deadline = time.monotonic() + LONGEST_RUN_SECONDS
        while time.monotonic() < deadline:
            api = self.chance.choice(self.apis)
            # A patient client is still there when a frozen node wakes, and hears what it then says.
            api.http.timeout = self.chance.choice([1.5, 1.5, 1.5, 8])
            yield api
            time.sleep(0.05)
        raise AssertionError(f"gave up on {what}")

    def rpc(self, method, /, **params):
        for api in self.tries(method):
            try:
                return api.rpc(method, **params)
            except httpx.TransportError:
                pass
            except RpcError as error:
                if not error.message.startswith(("no_quorum: ", "outcome_unknown: ")):
                    error.add_note(f"{method} {params} at {api.url}")
                    raise

    def follow(self, run, since=None):
        """The run's events to its end, each once, however often the stream breaks."""
        for api in self.tries(f"{run} after {since}"):
            path, query = f"/aep/v1/runs/{run}/events", {"since": since} if since else {}
            with contextlib.suppress(httpx.TransportError), api.http.stream("GET", path, params=query) as got:
                assert got.status_code in (200, 503), f"{api.url}{path} {query}: {got.read()}"
                for event in (json.loads(line[6:]) for line in got.iter_lines() if line.startswith("data: ")):
                    self.load.saw(event, since)
                    since = event["event_id"]
                    yield event
                    if event["type"] == "run.ended":
                        return

    def review(self, run, hold):
        # Each mail is named for its run. One whose fate is unknown may yet arrive, and is never sent again.
        decision = {"decision": "approve", "args": hold["args"] | {"subject": run}}
        if hold["reason"] == "outcome_unknown":
            decision = {"decision": "mark_done"}
        try:
            self.rpc("hold.decide", hold_id=hold["hold_id"], **decision)
        except RpcError as error:
            # An earlier try, whose answer was lost, has decided it.
            if error.code != -32011:
                raise
        self.load.told.decided.add(hold["hold_id"])

    def play(self, kind, **params):
        """Starts a run, and sees it to its end."""
        goal = f"{kind} {next(self.load.numbers)}"
        agent = self.load.agents[kind]
        run = self.rpc("run.create", agent_id=agent, goal=goal, idempotency_key=goal, **params)["id"]
        self.load.told.runs[goal] = run
        for event in self.follow(run):
            if event["type"] == "hold.queued":
                self.review(run, event["payload"])

    def write(self):
        key = str(next(self.load.numbers))
        self.rpc("memory.write", tree_root_id=self.load.agents["quick"], namespace="acked", key=key, value=1)
        self.load.told.written.add(key)

    def insist(self, node):
        """Whatever happens, a node must sooner or later answer a call, refuse it or hang up."""
        api = self.apis[node]
        api.http.timeout = LONGEST_SILENCE_SECONDS
        try:
            api.rpc("agent.get", agent_id=self.load.agents["quick"])
        except httpx.ReadTimeout:
            raise AssertionError(f"{api.url} never answered a call") from None
        except (httpx.TransportError, RpcError):
            pass

    def reread(self):
        """Follows a run again from an event that somebody has just seen."""
        event = self.load.latest
        if event and event["type"] != "run.ended":
            list(self.follow(event["run_id"], event["event_id"]))


class Load:
    """`servers` is a `Helix` or a `Cluster` that has not started. With `missions`, a repository is made."""

    def __init__(self, servers, mail, seed, missions=False):
        self.told, self.latest, self.numbers, self.seed = Testimony(), None, itertools.count(), seed
        self.stopping, self.threads = threading.Event(), []
        self.providers = {
            kind: servers.script(*lines, extra="context_tokens = 2000000") for kind, lines in SCRIPTS.items()
        }
        servers.configure(mail.toml())
        self.repo = missions and servers.folder / "repo"
        if missions:
            servers.configure(command("mend", "sleep 0.5; echo mended > state"))
            script = "git init -qb main; echo broken > state; git add .; git commit -qm Start"
            self.repo.mkdir()
            subprocess.run(["sh", "-ec", script], cwd=self.repo, env=AUTHOR, check=True)

    def start(self, owner, urls):
        self.owner, self.urls = owner, urls
        tools = ["send_email", "save_artifact"]
        self.agents = {kind: owner.agent(name, tools=tools) for kind, name in self.providers.items()}
        self.agents["mission"] = "agt_mission"
        for _ in range(3):
            self.repeat(lambda client: client.play("full"), 0.05)
        self.repeat(lambda client: client.play("large"), 2)
        self.repeat(Client.write, 0.05)
        self.repeat(Client.reread, 0.2)
        for node in range(len(urls)):
            self.repeat(lambda client, node=node: client.insist(node), 0.2)
        if self.repo:
            inputs = {"repo": str(self.repo), "test": "sleep 0.2; grep -q mended state"}
            self.repeat(lambda client: client.play("mission", inputs=inputs), 0.5)

    def once(self, work):
        """Has a new client do some work, and gives its thread."""
        client = Client(self, f"{self.seed} {len(self.threads)}")

        def guarded():
            try:
                work(client)
            except Exception as error:
                self.told.wrongs.append(" ".join([repr(error), *getattr(error, "__notes__", ())]))

        self.threads.append(threading.Thread(target=guarded, daemon=True))
        self.threads[-1].start()
        return self.threads[-1]

    def repeat(self, work, pause):
        def loop(client):
            work(client)
            while not self.stopping.wait(pause):
                work(client)

        self.once(loop)

    def saw(self, event, after):
        self.latest, name = event, event["event_id"]
        if position(name) != (position(after) if after else 0) + 1:
            self.told.wrongs.append(f"{name} was streamed after {after}")
        if self.told.events.setdefault(name, event) != event:
            self.told.wrongs.append(f"two histories: {name} was streamed in two forms")

    def finish(self):
        """Returns once every run has ended, or its client has given up."""
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def read_store(self, api):
        runs = list(every(api, "run.list"))
        ended = [run["id"] for run in runs if run["result"]]
        saved = [each["id"] for each in every(api, "artifact.list")]
        written = every(api, "memory.read", tree_root_id=self.agents["quick"], namespace="acked")
        return Store(
            runs,
            {run: api.events(run) for run in ended},
            {each: api.http.get(f"/aep/v1/artifacts/{each}/bytes").text for each in saved},
            {each["key"] for each in written},
        )


def violations(told, store, subjects):
    """A line for each broken promise. `subjects` are those of the mails that arrived."""
    yield from told.wrongs
    stored = {event["event_id"]: event for events in store.events.values() for event in events}
    for name, event in told.events.items():
        if stored.get(name) != event:
            yield f"the streamed {name} is {'changed' if name in stored else 'lost'}"
    made = defaultdict(list)
    for run in store.runs:
        made[run["goal"]].append(run["id"])
    yield from (
        f"the run {run} is stored as {made[goal]}" for goal, run in told.runs.items() if made[goal] != [run]
    )
    decided = Counter(each["hold_id"] for each in payloads(stored.values(), "hold.decided"))
    yield from (f"{hold} was decided {decided[hold]} times" for hold in told.decided if decided[hold] != 1)
    yield from (f"the write of {key} is lost" for key in told.written - store.written)
    sent = Counter(subjects)
    yield from (f"the mail of {run} was sent {count} times" for run, count in sent.items() if count > 1)
    yield from (f"the mail of {run} is in no history" for run in sent.keys() - store.events.keys())
    for run in store.runs:
        yield from (f"{run['id']} {wrong}" for wrong in wrongs_of(run, told, store, sent[run["id"]]))


def has_failed(run):
    return (run["result"] or {}).get("verdict") == "failed"


def wrongs_of(run, told, store, mails):
    events, kind = store.events.get(run["id"], []), run["goal"].split()[0]
    endings = [each["state"] for each in payloads(events, "run.ended")]
    # A mission cannot go on without its home's disk.
    if kind == "mission" and len(endings) == 1 and has_failed(run) and told.met_a_full_disk(run):
        return
    if endings != ["complete"]:
        yield f"has the endings {endings}: {run['result']}"
        return
    if [position(event["event_id"]) for event in events] != list(range(1, len(events) + 1)):
        yield "has a gap or a repeat"
    saved = [store.artifacts.get(each["artifact_id"]) for each in payloads(events, "artifact.created")]
    if len(saved) != 1 or not saved[0] or (kind != "mission" and saved != [CONTENTS[kind]]):
        yield "has not its one artifact"
    if kind == "mission":
        if (run["result"]["verdict"], len(payloads(events, "checkpoint.accepted"))) != ("verified", 1):
            yield f"has not one verified checkpoint: {run['result']}"
    elif kind == "full":
        if [each["key"] for each in payloads(events, "memory.written")] != NOTES:
            yield "skipped or repeated a step"
        # After a restore even a first hold is of unknown outcome, and is marked done.
        decisions = [each["decision"] for each in payloads(events, "hold.decided")]
        if "mark_done" not in decisions and not mails:
            yield "says that it sent a mail, which never arrived"
