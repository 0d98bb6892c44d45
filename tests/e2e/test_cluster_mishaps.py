"""Replicas whose etcd, disk or clock lets them down."""

import base64
import contextlib
import json
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from cluster import Cluster
from harness import Api, RpcError, eventually, tool
from mocks.etcd_guard import FOR_ROOT, EtcdGuard
from mocks.mail import MailSink
from test_cluster_replicas import LETTER, alone, note, notes
from witness import every


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        yield made


def problems(node):
    """What a node says, whether or not there is a leader."""
    return node.cli("cluster", "status").stdout


def number(cluster, name):
    return int(next(iter(cluster.etcd[0].rows(f"/helix/state/{name}")), 0))


def terms(cluster):
    return sum(node.log.read_text().count("cluster.leading") for node in cluster.replicas)


def is_level(cluster):
    """Whether every replica has all that was written."""
    return not cluster.etcd[0].rows("/helix/log/")


def test_after_a_restore_nobody_leads_while_a_replica_is_absent_or_past_the_log(cluster):
    sending = cluster.script(tool("send_email", **LETTER), "Sent.")
    with MailSink() as mail:
        cluster.configure(mail.toml())
        ahead, (first, second) = cluster.start().leader(), cluster.followers()
        api = ahead.api
        run = api.run(agent := api.agent(sending, tools=["send_email"]))
        hold = api.until(run, "hold.queued")["hold_id"]
        eventually(lambda: is_level(cluster))
        cluster.save_etcd()
        # Two replicas are put back as they were, so that a majority knows of nothing after the snapshot.
        for node in (first, second):
            node.stop()
            shutil.copytree(node.data, node.folder / "earlier")
            node.start()
        cluster.leader().wait().rpc("hold.decide", hold_id=hold, decision="approve")
        api = ahead.wait()
        api.finish(run)
        note(api, agent, "after", "kept")
        eventually(lambda: is_level(cluster))
        for node in cluster.replicas:
            node.kill()
        for node in (first, second):
            shutil.rmtree(node.data)
            shutil.move(node.folder / "earlier", node.data)
        cluster.restore_etcd()

        before = terms(cluster)
        first.launch()
        second.launch()
        eventually(lambda: f"etcd has lost: start {ahead.name}." in problems(first))
        ahead.launch()
        for node in cluster.replicas:
            eventually(
                lambda node=node: (
                    f"To go on, stop all replicas, run `helix cluster detach` on {ahead.name}"
                    in problems(node)
                )
            )
        assert Api(first.url, api.token).refusal("run.list").message.startswith("no_quorum: ")
        assert (terms(cluster), [node.health()["ok"] for node in cluster.replicas]) == (before, [False] * 3)

        cluster.found_anew(ahead, "/anew/")
        ahead.stop()
        api = cluster.leader().wait()
        assert (notes(api, agent), api.rpc("run.get", run_id=run)["state"]) == ({"after": "kept"}, "complete")
        assert len(mail.deliveries) == 1


def test_a_leader_that_outlives_a_restore_leaves_no_gap_in_the_log(tmp_path):
    with Cluster(tmp_path, replicas=1) as cluster:
        provider = cluster.script("Done.")
        [node] = cluster.start().replicas
        agent = node.api.agent(provider)
        cluster.save_etcd()
        note(node.api, agent, "after", "kept")
        cluster.restore_etcd()
        entries = len(cluster.etcd[0].rows("/helix/log/"))
        with pytest.raises((httpx.TransportError, RpcError)):
            note(node.api, agent, "later", "refused")
        eventually(lambda: "past the end of its log" in problems(node))
        assert len(cluster.etcd[0].rows("/helix/log/")) <= entries


def test_a_restore_that_lost_nothing_goes_on_with_the_runs_paused(cluster):
    provider = cluster.script(tool("sleep", duration_seconds=600), "Done.")
    api = cluster.start().leader().api
    run = api.run(api.agent(provider))
    api.until(run, "run.waiting")
    eventually(lambda: is_level(cluster))
    for node in cluster.replicas:
        node.kill()
    cluster.save_etcd()
    cluster.restore_etcd()
    leader = cluster.start().leader()
    leader.api.until(run, "run.paused")
    leader.json("resume", "--all")
    # From then on a majority is enough again.
    leader.kill()
    api = cluster.leader().wait()
    api.until(run, "run.resumed")
    api.rpc("run.continue", run_id=run)
    assert api.finish(run)["state"] == "complete"


def test_a_leader_whose_disk_stalls_is_replaced_and_says_so(cluster):
    provider = cluster.script(tool("sleep", duration_seconds=600), "Done.")
    stalled, (other, _) = cluster.start().leader(), cluster.followers()
    run = other.api.run(agent := other.api.agent(provider))
    other.api.until(run, "run.waiting")
    streams = [node.api.stream(run) for node in (other, stalled)]
    seen, _ = ([next(stream)] for stream in streams)
    stalled.stall_disk()
    note(other.api, agent, "during", "kept")
    eventually(lambda: stalled.health().get("ok") is False)
    api = cluster.leader().wait()
    assert "its disk has not finished a write" in Api(stalled.url, api.token).refusal("run.list").message
    eventually(lambda: f"{stalled.name} has left the cluster for now" in problems(other))
    with contextlib.suppress(httpx.TransportError):
        assert "run.ended" not in [event["type"] for event in streams[1]]
    api.rpc("run.continue", run_id=run)
    seen += streams[0]
    if seen[-1]["type"] != "run.ended":
        seen += api.events(run, since=seen[-1]["event_id"])
    assert seen == api.events(run)

    stalled.release_disk()
    assert notes(stalled.wait(), agent) == {"during": "kept"}


def test_a_single_node_whose_disk_stalls_is_unhealthy_until_it_answers(tmp_path):
    with Cluster(tmp_path, replicas=1, etcd=0) as cluster, ThreadPoolExecutor() as pool:
        provider = cluster.script("Done.")
        [node] = cluster.start().replicas
        agent = node.api.agent(provider)
        node.stall_disk()
        written = pool.submit(note, node.api, agent, "during", "kept")
        try:
            eventually(lambda: node.health().get("ok") is False)
        finally:
            node.release_disk()
        written.result()
        eventually(node.leads)


def test_a_stepped_clock_stops_no_timer_of_a_replica(cluster):
    provider = cluster.script("Done.")
    for node in cluster.replicas:
        node.step_clock(0)
    leader = cluster.start().leader()
    agent = leader.api.agent(provider)
    eventually(lambda: is_level(cluster))
    year = leader.api.rpc("agent.get", agent_id=agent)["created_at"][:4]
    for node in cluster.replicas:
        node.step_clock(-400 * 24 * 3600)
    eventually(
        lambda: leader.api.rpc("agent.get", agent_id=leader.api.agent(provider))["created_at"][:4] < year
    )
    note(leader.api, agent, "after", "kept")
    eventually(lambda: is_level(cluster))
    for node in cluster.followers():
        node.kill()
    eventually(lambda: "it has lost the majority" in leader.log.read_text())


def test_a_long_log_is_trimmed_in_small_steps(cluster):
    provider = cluster.script("Done.")
    leader, (away, _) = cluster.start().leader(), cluster.followers()
    agent = leader.api.agent(provider)
    eventually(lambda: is_level(cluster))
    away.kill()
    start = number(cluster, "trimmed")
    for count in range(1100):
        note(leader.api, agent, "count", count)

    def replicas_past_a_step():
        reports = cluster.etcd[0].rows("/helix/state/replicas/")
        return sum(json.loads(report)["position"] > start + 1000 for report in reports)

    eventually(lambda: replicas_past_a_step() == 2)
    key = base64.b64encode(b"/helix/state/trimmed").decode()
    url, watch = f"{cluster.etcd[0].url}/v3/watch", {"create_request": {"key": key}}
    with httpx.stream("POST", url, json=watch, trust_env=False, timeout=60) as changes:
        lines = changes.iter_lines()
        next(lines)
        eventually(lambda: not leader.cli("cluster", "forget", away.name).returncode)
        first = json.loads(next(filter(None, lines)))["result"]["events"][0]["kv"]["value"]
    assert int(base64.b64decode(first)) == start + 1000
    eventually(lambda: is_level(cluster))


def test_the_log_is_not_kept_for_as_long_as_a_copy_takes(tmp_path):
    with Cluster(tmp_path, replicas=1) as cluster:
        provider, content = cluster.script("Done."), secrets.token_hex(400_000)
        saving = cluster.script(tool("save_artifact", name="a.txt", content=content), "Saved.")
        [leader] = cluster.start().replicas
        agent, expected = leader.api.agent(provider), {}
        for key in ("changed", "removed"):
            note(leader.api, agent, key, "before")
        new = cluster.add("b", peers=[])
        new.launch()
        eventually(new.health)
        new.delay("chmod,fchmodat", 3)  # once for each file of the copy
        leader.stop()
        leader.launch()
        leader.wait()
        eventually(lambda: list(new.data.glob("copy.unfinished/backlog/*")))

        note(leader.api, agent, "changed", "after")
        leader.api.rpc("memory.delete", tree_root_id=agent, namespace="n", key="removed")
        saved = leader.api.finish(leader.api.run(leader.api.agent(saving, tools=["save_artifact"])))
        needed = json.loads(cluster.etcd[0].rows("/helix/state/replicas/a")[0])["position"] + 1

        def is_passed():
            expected[key := f"key{len(expected)}"] = "during"
            note(leader.api, agent, key, "during")
            return number(cluster, "trimmed") > needed

        eventually(is_passed)
        assert "taken a copy" not in new.log.read_text()
        new.release_disk()
        new.wait()
        api = alone(cluster, new)
        assert new.log.read_text().count("taken a copy") == 1
        stored = every(api, "memory.read", tree_root_id=agent, namespace="n")
        assert {each["key"]: each["value"] for each in stored} == expected | {"changed": "after"}
        assert api.http.get(f"/aep/v1/artifacts/{saved['result']['artifact_ids'][0]}/bytes").text == content


def test_an_etcd_user_that_may_not_compact_works_and_is_told_until_etcd_does_it(tmp_path):
    with Cluster(tmp_path, replicas=1) as cluster, EtcdGuard(cluster.etcd[0].url) as guard:
        [member], [node] = cluster.etcd, cluster.nodes
        provider = cluster.script("Done.")
        node.table["etcd"] = [guard.url]
        agent = cluster.start().leader().api.agent(provider)
        eventually(lambda: is_level(cluster) and "--auto-compaction-retention" in problems(node))
        assert (guard.refused, len(node.api.rpc("cluster.status")["problems"])) == (set(FOR_ROOT), 1)

        status = httpx.post(f"{member.url}/v3/maintenance/status", json={}, trust_env=False).json()
        member.control("compact", status["header"]["revision"])
        eventually(lambda: not node.api.rpc("cluster.status")["problems"])
        note(node.api, agent, "after", "kept")
        eventually(lambda: is_level(cluster))
        assert node.api.rpc("cluster.status")["problems"] == []
