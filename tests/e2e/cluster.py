"""Real etcd members and Helix nodes, on loopback unless they are given other hosts."""

import base64
import contextlib
import json
import os
import random
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import httpx
from harness import BINARY, ROOT, Api, Helix, RpcError, eventually

ETCD = shutil.which("etcd") or ROOT / "build" / "etcd"


class Loopback:
    """Where a process runs: the `address` that it listens on, and the `wrapper` that starts it there."""

    address, wrapper = "127.0.0.1", ()


class Ports:
    """Ports that stay free while their server is down. They lie below those that the kernel hands out, and
    tests that run side by side claim each by an abstract socket, which ends with its process."""

    def __init__(self):
        self._claims = contextlib.ExitStack()

    def take(self):
        while True:
            port, claim = random.SystemRandom().randrange(12000, 32000), socket.socket(socket.AF_UNIX)
            self._claims.enter_context(claim)
            with contextlib.suppress(OSError), socket.socket() as trial:
                claim.bind(f"\0helix-test-port-{port}")
                trial.bind(("127.0.0.1", port))
                return port

    def close(self):
        self._claims.close()


def probe(method, url, **options):
    """The JSON that a server gives at once, or {}."""
    with contextlib.suppress(httpx.TransportError, ValueError):
        return httpx.request(method, url, timeout=1, trust_env=False, verify=False, **options).json()
    return {}


def certify(folder, name, role):
    command = [BINARY, "cluster", "certs", folder, name, *["--executor"] * (role == "executor")]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


class Faulty:
    """What can be done to a `process`."""

    process, frozen, tracer = None, False, None

    @property
    def running(self):
        return self.process is not None and not self.frozen

    def _end(self, how):
        self.process.send_signal(how)
        self.thaw()
        self.release_disk()
        code, self.process = self.process.wait(60), None
        return code

    def kill(self):
        """kill -9."""
        self._end(signal.SIGKILL)

    def stop(self):
        """SIGTERM. Gives the exit code."""
        return self._end(signal.SIGTERM)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        self.frozen = True

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
        self.frozen = False

    def delay(self, calls, seconds):
        """Holds up each of these system calls, until `release_disk`."""
        command = [
            "strace",
            "-fo",
            os.devnull,
            f"-etrace={calls}",
            f"-einject={calls}:delay_enter={seconds}s",
        ]
        self.tracer = subprocess.Popen(
            [*command, "-p", str(self.process.pid)], stderr=subprocess.PIPE, text=True
        )
        assert "attached" in (said := self.tracer.stderr.readline()), said

    def stall_disk(self):
        self.delay("fdatasync,fsync", 600)

    def release_disk(self):
        if tracer := self.tracer:
            self.tracer = None
            tracer.kill()
            tracer.communicate()

    def _spawn(self, command, env):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.host.wrapper, *command], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )


class EtcdMember(Faulty):
    def __init__(self, cluster, name):
        self.cluster, self.name, self.host = cluster, name, cluster.host_of(name)
        self.data, self.log = cluster.folder / name, cluster.folder / f"{name}.log"
        self.url, self.peer_url = (f"http://{self.host.address}:{cluster.ports.take()}" for _ in range(2))

    def place(self):
        return {
            "name": self.name,
            "data-dir": self.data,
            "initial-advertise-peer-urls": self.peer_url,
            "initial-cluster": ",".join(f"{each.name}={each.peer_url}" for each in self.cluster.etcd),
        }

    def control(self, *words):
        command = ["etcdctl", f"--endpoints={self.url}", *words]
        subprocess.run(command, env={"PATH": os.environ["PATH"]}, check=True, capture_output=True)

    def rows(self, prefix):
        key, end = (base64.b64encode(text.encode()).decode() for text in (prefix, prefix + "~"))
        found = httpx.post(f"{self.url}/v3/kv/range", json={"key": key, "range_end": end}, trust_env=False)
        return [base64.b64decode(row.get("value", "")) for row in found.json().get("kvs", [])]

    def launch(self, more_flags=()):
        flags = (
            dict(more_flags)
            | self.place()
            | {
                "listen-client-urls": self.url,
                "advertise-client-urls": self.url,
                "listen-peer-urls": self.peer_url,
                "logger": "zap",
                "log-level": "warn",
                # A member that returns from a partition then forces no election.
                "pre-vote": "true",
            }
        )
        self._spawn(
            [ETCD, *(f"--{name}={value}" for name, value in flags.items())], {"PATH": os.environ["PATH"]}
        )

    def wait(self):
        """Until it is part of a quorum."""

        def healthy():
            assert self.process.poll() is None, self.log.read_text()
            return probe("GET", f"{self.url}/health").get("health") == "true"

        eventually(healthy)

    def start(self):
        self.launch()
        self.wait()

    def leads(self):
        status = probe("POST", f"{self.url}/v3/maintenance/status", json={})
        return "leader" in status and status["leader"] == status["header"]["member_id"]


class Node(Faulty, Helix):
    """A `Helix` that keeps its ports. `table` becomes its `[cluster]` table each time it starts."""

    def __init__(self, cluster, name, role, table):
        (cluster.folder / name).mkdir()
        Helix.__init__(self, cluster.folder / name)
        self.cluster, self.name, self.host = cluster, name, cluster.host_of(name)
        self.address, self.listen = (f"{self.host.address}:{cluster.ports.take()}" for _ in range(2))
        self.url = f"http://{self.listen}"
        self.table = {"role": role, "listen": self.address, "certs": str(cluster.certs / name)} | table
        self._written = ""

    def write_config(self):
        """Unless `table` says otherwise, its peers are all other replicas, and a replica has all of etcd."""
        table = {"peers": [node.address for node in self.cluster.replicas if node is not self]}
        if self.table["role"] == "replica":
            table["etcd"] = [member.url for member in self.cluster.etcd]
        rest = self.config.read_text().replace(self._written, "")
        self._written = "[cluster]\n" + "".join(
            f"{k} = {json.dumps(v)}\n" for k, v in (table | self.table).items()
        )
        self.config.write_text(rest + self._written)

    def launch(self):
        """Starts it, and does not wait."""
        self.write_config()
        self._spawn(self.command("serve", "--listen", self.listen), self.env)

    def step_clock(self, seconds):
        """Sets its time of day that far from the machine's. The first call must come before it starts."""
        library, file = self.cluster.folder / "stepped_clock.so", self.folder / "clock"
        if not library.exists():
            source = Path(__file__).parent / "mocks" / "stepped_clock.c"
            subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
        file.touch()
        with file.open("r+b") as offset:
            offset.write(struct.pack("q", seconds))
        self.env |= {"LD_PRELOAD": str(library), "CLOCK_OFFSET_FILE": str(file)}
        self.env["ASAN_OPTIONS"] = self.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"

    def owner_token(self):
        """An executor does not have it."""
        if self.table["role"] == "replica":
            return self.server_file()["token"]
        return next(node.server_file()["token"] for node in self.cluster.replicas if node.leads())

    def wait(self):
        """Until it has a leader. Gives the owner's view through it, which is also `api`."""

        def ready():
            assert self.process.poll() is None, self.log.read_text()
            file = self.server_file()
            if file and file["pid"] == self.process.pid and self.health().get("ok"):
                # Just after a fault, the leader that it knows may be lost, or it may start again.
                with contextlib.suppress(RpcError, httpx.TransportError, StopIteration, TypeError):
                    return Api(self.url, self.owner_token()).initialize()

        self.api = eventually(ready)
        return self.api

    def start(self):
        self.launch()
        return self.wait()

    def health(self):
        return probe("GET", f"{self.url}/healthz")

    def leads(self):
        return self.health() == {"ok": True, "role": "leader"}


class Cluster:
    """Replicas a, b, c..., executors x1, x2... and members etcd1, etcd2..., not started. `table` goes into
    each node's `[cluster]` table, and `host_of` gives the host for a name. Leaving it kills them all."""

    def __init__(self, folder, replicas=3, executors=0, etcd=1, host_of=lambda name: Loopback, **table):
        self.folder, self.certs, self.host_of = Path(folder), Path(folder) / "certs", host_of
        self.ports, self.nodes, self._scripts = Ports(), [], 0
        self.etcd = [EtcdMember(self, f"etcd{number + 1}") for number in range(etcd)]
        for name in "abcdefg"[:replicas]:
            self.add(name, **table)
        for number in range(executors):
            self.add(f"x{number + 1}", "executor", **table)

    def add(self, name, role="replica", **table):
        """A new node with its certificate and an empty configuration, not started."""
        certify(self.certs, name, role)
        self.nodes.append(Node(self, name, role, table))
        return self.nodes[-1]

    def __getitem__(self, name):
        return next(each for each in self.nodes + self.etcd if each.name == name)

    @property
    def replicas(self):
        return [node for node in self.nodes if node.table["role"] == "replica"]

    @property
    def executors(self):
        return [node for node in self.nodes if node.table["role"] == "executor"]

    def configure(self, *tables):
        """Adds to every node's configuration. Only the leader is sure to have taken it in on return."""
        for node in self.nodes:
            with node.config.open("a") as file:
                file.write("\n".join(tables) + "\n")
        if any(node.running for node in self.replicas):
            assert self.leader().api.rpc("node.status")["config_problems"] == []

    def script(self, *lines, extra=""):
        """`Helix.script`, for every node."""
        self._scripts += 1
        name = f"shared{self._scripts}"
        replies = ({"text": line} if isinstance(line, str) else line for line in lines)
        file = self.folder / f"{name}.jsonl"
        file.write_text("".join(json.dumps(reply) + "\n" for reply in replies))
        self.configure(f'[providers.{name}]\nkind = "script"\nfile = "{file}"\n{extra}')
        return name

    def start(self):
        """Starts whatever is not started, and waits until every node has joined."""
        for group in (self.etcd, self.nodes):
            starting = [each for each in group if not each.process]
            for each in starting:
                each.launch()
            for each in starting:
                each.wait()
        return self

    def leader(self):
        """The running replica that leads, once one does."""
        return self._leading(self.replicas)

    def followers(self):
        leader = self.leader()
        return [node for node in self.replicas if node.running and node is not leader]

    def save_etcd(self):
        self.etcd_leader().control("snapshot", "save", self.folder / "snapshot")

    def restore_etcd(self):
        """Winds etcd back to `save_etcd`, as its manual has it, and starts it."""
        for member in self.etcd:
            member.kill()
            shutil.rmtree(member.data)
            flags = (f"--{name}={value}" for name, value in member.place().items())
            member.control("snapshot", "restore", self.folder / "snapshot", *flags)
        for member in self.etcd:
            member.launch()
        for member in self.etcd:
            member.wait()

    def found_anew(self, source, prefix):
        """Does what a cluster that has lost entries of its log asks for."""
        for node in self.replicas:
            if node.process:
                node.stop()
            node.table["etcd_prefix"] = prefix
        source.json("cluster", "detach")
        for node in self.replicas:
            if node is not source:
                shutil.rmtree(node.data / "journal")
                (node.data / "node.key").unlink()
        source.start()
        self.start()

    def etcd_leader(self):
        return self._leading(self.etcd)

    @staticmethod
    def _leading(group):
        return eventually(lambda: next((each for each in group if each.running and each.leads()), None))

    def close(self):
        started = [each for each in self.nodes + self.etcd if each.process]
        crashed = [each for each in started if each.process.poll() not in (None, 0)]
        for each in started:
            each.kill()
        self.ports.close()
        assert not crashed, f"{crashed[0].name} ended by itself: {crashed[0].log.read_text()[-4000:]}"

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        self.close()
