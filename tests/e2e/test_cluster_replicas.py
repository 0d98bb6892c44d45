"""Replicas over real etcd: failover, catching up, erasure, and what is refused."""

import secrets
import shutil
import subprocess

import httpx
import pytest
from cluster import Cluster
from harness import Api, calls, eventually, payloads, tool
from mocks.mail import MailSink

LETTER = {"to": "pat@example.com", "subject": "Figures", "body": "They are up."}


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        yield made


def etcd_range(cluster, prefix):
    return cluster.etcd[0].rows(prefix)


def states(node):
    return {each["name"]: each["state"] for each in node.api.rpc("cluster.status")["nodes"]}


def annexes(node):
    return list(node.data.glob("annexes/*"))


def note(api, agent, key, value):
    api.rpc("memory.write", tree_root_id=agent, namespace="n", key=key, value=value)


def notes(api, agent):
    return {
        each["key"]: each["value"]
        for each in api.rpc("memory.read", tree_root_id=agent, namespace="n")["items"]
    }


def alone(cluster, node):
    """The owner's view of what a replica's own folder holds, once it has caught up."""
    nodes = lambda: cluster.leader().api.rpc("cluster.status")["nodes"]  # noqa: E731
    eventually(lambda: not etcd_range(cluster, "/helix/log/") and all(not each["behind"] for each in nodes()))
    assert node.stop() == 0
    node.json("cluster", "detach")
    node.table |= {"etcd": [], "peers": []}
    return node.start()


def test_runs_holds_timers_artifacts_and_keys_outlive_the_leader_and_its_disk(cluster):
    content = secrets.token_hex(800_000)
    saving = cluster.script(tool("save_artifact", name="a.txt", content=content), "Saved.")
    sleeping = cluster.script(tool("sleep", duration_seconds=2), "Awake.")
    sending = cluster.script(tool("send_email", **LETTER), "Sent.")
    with MailSink() as mail:
        cluster.configure(
            mail.toml(), '[[policy]]\ntool = "helix.send_email"\naction = "hold"\nreviewer = "legal"'
        )
        cluster.start()
        assert len({node.server_file()["token"] for node in cluster.nodes}) == 1
        first, (other, third) = cluster.leader(), cluster.followers()
        api = other.api
        legal = Api(third.url, other.key("legal").token)
        held = api.run(api.agent(sending, tools=["send_email"]))
        hold = api.until(held, "hold.queued")["hold_id"]
        saved = api.finish(api.run(api.agent(saving, tools=["save_artifact"])))
        timed = api.run(api.agent(sleeping))
        streams = [node.api.stream(held) for node in (first, other, third)]
        seen, *unbroken = ([next(stream)] for stream in streams)
        api.until(timed, "run.waiting")

        first.kill()
        shutil.rmtree(first.data)
        with pytest.raises(httpx.TransportError):
            seen.extend(streams[0])
        assert cluster.leader() is not first
        assert api.finish(timed)["result"]["final_message"] == "Awake."
        assert api.http.get(f"/aep/v1/artifacts/{saved['result']['artifact_ids'][0]}/bytes").text == content
        legal.rpc("hold.decide", hold_id=hold, decision="approve")
        seen += api.events(held, since=seen[-1]["event_id"])
        assert seen == third.api.events(held)
        assert [[*begun, *rest] for begun, rest in zip(unbroken, streams[1:], strict=True)] == [seen, seen]
        assert (payloads(seen, "run.ended")[0]["state"], len(mail.deliveries)) == ("complete", 1)

        # With an empty folder it takes a copy, and has the same token and the same history.
        assert first.start().token == api.token
        assert alone(cluster, first).events(held) == seen


def test_a_mail_that_the_old_leader_began_is_not_sent_again(cluster):
    sending = cluster.script(tool("send_email", **LETTER), "Sent.")
    with MailSink(after_data="stall") as mail:
        cluster.configure(mail.toml())
        cluster.start()
        first, api = cluster.leader(), cluster.followers()[0].api
        run = api.run(api.agent(sending, tools=["send_email"]))
        api.rpc("hold.decide", hold_id=api.until(run, "hold.queued")["hold_id"], decision="approve")
        mail.wait_for(1)
        first.freeze()
        api = cluster.leader().api
        again = api.until(run, "hold.queued", reason="outcome_unknown")
        first.thaw()
        eventually(lambda: first.health() == {"ok": True, "role": "follower"})
        first.wait().rpc("hold.decide", hold_id=again["hold_id"], decision="mark_done")
        assert (api.finish(run)["state"], len(mail.deliveries)) == ("complete", 1)
        assert first.server_file()["pid"] == first.process.pid


@pytest.mark.parametrize("lost", ["etcd", "replicas"])
def test_without_a_quorum_writes_are_refused_and_nothing_is_lost(cluster, lost):
    provider = cluster.script("Done.")
    cluster.start()
    leader = cluster.leader()
    agent = leader.api.agent(provider)
    note(leader.api, agent, "before", "kept")
    for each in cluster.etcd if lost == "etcd" else cluster.followers():
        each.kill()
    eventually(lambda: leader.health().get("ok") is False)
    # The first is still waiting when the leader starts again, and the second comes after that.
    for _ in range(2):
        refusal = Api(leader.url, leader.api.token).refusal("agent.archive", agent_id=agent)
        assert (refusal.code, refusal.message.startswith("no_quorum: ")) == (-32603, True)
        eventually(
            lambda: (log := leader.log.read_text()).rfind("server.started") > log.rfind("restarting") > 0
        )
    assert ("etcd" if lost == "etcd" else "no majority of the replicas") in refusal.message
    assert leader.cli("cluster", "status").returncode == 1
    cluster.start()
    assert notes(leader.wait(), agent) == {"before": "kept"}
    assert leader.api.rpc("agent.get", agent_id=agent)["lifecycle_state"] != "archived"


def test_a_replica_that_was_away_catches_up_from_the_log_or_from_a_copy(cluster):
    provider, content = cluster.script("Done."), secrets.token_hex(1_500_000)
    saving = cluster.script(tool("save_artifact", name="a.txt", content=content), "Saved.")
    cluster.start()
    leader, (away, present) = cluster.leader(), cluster.followers()
    agent = leader.api.agent(provider)
    copies = lambda: away.log.read_text().count("taken a copy")  # noqa: E731
    before = copies()
    away.kill()
    note(leader.api, agent, "first", "1")
    saved = leader.api.finish(leader.api.run(leader.api.agent(saving, tools=["save_artifact"])))
    assert sum(map(len, etcd_range(cluster, "/helix/log/"))) < len(content) / 10
    assert [bool(annexes(node)) for node in (leader, present, away)] == [True, True, False]
    away.start()
    eventually(lambda: not etcd_range(cluster, "/helix/log/") and not any(map(annexes, cluster.replicas)))
    assert copies() == before

    # The log is no longer kept for one that has been forgotten.
    assert leader.api.refusal("cluster.forget", name=away.name).code == -32011
    away.kill()
    eventually(lambda: states(leader)[away.name] == "absent")
    leader.json("cluster", "forget", away.name)
    assert away.name not in states(leader)
    note(leader.api, agent, "second", "2")
    eventually(lambda: not etcd_range(cluster, "/helix/log/"))
    away.start()
    assert copies() == before + 1
    assert not list(leader.data.glob("copies.given/*/*"))
    assert notes(alone(cluster, away), agent) == {"first": "1", "second": "2"}
    assert away.api.http.get(f"/aep/v1/artifacts/{saved['result']['artifact_ids'][0]}/bytes").text == content


def test_a_replica_takes_a_copy_when_nobody_has_the_annex_that_it_missed(cluster):
    content = secrets.token_hex(500_000)
    saving = cluster.script(tool("save_artifact", name="a.txt", content=content), "Saved.")
    cluster.start()
    leader, (away, present) = cluster.leader(), cluster.followers()
    away.kill()
    saved = leader.api.finish(leader.api.run(leader.api.agent(saving, tools=["save_artifact"])))
    eventually(lambda: [each["behind"] for each in leader.api.rpc("cluster.status")["nodes"]].count(0) == 2)
    for file in annexes(leader) + annexes(present):
        file.unlink()
    before = away.log.read_text().count("taken a copy")
    away.launch()
    eventually(lambda: away.log.read_text().count("taken a copy") > before)
    api = alone(cluster, away)
    assert api.http.get(f"/aep/v1/artifacts/{saved['result']['artifact_ids'][0]}/bytes").text == content


def test_followers_keep_up_with_many_entries_of_nearly_the_largest_size(cluster):
    provider = cluster.script("Done.")
    cluster.start()
    leader, (away, _) = cluster.leader(), cluster.followers()
    agent = leader.api.agent(provider)
    away.kill()
    values = {f"key{number}": secrets.token_hex(number * 2500) for number in range(1, 41)}
    for key, value in values.items():
        note(leader.api, agent, key, value)
    away.start()
    assert notes(alone(cluster, away), agent) == values


def test_an_erasure_reaches_every_replica_and_etcd_never_held_the_text(cluster):
    private = secrets.token_hex(12)
    work = calls(
        ("learning_memory_write", {"namespace": "n", "key": private, "value": private}), text=private
    )
    provider = cluster.script(work, "Done.")
    cluster.start()
    leader, (present, away) = cluster.leader(), cluster.followers()
    api = present.api
    api.finish(api.run(api.agent(provider), private, subject_ids=["sub_pat"]))
    eventually(lambda: all(private.encode() in node.stored_bytes() for node in cluster.replicas))
    away.kill()
    eventually(lambda: states(leader)[away.name] == "absent")

    manifest = api.rpc("subject.erase", subject_id="sub_pat", mode="redact")
    assert [(each["id"], each["reason"]) for each in manifest["retained"]] == [
        (away.name, "erased_when_it_returns")
    ]
    assert [node for node in cluster.replicas if private.encode() in node.stored_bytes()] == [away]
    away.start()
    eventually(lambda: b'"purged":0' not in b"".join(etcd_range(cluster, "/helix/state/replicas/")))
    assert private.encode() not in away.stored_bytes()
    in_etcd = b"".join(path.read_bytes() for path in cluster.etcd[0].data.rglob("*") if path.is_file())
    assert (b"/helix/log/" in in_etcd, private.encode() in in_etcd, b"run_0" in in_etcd) == (
        True,
        False,
        False,
    )


def test_a_single_nodes_folder_founds_the_cluster_and_a_backup_leaves_it(cluster, helix):
    run = helix.play(tool("sleep", duration_seconds=600), "Done.")
    helix.api.until(run, "run.waiting")
    token, reader = helix.api.token, helix.key("reader", "aep:*").token
    helix.kill()
    shutil.move(helix.data, cluster["c"].data)
    shutil.copytree(cluster["c"].data, cluster.folder / "second")
    cluster.configure(helix.config.read_text().replace('file = "', f'file = "{helix.folder}/'))
    cluster.start()
    assert {node.api.token for node in cluster.nodes} == {token}
    assert cluster["c"].stop() == 0
    api = Api(cluster["a"].url, reader)
    cluster.leader()
    api.rpc("run.continue", run_id=run)
    assert api.finish(run)["state"] == "complete"

    # On its own, a replica's folder would write a second history.
    cluster["c"].config.write_text("")
    refused = cluster["c"].cli("runs")
    assert (refused.returncode, "is a replica's data folder" in refused.stderr) == (2, True)
    # Another folder with data is never overwritten.
    other = cluster.add("d")
    shutil.move(cluster.folder / "second", other.data)
    other.write_config()
    refused = other.cli("serve", "--listen", other.listen, timeout=60)
    assert (refused.returncode, "has data of its own" in refused.stderr) == (2, True)
    other.config.write_text("")
    assert other.json("show", run)["state"] == "sleeping"
    other.json("stop")

    follower = cluster.followers()[0]
    later = follower.wait().run(follower.api.rpc("run.get", run_id=run)["agent_id"])
    follower.json("backup", cluster.folder / "backup")
    assert "backup.made" in follower.log.read_text()
    metrics = follower.api.http.get("/metrics").text
    assert ("helix_cluster_has_leader 1" in metrics, 'nodes{state="follower"} 1' in metrics) == (True, True)
    helix.json("restore", cluster.folder / "backup")
    assert helix.start().rpc("run.get", run_id=run)["state"] == "complete"
    assert helix.api.rpc("run.get", run_id=later)["id"] == later


def test_etcd_is_reached_with_a_client_certificate(tmp_path):
    certs = tmp_path / "etcd-certs"
    certs.mkdir()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /O=etcd -keyout node.key -out node.pem"
    subprocess.run(
        ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=certs, check=True
    )
    shutil.copy(certs / "node.pem", certs / "ca.pem")
    with Cluster(tmp_path, replicas=1) as cluster:
        [member], [node] = cluster.etcd, cluster.nodes
        member.url = member.url.replace("http:", "https:")
        files = {"cert-file": "node.pem", "key-file": "node.key", "trusted-ca-file": "ca.pem"}
        member.launch({flag: certs / file for flag, file in files.items()} | {"client-cert-auth": "true"})
        node.launch()
        eventually(lambda: "certificate" in node.log.read_text())
        node.kill()
        node.table["etcd_certs"] = str(certs)
        assert node.start().rpc("cluster.status")["leader"] == "a"


def test_when_etcds_data_is_lost_a_detached_replica_founds_the_cluster_again(cluster):
    provider = cluster.script("Done.")
    cluster.start()
    leader = cluster.leader()
    agent = leader.api.agent(provider)
    note(leader.api, agent, "before", "kept")
    for each in cluster.nodes + cluster.etcd:
        each.kill()
    shutil.rmtree(cluster.etcd[0].data)
    cluster.etcd[0].start()
    refused = leader.cli("serve", "--listen", leader.listen, timeout=60)
    assert (refused.returncode, "helix cluster detach" in refused.stderr) == (2, True)
    leader.json("cluster", "detach")
    for node in cluster.replicas:
        if node is not leader:
            shutil.rmtree(node.data)
    cluster.start()
    leader.stop()
    assert notes(cluster.leader().api, agent) == {"before": "kept"}
