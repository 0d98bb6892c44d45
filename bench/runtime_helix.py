"""Helix, reached only through its HTTP interface and its command line."""

import contextlib
import ctypes
import io
import json
import os
import select
import socket
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from runtime import BUILD, LONGEST_WAIT_SECONDS, TICKS, Approval, Job, Runtime, once_up, post, request_text

BINARY = Path(os.environ.get("HELIX_BINARY", BUILD / "helix"))
RPC_PATH = "/aep/v1/rpc"
#: `model.called`, `model.reasoned`, `tool.called`, `memory.written` and `tool.returned`.
EVENTS_PER_TICK = 5
#: The start, the preflight, the cycle's two, the closing reply's two, and the end.
EVENTS_PER_RUN = TICKS * EVENTS_PER_TICK + 7
LAST_REPLY = {"text": "Done."}

Reply = dict[str, Any]


def calling(name: str, /, **arguments: object) -> Reply:
    return {"text": "r" * 300, "tool_calls": [{"name": name, "arguments": arguments}]}


def writing(tick: int, namespace: str = "notes") -> Reply:
    return calling("learning_memory_write", namespace=namespace, key=f"note-{tick}", value="v" * 200)


def rpc_body(method: str, /, **params: object) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def read_until(connection: socket.socket, mark: bytes, seen: bytes = b"") -> bytes:
    """Returns the last that it read, with which a further call can go on."""
    while mark not in seen:
        piece = connection.recv(1 << 20)
        if not piece:
            raise ConnectionError(f"the server closed the connection before {mark!r}")
        seen = seen[-len(mark) :] + piece
    return seen


def watching_writes(folder: Path) -> io.FileIO:
    """Reading it waits for a write to a file of the folder, and gives a report that names the file."""
    libc, in_modify = ctypes.CDLL(None), 2
    reports = io.FileIO(libc.inotify_init1(os.O_CLOEXEC))
    if libc.inotify_add_watch(reports.fileno(), bytes(folder), in_modify) < 0:
        raise OSError(f"cannot watch {folder}")
    return reports


class Helix(Runtime):
    name = "Helix"

    def __init__(self) -> None:
        super().__init__()
        self.headers: dict[str, str] = {}
        self.configure('[[policy]]\nagent = "held*"\ntool = "helix.learning_memory_write"\naction = "hold"')
        self.add_agent("ticking", [*map(writing, range(TICKS)), LAST_REPLY])
        self.add_agent("held", [writing(0), LAST_REPLY])

    def configure(self, table: str) -> None:
        with (self.folder / "helix.toml").open("a") as file:
            file.write(table + "\n")

    def add_agent(self, name: str, replies: Iterable[Reply], more: str = "") -> None:
        """Configures `agt_NAME`, which follows a script. `more` is added to its table."""
        (self.folder / f"{name}.jsonl").write_text("".join(json.dumps(reply) + "\n" for reply in replies))
        self.configure(f'[providers.{name}]\nkind = "script"\nfile = "{name}.jsonl"')
        self.configure(f'[agents.{name}]\nprovider = "{name}"\nprompt = "Keep notes."\n{more}')

    def command(self, *words: object) -> list[str]:
        places = ("--config", self.folder / "helix.toml", "--data", self.folder / "data")
        return [str(word) for word in (BINARY, *words, *places)]

    def start(self) -> None:
        self.spawn(*self.command("serve", "--listen", f"127.0.0.1:{self.port}"), env={})
        if not self.headers:
            token = once_up(lambda: json.loads((self.folder / "data/server.json").read_text())["token"])
            self.headers["Authorization"] = f"Bearer {token}"
        once_up(lambda: self.create_run("held"))

    def rpc(self, method: str, /, **params: object) -> Any:
        answer = post(self.port, RPC_PATH, rpc_body(method, **params), self.headers)
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']['message']}")
        return answer["result"]

    def initialize(self) -> None:
        """Opens the session that memory and subject calls need."""
        capabilities = {"self.learning_memory": True, "compliance.gdpr": True, "streaming.sse": True}
        session = self.rpc(
            "initialize",
            client_info={"name": "bench", "version": "1"},
            requested_versions=["aep-2026-04-24"],
            requested_capabilities=capabilities,
        )
        self.headers["X-AEP-Session-Id"] = session["session_id"]

    def create_run(self, agent: str, **params: object) -> str:
        return str(self.rpc("run.create", agent_id=f"agt_{agent}", goal="Keep notes.", **params)["id"])

    def rpc_text(self, method: str, /, **params: object) -> str:
        return request_text(f"POST {RPC_PATH}", self.headers, json.dumps(rpc_body(method, **params)))

    def events_text(self, run_id: str, since: str = "") -> str:
        return request_text(f"GET /aep/v1/runs/{run_id}/events" + (since and f"?since={since}"), self.headers)

    def send(self, request: str) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port), LONGEST_WAIT_SECONDS)
        connection.sendall(request.encode())
        return connection

    def starting(self, agent: str) -> Job:
        return Job(
            self.rpc_text("run.create", agent_id=f"agt_{agent}", goal="Keep notes."), marks={'"id":"run_': 1}
        )

    def ticking(self, agent: str = "ticking") -> Job:
        marks = {
            "event: memory.written\n": TICKS,
            "event: tool.returned\n": TICKS,
            '"final_state":"completed"': 1,
        }
        return Job(self.starting(agent).start, self.events_text("<>"), marks)

    def holding(self, name: str) -> Job:
        return self.starting("held")

    def follow_from_now(self, run_id: str) -> socket.socket:
        events = self.send(self.events_text(run_id, self.rpc("run.get", run_id=run_id)["last_event_id"]))
        read_until(events, b"\r\n\r\n")
        return events

    def approvals(self, name: str, count: int) -> Iterator[Approval]:
        """The approved tool is built in, and cannot tell the time. It has run once its commit is written."""
        holds = self.rpc("hold.list", state="pending", limit=count)["holds"]
        with contextlib.ExitStack() as opened:
            streams = [opened.enter_context(self.follow_from_now(hold["run_id"])) for hold in holds]
            calls = opened.enter_context(self.send(""))
            writes = opened.enter_context(watching_writes(self.folder / "data/journal"))
            for hold, events in zip(holds, streams, strict=True):
                approval = self.rpc_text("hold.decide", hold_id=hold["id"], decision="approve").encode()
                while select.select([writes], [], [], 0)[0]:
                    writes.read(4096)
                sent = time.monotonic()
                calls.sendall(approval)
                while b".log" not in writes.read(4096):
                    pass
                written = time.monotonic()
                rest = read_until(events, b"event: tool.returned")
                yield Approval(written - sent, time.monotonic() - sent)
                read_until(calls, b'"ok":true')
                # So that the next write is the next approval's.
                read_until(events, b"event: run.ended", rest)
