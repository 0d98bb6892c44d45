"""A cluster as its operator and its users meet it: the commands, doctor and the console."""

import contextlib
import json
import re
import subprocess

import pytest
from browser import PHONE, Console, button, link, region
from cluster import Cluster
from harness import calls, eventually
from missions import FIX, Repo, command
from playwright.sync_api import expect
from witness import AUTHOR

NAP = calls(("sleep", {"duration_seconds": 600}), text="Before.")


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as instance:
        yield instance


def states(node):
    listed = json.loads(node.cli("cluster", "status", "--json").stdout)["nodes"]
    return {each["name"]: each["state"] for each in listed}


def doctor(node, code):
    done = node.cli("doctor", "--json", "--no-sandbox", cwd=node.folder)
    assert done.returncode == code, done.stdout + done.stderr
    return {each["subject"]: (each["status"], each["detail"]) for each in json.loads(done.stdout)["checks"]}


def test_a_lone_server_is_a_cluster_of_one_and_status_starts_none(helix):
    assert "no server is running" in helix.cli("cluster", "status").stderr
    helix.start()
    assert states(helix) == {"local": "leader"}


def test_status_follows_the_nodes_and_an_absent_replica_can_be_forgotten(cluster):
    leader, (gone, follower) = cluster.start().leader(), cluster.followers()
    shown = follower.cli("cluster", "status")
    assert shown.returncode == 0 and re.search(
        rf"^{leader.name} +leader +{leader.address}", shown.stdout, re.M
    )
    assert follower.cli("cluster", "forget", gone.name).returncode != 0

    gone.kill()
    eventually(lambda: states(follower)[gone.name] == "absent")
    assert "no longer counts" in follower.cli("cluster", "forget", gone.name).stdout
    eventually(lambda: gone.name not in states(follower))

    cluster["etcd1"].kill()
    eventually(lambda: "knows of no leader" in follower.cli("cluster", "status").stdout)
    assert follower.cli("cluster", "status", "--json").returncode == 1


def test_doctor_tries_the_certificate_etcd_and_the_peers_and_starts_no_node(cluster):
    a, b, c = cluster.start().replicas
    etcd = f"etcd {cluster['etcd1'].url}"
    eventually(lambda: not a.api.rpc("cluster.status")["problems"] and "absent" not in states(a).values())
    checks = doctor(a, code=0)
    assert checks[f"peer {b.address}"] == ("ok", '"b" answered')
    assert [checks[subject][0] for subject in ("certificate", etcd, "cluster", "server")] == ["ok"] * 4

    for each in (a, c, cluster["etcd1"]):
        each.kill()
    a.json("cluster", "certs", a.folder / "foreign", "a")
    a.table["certs"] = "foreign/a"
    a.write_config()
    checks = doctor(a, code=1)
    assert "does not pass with this node's ca.pem" in checks[f"peer {b.address}"][1]
    assert "no node answers" in checks[f"peer {c.address}"][1]
    assert (checks[etcd][0], checks["cluster"][0], a.health()) == ("failed", "note", {})

    (a.folder / "foreign/a/ca.pem").write_bytes((cluster.certs / "ca.pem").read_bytes())
    assert doctor(a, code=1)["certificate"][0] == "failed"


@contextlib.contextmanager
def following(node, *words):
    options = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }
    with subprocess.Popen(node.command(*words), env=node.env, **options) as process:
        try:
            yield process
            process.wait()
        finally:
            process.kill()


def read_to(process, text):
    lines = []
    while not any(text in line for line in lines[-1:]):
        lines.append(process.stdout.readline())
        assert lines[-1], "".join(lines)
    return "".join(lines)


@pytest.mark.parametrize("fault", ["the leader is killed", "the leader is frozen", "etcd is away"])
def test_commands_that_follow_a_run_go_on_through_a_failover(cluster, fault):
    cluster.configure(f'[agents.napper]\nprovider = "{cluster.script(NAP, "After.")}"')
    leader, follower = cluster.start().leader(), cluster.followers()[0]
    # Where no leader is left, the one that was is called: it starts its process again.
    node = leader if fault == "etcd is away" else follower
    with following(node, "run", "napper", "Nap.") as running:
        shown = read_to(running, "Before.")
        (run,) = (each["id"] for each in node.json("runs"))
        with following(node, "events", run, "--follow", "--json") as watching:
            listed = read_to(watching, "run.waiting")
            if fault == "etcd is away":
                cluster["etcd1"].kill()
                eventually(lambda: not follower.health().get("ok"))
                assert follower.api.refusal("run.list").message.startswith("no_quorum: ")
                cluster["etcd1"].start()
            else:
                leader.kill() if fault == "the leader is killed" else leader.freeze()
            api = cluster.leader().wait()
            api.rpc("run.continue", run_id=run)
            listed += watching.stdout.read()
        shown += running.stdout.read()
    assert (running.returncode, watching.returncode) == (0, 0), shown + listed
    assert (shown.count("Before."), shown.count("After.")) == (1, 1)
    assert json.loads(listed[listed.index("\n[") :]) == api.events(run)


def repo_in(cluster):
    return Repo(cluster.folder / "repo", AUTHOR)


def test_the_mission_command_goes_on_through_a_failover(cluster):
    repo = repo_in(cluster)
    cluster.configure(command("slow", f"sleep 1; {FIX}"))
    leader, follower = cluster.start().leader(), cluster.followers()[0]
    follower.env = {"PATH": "/usr/bin:/bin", "HOME": str(follower.folder)}
    with following(follower, "mission", "--repo", repo.path) as mission:
        shown = read_to(mission, "attempt")
        leader.kill()
        shown += mission.stdout.read()
    assert mission.returncode == 0 and "verified" in shown, shown


def test_a_mission_that_is_asked_for_again_through_another_node_is_the_same(cluster):
    inputs = {"repo": str(repo_in(cluster).path), "test": "false"}
    asked = {"agent_id": "agt_mission", "goal": "Mend it.", "inputs": inputs, "idempotency_key": "once"}
    assert len({node.api.rpc("run.create", **asked)["id"] for node in cluster.start().nodes}) == 1
    assert cluster["a"].api.refusal("run.create", **asked | {"goal": "Another."}).code == -32011


def test_the_console_shows_the_nodes_live_and_goes_on_through_a_failover(cluster, browser):
    provider = cluster.script(NAP, "After.")
    leader, follower = cluster.start().leader(), cluster.followers()[0]
    run = follower.api.run(follower.api.agent(provider))
    console = Console(browser, follower)
    try:
        nodes, page = console.open(**PHONE), console.open(f"runs/{run}")
        link(nodes, "Nodes").click()
        row = nodes.get_by_role("row").filter(has_text=leader.address)
        expect(row).to_contain_text("Leader")
        assert nodes.evaluate("document.documentElement.scrollWidth <= innerWidth")
        timeline = region(page, "Timeline")
        expect(timeline).to_contain_text("Went to sleep")

        leader.kill()
        expect(nodes.get_by_text("Absent", exact=True)).to_be_visible()
        expect(nodes.get_by_text("Leader", exact=True)).to_be_visible()
        button(page, "Wake").click()
        expect(timeline).to_contain_text("After.")
        expect(timeline.get_by_text("Before.")).to_have_count(1)
        expect(page.get_by_text(f"{len(follower.api.events(run))} events")).to_be_visible()

        button(nodes, "Forget").click()
        button(nodes, "Forget it").click()
        expect(nodes.get_by_text("Absent", exact=True)).to_have_count(0)

        cluster["etcd1"].kill()
        expect(nodes.get_by_role("alert")).to_contain_text("No node leads")
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("no_quorum")
        cluster["etcd1"].start()
        follower.wait()
        page.reload()
        expect(timeline).to_contain_text("After.")
    finally:
        console.close()
