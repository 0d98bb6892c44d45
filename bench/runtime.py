"""What the benchmarks need of any runtime: its processes, their memory, and load over HTTP."""

import abc
import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

BUILD = Path(__file__).resolve().parents[1] / "build"
TICKS = 20
LONGEST_WAIT_SECONDS = 120

T = TypeVar("T")

# A benchmark that is told to end stops its servers, as it does on Ctrl-C.
signal.signal(signal.SIGTERM, signal.default_int_handler)


def shown(figure: float) -> str:
    return f"{figure:,.0f}" if abs(figure) >= 20 else f"{figure:.1f}" if abs(figure) >= 2 else f"{figure:.2f}"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def once_up(call: Callable[[], T]) -> T:
    """Repeats a call to a server that is starting until it is accepted."""
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while True:
        try:
            return call()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def connect(port: int) -> contextlib.closing[http.client.HTTPConnection]:
    client = http.client.HTTPConnection("127.0.0.1", port, LONGEST_WAIT_SECONDS)
    client.connect()
    return contextlib.closing(client)


def post(port: int, path: str, body: object = None, headers: Mapping[str, str] | None = None) -> Any:
    with connect(port) as client:
        if body is None:
            client.request("POST", path)
        else:
            client.request(
                "POST", path, json.dumps(body), {"Content-Type": "application/json", **(headers or {})}
            )
        response = client.getresponse()
        text = response.read()
    if response.status >= 300:
        raise ConnectionError(f"{path}: {response.status} {text.decode()}")
    return json.loads(text or "null")


def request_text(line: str, headers: Mapping[str, str] | None = None, body: str = "") -> str:
    fields = {"Host": "127.0.0.1", "Content-Length": len(body), **(headers or {})}
    return (
        f"{line} HTTP/1.1\r\n"
        + "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        + f"\r\n{body}"
    )


@dataclass(frozen=True)
class Job:
    """One run, as bench/protocol_load.cpp makes and checks it."""

    start: str
    follow: str | None = None
    marks: Mapping[str, int] | None = None


@dataclass(frozen=True)
class Load:
    runs: int
    seconds: float
    p50: float
    p99: float


@dataclass(frozen=True)
class Approval:
    """Seconds from an approval until the next step begins, and until its result is on disk."""

    to_step: float
    to_result: float


class Runtime(abc.ABC):
    """A runtime with a new store. Leaving a `with` block stops it, and removes the store."""

    name: str

    def __init__(self) -> None:
        # Not /tmp, which is often in memory, where a sync costs nothing.
        self.folder = Path(tempfile.mkdtemp(prefix="helix-bench-", dir="/var/tmp"))
        self.port = free_port()
        self.processes: list[subprocess.Popen[str]] = []

    @abc.abstractmethod
    def start(self) -> None:
        """Returns once a run has been accepted."""

    @abc.abstractmethod
    def ticking(self) -> Job:
        """A run of TICKS ticks, to its end."""

    @abc.abstractmethod
    def holding(self, name: str) -> Job:
        """The start of a run that waits for approval, which `name` and its number identify."""

    @abc.abstractmethod
    def approvals(self, name: str, count: int) -> Iterator[Approval]:
        """Approves runs of `holding`, one at a time."""

    def spawn(self, *command: object, **options: Any) -> None:
        with (self.folder / "log").open("a") as log:
            usual: dict[str, Any] = {
                "stdin": subprocess.DEVNULL,
                "stdout": log,
                "stderr": log,
                "cwd": self.folder,
            }
            self.processes.append(subprocess.Popen(list(map(str, command)), text=True, **(usual | options)))

    def stop(self) -> None:
        while self.processes:
            with self.processes.pop() as process:
                process.send_signal(signal.SIGINT)
                try:
                    process.wait(LONGEST_WAIT_SECONDS)
                finally:
                    process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self.stop()
        if failure:
            print((self.folder / "log").read_text()[-4000:], file=sys.stderr)
        shutil.rmtree(self.folder)

    def pids(self) -> Sequence[int]:
        pids = [process.pid for process in self.processes]
        for pid in pids:
            with contextlib.suppress(OSError):
                pids += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return pids

    def _proc_files(self, name: str) -> Iterator[str]:
        for pid in self.pids():
            with contextlib.suppress(OSError):
                yield Path(f"/proc/{pid}/{name}").read_text()

    def memory_mib(self) -> float:
        """The proportional set size of all its processes."""
        return sum(int(text.split("Pss:")[1].split()[0]) for text in self._proc_files("smaps_rollup")) / 1024

    def cpu_seconds(self) -> float:
        times = (text.rpartition(")")[2].split()[11:15] for text in self._proc_files("stat"))
        return sum(int(each) for row in times for each in row) / os.sysconf("SC_CLK_TCK")

    def load(self, job: Job, clients: int, seconds: float = 3600, runs: int = 10**9) -> Load:
        plan = {"port": self.port, "clients": clients, "seconds": seconds, "runs": runs, **vars(job)}
        return Load(
            **json.loads(
                subprocess.check_output([BUILD / "bench_protocol_load"], input=json.dumps(plan), text=True)
            )
        )

    def settle(self) -> None:
        """Waits until the work that was accepted has been done."""
        for _ in range(LONGEST_WAIT_SECONDS):
            before = self.cpu_seconds()
            time.sleep(1.5)
            if self.cpu_seconds() - before < 0.15:
                return
