#!/usr/bin/env python3
"""Measures missions on 1, 2 and 4 executor nodes, and prints the tables of docs/executors.md.

The strategy and the tests wait rather than compute, so that one small machine can stand in for several.
"""

import argparse
import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from runtime import once_up, shown
from runtime_clusters import Server, until
from runtime_helix import BINARY, Helix, read_until

SLOTS = 2
WORK_SECONDS = 2.0
TEST_SECONDS = 0.5
ENV = {"PATH": os.defpath}


class Executors(Helix):
    """A leader with the checkout and no slots, and `count` executors. With none it is a plain single node."""

    def __init__(self, count: int) -> None:
        super().__init__()
        script = f"sleep {WORK_SECONDS}; echo mended > state.txt"
        self.configure(f"[strategies.wait]\ncommand = {json.dumps(['sh', '-c', script])}\ncost_usd = 0")
        self.repo = self.folder / "repo"
        self.repo.mkdir()
        (self.repo / "state.txt").write_text("broken\n")
        (self.repo / ".helix.toml").write_text(f'test = "sleep {TEST_SECONDS}; grep mended state.txt"\n')
        commit = (
            "git init -q; git add .; git -c user.name=Bench -c user.email=bench@localhost commit -qm Start"
        )
        subprocess.run(["sh", "-ec", commit], cwd=self.repo, env=ENV, check=True)
        self.leader = Server("a", self.port)
        self.executors = [Server(f"x{number + 1}") for number in range(count)]

    def launch(self, node: Server, settings: str, **table: object) -> None:
        if self.executors:
            certify = [BINARY, "cluster", "certs", self.folder / "certs", node.name]
            certify += ["--executor"] if node in self.executors else []
            subprocess.run(list(map(str, certify)), check=True, capture_output=True)
            table |= {"listen": f"127.0.0.1:{node.peer_port}", "certs": f"certs/{node.name}"}
            settings += "[cluster]\n" + "".join(
                f"{key} = {json.dumps(value)}\n" for key, value in table.items()
            )
        config = self.folder / f"{node.name}.toml"
        config.write_text(settings)
        places = ("--config", config, "--data", self.folder / node.name)
        self.spawn(BINARY, "serve", "--listen", f"127.0.0.1:{node.port}", *places, env=ENV)
        node.process = self.processes[-1]

    def start(self) -> None:
        self.launch(self.leader, (self.folder / "helix.toml").read_text(), slots=0)
        file = self.folder / self.leader.name / "server.json"
        token = once_up(lambda: json.loads(file.read_text())["token"])
        self.headers["Authorization"] = f"Bearer {token}"
        for node in self.executors:
            self.launch(node, "", role="executor", slots=SLOTS, peers=[f"127.0.0.1:{self.leader.peer_port}"])
        until(lambda: len(self.rpc("cluster.status")["nodes"]) > len(self.executors), "the executors")

    def stop(self) -> None:
        for process in self.processes:
            process.kill()
        super().stop()

    def begin(self) -> str:
        return str(
            self.rpc("run.create", agent_id="agt_mission", goal="", inputs={"repo": str(self.repo)})["id"]
        )

    def await_event(self, run_id: str, kind: str, since: str = "") -> None:
        with self.send(self.events_text(run_id, since)) as events:
            read_until(events, f"event: {kind}\n".encode())

    def finish(self, run_id: str) -> None:
        self.await_event(run_id, "run.ended")
        result = self.rpc("run.get", run_id=run_id)["result"]
        if result["verdict"] != "verified":
            raise RuntimeError(f"a mission was not verified: {result}")

    def seconds_for(self, missions: int) -> float:
        """From asking for them all at once until the last has delivered its branch."""
        began = time.monotonic()
        with ThreadPoolExecutor(missions) as clients:
            list(clients.map(lambda _: self.finish(self.begin()), range(missions)))
        return time.monotonic() - began

    def seconds_to_move(self, fault: signal.Signals) -> float:
        """From a fault of an attempt's node until the attempt has a slot on another."""
        run_id = self.begin()
        self.await_event(run_id, "budget.reserved")
        time.sleep(WORK_SECONDS / 4)
        busy = next(node["name"] for node in self.rpc("cluster.status")["nodes"] if node["busy"])
        since = self.rpc("run.get", run_id=run_id)["last_event_id"]
        began = time.monotonic()
        next(node for node in self.executors if node.name == busy).process.send_signal(fault)
        self.await_event(run_id, "attempt.placed", since)
        seconds = time.monotonic() - began
        self.finish(run_id)
        return seconds


def tables(rounds: int) -> Iterator[str]:
    yield "| Executors | Slots | Missions | Missions a minute | Against one executor | A lone mission, s |"
    yield "|---|---|---|---|---|---|"
    rates: list[float] = []
    for count in (0, 1, 2, 4):
        with Executors(count) as helix:
            helix.start()
            slots = count * SLOTS
            # Each node gets the repository, and runs its baseline.
            helix.seconds_for(max(slots, 1))
            alone = f"{helix.seconds_for(1):.2f}"
            if count == 0:
                yield f"| none: no cluster | | | | | {alone} |"
                continue
            missions = rounds * slots
            rates.append(60 * missions / helix.seconds_for(missions))
            gain = rates[-1] / rates[0]
            yield f"| {count} | {slots} | {missions} | {shown(rates[-1])} | {gain:.2f} | {alone} |"
            if count == 4:
                yield "\n| An attempt's node is | Until it has a slot on another, s |\n|---|---|"
                for name, fault in (("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP)):
                    yield f"| {name} | {helix.seconds_to_move(fault):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="missions for each slot (default: 3)")
    for line in tables(parser.parse_args().rounds):
        print(line, flush=True)


if __name__ == "__main__":
    main()
