"""Restate, DBOS and LangGraph as bench/run installs them: on loopback, with every step synced."""

import os
import pwd
import shutil
import subprocess
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runtime import TICKS, Approval, Job, Runtime, connect, free_port, once_up, post, request_text

QUIET = {
    "DO_NOT_TRACK": "1",
    "SCARF_ANALYTICS": "false",
    "LANGSMITH_TRACING": "false",
    "NODE_ENV": "production",
    "RESTATE_LOGGING": "ERROR",
}


class Peer(Runtime):
    """A runtime whose steps are in bench/peers/NAME.mjs."""

    run_path = "/run"
    hold_path = "/hold/{}"
    approve_path = "/approve/{}"

    def __init__(self) -> None:
        super().__init__()
        self.installed = Path(os.environ["HELIX_PEERS"])

    def spawn_app(self, *settings: object) -> None:
        app = self.installed / f"{self.name.lower()}.mjs"
        self.spawn(self.installed / "env/bin/node", app, *settings, env=QUIET, stdout=subprocess.PIPE)

    def first_run(self) -> None:
        once_up(lambda: post(self.port, self.hold_path.format(uuid.uuid4())))

    def ticking(self) -> Job:
        return Job(request_text(f"POST {self.run_path}"), marks={'"tick"': TICKS})

    def holding(self, name: str) -> Job:
        return Job(request_text("POST " + self.hold_path.format(f"{name}-<>")))

    def approvals(self, name: str, count: int) -> Iterator[Approval]:
        output = self.processes[-1].stdout
        assert output is not None
        with connect(self.port) as client:
            for number in range(count):
                sent = time.monotonic_ns()
                client.request("POST", self.approve_path.format(f"{name}-{number}"))
                client.getresponse().read()
                stepped = next(line for line in output if line.startswith("stepped "))
                yield Approval(*((int(clock) - sent) / 1e9 for clock in stepped.split()[1:]))


class Restate(Peer):
    name = "Restate"
    run_path = "/agent/run"
    hold_path = "/held/{}/run/send"
    approve_path = "/held/{}/approve"

    def __init__(self) -> None:
        super().__init__()
        self.admin_port, self.app_port = free_port(), free_port()
        self.configure("restate", self.port, self.admin_port, free_port())

    def configure(self, node: str, port: int, admin_port: int, node_port: int, more: str = "") -> None:
        (self.folder / f"{node}.toml").write_text(f"""
            bind-ip = "127.0.0.1"
            bind-port = {node_port}
            advertised-host = "127.0.0.1"
            listen-mode = "tcp"
            disable-telemetry = true
            log-filter = "warn"
            admin.bind-address = "127.0.0.1:{admin_port}"
            ingress.bind-address = "127.0.0.1:{port}"
            {more}
        """)

    def spawn_server(self, node: str, partitions: int, log: str) -> None:
        self.spawn(
            self.installed / "node_modules/@restatedev/restate-server-linux-x64/bin/restate-server",
            *("-c", f"{node}.toml", "--base-dir", "data", "--default-num-partitions", partitions),
            env=QUIET | {"RESTATE_BIFROST__DEFAULT_PROVIDER": log},
        )

    def register_app(self) -> None:
        once_up(lambda: post(self.admin_port, "/deployments", {"uri": f"http://127.0.0.1:{self.app_port}"}))

    def start(self) -> None:
        is_new = not (self.folder / "data").exists()
        # One partition and the local log: the fastest of its settings on one machine.
        self.spawn_server("restate", 1, "local")
        self.spawn_app(self.app_port)
        if is_new:
            self.register_app()
        self.first_run()


class Dbos(Peer):
    name = "DBOS"

    def __init__(self) -> None:
        super().__init__()
        self.database_port = free_port()
        self.programs = self.installed / "env/bin"
        self.owner: dict[str, Any] = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.owner = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            shutil.chown(self.folder, **self.owner)
        initdb = [str(self.programs / "initdb"), "-A", "trust", "-U", "bench", "data"]
        subprocess.run(initdb, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self.owner)

    def start(self) -> None:
        loopback_only = ("-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=")
        self.spawn(
            self.programs / "postgres", "-D", "data", "-p", self.database_port, *loopback_only, **self.owner
        )
        probe = [
            str(self.programs / "pg_isready"),
            "-q",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.database_port),
            "-U",
            "bench",
        ]

        def require_ready() -> None:
            if subprocess.call(probe) != 0:
                raise ConnectionError("PostgreSQL does not start")

        once_up(require_ready)
        self.spawn_app(self.port, f"postgresql://bench@127.0.0.1:{self.database_port}/dbos")
        self.first_run()


class LangGraph(Peer):
    name = "LangGraph"

    def start(self) -> None:
        self.spawn_app(self.port, "checkpoints.db")
        self.first_run()
