"""Helix and Restate on three nodes each, all on loopback."""

import json
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from runtime import BUILD, connect, free_port, once_up, post
from runtime_helix import BINARY, Helix
from runtime_peers import Restate

ETCD = shutil.which("etcd") or BUILD / "etcd"


def get(port: int, path: str) -> Any:
    with connect(port) as client:
        client.request("GET", path)
        return json.loads(client.getresponse().read() or "null")


def until(holds: Callable[[], object], what: str) -> None:
    def require() -> None:
        if not holds():
            raise ConnectionError(f"gave up waiting for {what}")

    once_up(require)


@dataclass
class Server:
    """A replica or an etcd member."""

    name: str
    port: int = field(default_factory=free_port)
    peer_port: int = field(default_factory=free_port)
    command: list[object] = field(default_factory=list)
    process: subprocess.Popen[str] = field(init=False)


def local_urls(ports: Iterable[int]) -> list[str]:
    return [f"http://127.0.0.1:{port}" for port in ports]


class HelixCluster(Helix):
    """With one replica there is no etcd. Calls go to `port`, which at first is the leader's."""

    def __init__(self, size: int = 3) -> None:
        super().__init__()
        names = "abc"[:size]
        self.replicas = [Server(name) for name in names]
        self.members = [Server(f"etcd-{name}") for name in names if size > 1]
        subprocess.run(
            [BINARY, "cluster", "certs", self.folder / "certs", *names], check=True, capture_output=True
        )
        for member in self.members:
            client, peer = local_urls([member.port, member.peer_port])
            everyone = ",".join(f"{each.name}=http://127.0.0.1:{each.peer_port}" for each in self.members)
            member.command = [
                *(ETCD, "--name", member.name, "--initial-cluster", everyone, "--pre-vote"),
                *("--listen-client-urls", client, "--advertise-client-urls", client),
                *("--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer),
                *("--snapshot-count", 1000, "--logger", "zap", "--log-level", "error"),
            ]
        for replica in self.replicas:
            table = {
                "listen": f"127.0.0.1:{replica.peer_port}",
                "peers": [f"127.0.0.1:{each.peer_port}" for each in self.replicas if each is not replica],
                "certs": f"certs/{replica.name}",
                "etcd": local_urls(member.port for member in self.members),
            }
            config = self.folder / f"{replica.name}.toml"
            lines = (f"{key} = {json.dumps(value)}\n" for key, value in table.items())
            config.write_text((self.folder / "helix.toml").read_text() + "[cluster]\n" + "".join(lines))
            replica.command = [BINARY, "serve", "--listen", f"127.0.0.1:{replica.port}"]
            replica.command += ["--config", config, "--data", self.folder / replica.name]

    def launch(self, server: Server) -> None:
        self.spawn(*server.command, env={"PATH": os.defpath})
        server.process = self.processes[-1]

    def start(self) -> None:
        for member in self.members:
            self.launch(member)
        self.await_members()
        for replica in self.replicas:
            self.launch(replica)
        self.await_replicas()
        file = self.folder / self.leader().name / "server.json"
        self.headers["Authorization"] = "Bearer " + once_up(lambda: json.loads(file.read_text())["token"])
        self.create_run("held")

    def await_members(self) -> None:
        until(lambda: all(get(each.port, "/health")["health"] == "true" for each in self.members), "etcd")

    def await_replicas(self) -> None:
        def roles() -> list[str]:
            return sorted(
                health["role"] for each in self.replicas if (health := get(each.port, "/healthz"))["ok"]
            )

        until(lambda: roles() == ["follower"] * (len(self.replicas) - 1) + ["leader"], "the replicas")
        self.port = self.leader().port

    def leader(self) -> Server:
        return next(each for each in self.replicas if get(each.port, "/healthz")["role"] == "leader")

    def follower(self) -> Server:
        leader = self.leader()
        return next(each for each in self.replicas if each is not leader)

    def etcd_leader(self) -> Server:
        statuses = ((each, post(each.port, "/v3/maintenance/status", {})) for each in self.members)
        return next(each for each, status in statuses if status["leader"] == status["header"]["member_id"])

    def revive(self, servers: Iterable[Server]) -> None:
        """Thaws those that are frozen, and starts those that were killed."""
        for server in servers:
            server.process.send_signal(signal.SIGCONT)
            if server.process.poll() is not None:
                self.processes.remove(server.process)
                self.launch(server)
        self.await_members()
        self.await_replicas()

    def stop(self) -> None:
        for process in self.processes:
            process.kill()
        super().stop()


class RestateCluster(Restate):
    """Every node has every role, and a record is on two of them before it counts."""

    def __init__(self, partitions: int) -> None:
        super().__init__()
        self.partitions = partitions
        self.ports = [self.port, free_port(), free_port()]
        node_ports = [free_port() for _ in self.ports]
        for number, (port, node_port) in enumerate(zip(self.ports, node_ports, strict=True)):
            settings = f"""
                node-name = "node{number}"
                auto-provision = {json.dumps(number == 0)}
                default-replication = 2
                metadata-client.addresses = {json.dumps(local_urls(node_ports))}
                networking.disable-compression = true
            """
            self.configure(
                f"node{number}", port, free_port() if number else self.admin_port, node_port, settings
            )

    def start(self) -> None:
        for number in range(len(self.ports)):
            self.spawn_server(f"node{number}", self.partitions, "replicated")
        self.spawn_app(self.app_port)
        self.register_app()
        for port in self.ports:
            self.port = port
            self.first_run()
