"""Three replicas, three etcd members and an executor under load and faults. test_cluster_faults.py starts it.

Usage: fault_run.py FOLDER SEED FAULTS. It prints what it does, and exits with 1 if a promise is broken.
"""

import contextlib
import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

import httpx
from cluster import Cluster
from harness import Api, Helix, RpcError, eventually, payloads
from network import Network
from witness import Client, Load, SlowSink, has_failed, violations

LEASE_SECONDS = 2
LINK_SECONDS = 3  # of silence, after which a node drops a link
LONGEST_OUTAGE_SECONDS = 40
STALL_SECONDS = 10  # after which a node gives up on its disk
CLOCK_STEP_SECONDS = 20  # longer than any timer of a replica's
DISK_SIZE = "4g"
NO_ROOM = "No space left on device"


class Fault(NamedTuple):
    how: str
    whom: str


class Round(NamedTuple):
    faults: list
    least_seconds: float
    #: If they leave a quorum, the faults then go on until the cluster has done a run in spite of them.
    until_progress: bool = True


FAULTS = [
    *(
        Fault(how, whom)
        for how in ("kill", "freeze", "isolate")
        for whom in ("leader", "follower", "executor", "etcd leader")
    ),
    Fault("cut from etcd", "leader"),
    Fault("cut from nodes", "leader"),
    Fault("deafen", "leader"),
    Fault("cut from etcd", "follower"),
    Fault("flicker", "follower"),
    Fault("stall disk", "leader"),
    Fault("fill disk", "leader"),
    Fault("clock back", "leader"),
    Fault("clock forward", "follower"),
]
#: It stops the whole cluster, so it comes alone.
RESTORE = Fault("restore", "etcd leader")
#: A long run has these too.
MORE_FAULTS = [
    *(Fault(how, "etcd follower") for how in ("kill", "freeze", "isolate")),
    *(Fault(how, "leader") for how in ("kill", "freeze", "isolate", "cut from one")),
    Fault("cut from nodes", "follower"),
    Fault("wipe", "leader"),
    Fault("wipe", "follower"),
    *(Fault(how, "follower") for how in ("stall disk", "fill disk", "clock back")),
    Fault("clock forward", "leader"),
    RESTORE,
]


def say(text):
    print(f"{datetime.now(UTC):%H:%M:%S.%f}"[:-3], text, flush=True)


def short_plan(chance):
    """Each of FAULTS once, in pairs that have one for a replica."""
    pending = chance.sample(FAULTS, len(FAULTS))
    leaders = [fault for fault in pending if fault.whom == "leader"]
    followers = [fault for fault in pending if fault.whom == "follower"]
    others = [fault for fault in pending if fault not in leaders + followers]
    rounds = [[fault] for fault in leaders + followers]
    for faults, other in zip(chance.sample(rounds, len(others)), others, strict=True):
        faults.append(other)
    rounds.append([RESTORE])
    chance.shuffle(rounds)
    # A leader that has lost only its peers, or its disk, works on until it has noticed.
    lasts = {"cut from nodes": 2 * LEASE_SECONDS, "stall disk": STALL_SECONDS + 1}
    return [Round(each, lasts.get(each[0].how, LEASE_SECONDS / 2)) for each in rounds]


def long_plan(chance, count):
    """Rounds of one or two faults. Some end before anybody has noticed, or in the middle of an election."""
    deck = []
    while count > 0:
        faults = []
        for _ in range(chance.choice([1, 2])):
            deck = deck or chance.sample(FAULTS + MORE_FAULTS, len(FAULTS + MORE_FAULTS))
            if faults and deck[-1] == RESTORE:
                break
            faults.append(deck.pop())
            if faults[-1].how in ("wipe", "restore"):
                break  # Two disks of three may take acknowledged work with them.
        count -= len(faults)
        seconds = chance.uniform(0, 2.5 * LEASE_SECONDS)
        if any(fault.how == "stall disk" for fault in faults):
            seconds += STALL_SECONDS - LEASE_SECONDS
        yield Round(faults, seconds, until_progress=chance.random() < 0.7)


def mount_disk(node, options):
    """Each replica's data folder is a file system of its own, in memory."""
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", options, "tmpfs", node.data], check=True, capture_output=True
    )


def fill_disk(node):
    """Takes away whatever room it frees, until it has noticed. One that has nothing to write never does."""
    complaints, deadline = node.log.read_text().count(NO_ROOM), time.monotonic() + 2 * STALL_SECONDS
    while node.log.read_text().count(NO_ROOM) == complaints:
        if time.monotonic() > deadline or not node.running:
            return say("  it did not notice")
        # A disk may not be made smaller than what it holds, which keeps growing.
        with contextlib.suppress(subprocess.CalledProcessError):
            mount_disk(node, f"remount,size={shutil.disk_usage(node.data).used + 4096}")
        time.sleep(0.3)


def wipe(folder):
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


class FaultRun:
    def __init__(self, cluster, network, load, chance):
        self.cluster, self.network, self.load, self.chance = cluster, network, load, chance
        self.done, self.onlooker = Counter(), Client(load, "onlooker")
        self.full, self.foundings = {}, 1

    def candidates(self, whom):
        cluster = self.cluster
        if whom.startswith("etcd"):
            leader = cluster.etcd_leader()
            return [each for each in cluster.etcd if (each is leader) == (whom == "etcd leader")]
        return (
            cluster.executors
            if whom == "executor"
            else cluster.followers()
            if whom == "follower"
            else [cluster.leader()]
        )

    def inflict(self, how, victim):
        if how in ("kill", "freeze", "wipe"):
            if victim.process:
                victim.freeze() if how == "freeze" else victim.kill()
            if how == "wipe":
                wipe(victim.data)
            return
        if how == "stall disk":
            return victim.process and victim.stall_disk()
        if how == "fill disk":
            self.full[victim] = datetime.now(UTC)
            return fill_disk(victim)
        if how.startswith("clock"):
            return victim.step_clock(CLOCK_STEP_SECONDS * (1 if how == "clock forward" else -1))
        if how == "flicker":
            return self.flicker(victim)
        nodes, members = (
            [each for each in group if each is not victim]
            for group in (self.cluster.nodes, self.cluster.etcd)
        )
        one = [self.chance.choice([each for each in self.cluster.replicas if each is not victim])]
        others = {"cut from etcd": members, "cut from nodes": nodes, "cut from one": one}.get(
            how, nodes + members
        )
        for other in others:
            self.network.drop(other.host, victim.host)
            # What a deaf leader sends still arrives, so its writes commit without its knowing.
            if how != "deafen":
                self.network.drop(victim.host, other.host)

    def flicker(self, victim):
        """The other nodes give up on their links to it and dial again, before it has given up on them."""
        others = [node.host for node in self.cluster.nodes if node is not victim]
        # Each change is to what it receives, or else to what it sends, and lasts for a share of the limit.
        steps = [
            (self.network.drop, True, 0.1),
            (self.network.drop, False, 0.3),
            (self.network.restore, True, 0.68),
            (self.network.restore, False, 0),
        ]
        for change, inward, share in steps:
            for other in others:
                change(*((other, victim.host) if inward else (victim.host, other)))
            time.sleep(share * LINK_SECONDS)

    def restore_etcd(self):
        """Under running replicas, which have written on since the snapshot. Then it does as they say."""
        cluster = self.cluster
        cluster.save_etcd()
        self.onlooker.write()
        cluster.restore_etcd()

        def advice(node):
            with contextlib.suppress(httpx.TransportError, RpcError):
                status = Api(node.url, self.load.owner.token).rpc("cluster.status")
                said = (re.search(r"To go on, .*? detach` on (\w+)", line) for line in status["problems"])
                return not status["leader"] and next(filter(None, said), None)

        found = eventually(lambda: advice(cluster["a"]))
        say(f"  {found.string[:130]}; founding anew from {found[1]}")
        source = cluster[found[1]]
        self.foundings += 1
        cluster.found_anew(source, f"/helix-{self.foundings}/")
        self.onlooker.rpc("node.resume")

    def require_progress(self):
        began, probes = time.monotonic(), []
        # A new one every half second, since any may sit with the node that is frozen or cut off.
        while all(probe.is_alive() for probe in probes):
            waited = time.monotonic() - began
            assert waited < LONGEST_OUTAGE_SECONDS, "no run was done, though a quorum was left"
            if waited >= len(probes) / 2:
                probes.append(self.load.once(lambda client: client.play("quick")))
            time.sleep(0.02)
        say("  a run was done in spite of it")

    def play_round(self, faults, least_seconds, until_progress):
        victims = [self.chance.choice(self.candidates(fault.whom)) for fault in faults]
        say(", and ".join(f"{f.how} {f.whom} {v.name}" for f, v in zip(faults, victims, strict=True)))
        self.done.update(fault.how for fault in faults)
        if faults == [RESTORE]:
            self.restore_etcd()
            return self.heal()
        for fault, victim in zip(faults, victims, strict=True):
            self.inflict(fault.how, victim)
        hit = [len(set(victims) & set(group)) for group in (self.cluster.replicas, self.cluster.etcd)]
        time.sleep(least_seconds)
        if until_progress and max(hit) < 2:
            self.require_progress()
        self.heal()

    def heal(self):
        say("  healing")
        self.network.heal()
        for node in self.cluster.replicas:
            node.release_disk()
            node.step_clock(0)
        while self.full:
            # It may have stopped, or be about to.
            node, since = self.full.popitem()
            node.process and node.kill()
            mount_disk(node, f"remount,size={DISK_SIZE}")
            self.load.told.full_disks.append((since, datetime.now(UTC)))
        everyone = self.cluster.etcd + self.cluster.nodes
        for each in everyone:
            if each.frozen:
                each.thaw()
            elif not each.process:
                each.launch()
        for each in everyone:
            each.wait()
        eventually(lambda: all(node["state"] not in ("absent", "joining") for node in self.nodes()))
        say("  whole again")

    def nodes(self):
        """As the leader sees them."""
        return eventually(lambda: (seen := self.onlooker.rpc("cluster.status")).get("leader") and seen)[
            "nodes"
        ]

    def read_each_store(self):
        """Stops the cluster, and serves each replica's folder as a single node's."""
        eventually(lambda: not any(node.get("behind") for node in self.nodes()))
        time.sleep(1)  # A follower reads the log, and reports, more often than this.
        for each in self.cluster.nodes + self.cluster.etcd:
            each.kill()
        stores = {}
        for node in self.cluster.replicas:
            with contextlib.closing(Helix(node.folder)) as alone:
                alone.json("cluster", "detach")
                stores[node.name] = self.load.read_store(alone.start())
        return stores


def main(folder, seed, count):
    chance, network = random.Random(seed), Network()
    with contextlib.ExitStack() as stack:
        mail = stack.enter_context(SlowSink(host=network.address))
        cluster = stack.enter_context(Cluster(folder, executors=1, etcd=3, host_of=network.add_host, slots=0))
        cluster["x1"].table["slots"] = 2
        for node in cluster.replicas:
            node.data.mkdir()
            mount_disk(node, f"size={DISK_SIZE},mode=700")
            node.step_clock(0)
        load = Load(cluster, mail, seed, missions=True)
        load.start(cluster.start().leader().api, [node.url for node in cluster.nodes])
        run = FaultRun(cluster, network, load, chance)
        for each in long_plan(chance, count) if count else short_plan(chance):
            time.sleep(chance.uniform(0.1, 0.6))
            run.play_round(*each)
            if load.told.wrongs:
                break
        say("waiting for every run to end")
        load.finish()
        stores = run.read_each_store()

    subjects, (first, *_) = [each.subject for each in mail.deliveries], stores.values()
    found = {
        f"{name}: {line}" for name, store in stores.items() for line in violations(load.told, store, subjects)
    }
    found |= {f"the stores differ, at {name}" for name, store in stores.items() if store != first}
    holds = payloads(load.told.events.values(), "hold.queued")
    counts = {
        "faults": run.done.total(),
        "runs": len(first.runs),
        "missions": sum(goal.startswith("mission") for goal in load.told.runs),
        "missions failed by a full disk": sum(map(has_failed, first.runs)),
        "events streamed": len(load.told.events),
        "writes": len(load.told.written),
        "mails": len(subjects),
        "calls of unknown outcome": sum(hold["reason"] == "outcome_unknown" for hold in holds),
        "violations": len(found),
    }
    for line in sorted(found)[:50]:
        say(line[:600])
    say(", ".join(f"{number} {name}" for name, number in counts.items()) + f"; {dict(run.done)}")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
