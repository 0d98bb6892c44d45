"""One replica with executors, which needs no etcd: who may join, and what any node's port does."""

import json
import shutil
import socket
import ssl

import pytest
from cluster import Cluster, certify
from harness import Api, eventually, payloads, tool


@pytest.fixture
def pair(tmp_path):
    with Cluster(tmp_path, replicas=1, executors=1, etcd=0) as cluster:
        yield cluster


def problems(node):
    return "\n".join(node.api.rpc("cluster.status")["problems"])


def linked(node):
    return [each["name"] for each in node.api.rpc("cluster.status")["nodes"] if each["state"] != "absent"]


def test_an_executor_takes_calls_streams_and_keys_for_the_leader(pair):
    content = "line\n" * 700_000
    save = tool("save_artifact", name="big.txt", content=content)
    provider = pair.script(save, tool("sleep", duration_seconds=600), "Done.")
    pair.start()
    leader, executor = pair["a"], pair["x1"]
    assert executor.health() == {"ok": True, "role": "executor"}
    assert executor.server_file()["public_key"] == leader.server_file()["public_key"]
    executor.env["HELIX_TOKEN"] = leader.api.token

    api = executor.api
    run = api.run(api.agent(provider, tools=["save_artifact"]))
    api.until(run, "run.waiting")
    api.rpc("run.continue", run_id=run)
    events = api.events(run)
    assert events == leader.api.events(run)
    assert api.events(run, since=events[3]["event_id"]) == events[4:]
    artifact = api.rpc("artifact.list", run_id=run)["items"][0]["id"]
    assert api.http.get(f"/aep/v1/artifacts/{artifact}/bytes").text == content
    # An answer of several pieces.
    batch = [{"jsonrpc": "2.0", "id": "i" * 5000, "method": "run.get", "params": {"run_id": run}}] * 500
    assert {each["result"]["state"] for each in api.http.post("/aep/v1/rpc", json=batch).json()} == {
        "complete"
    }
    exported = executor.folder / "run.jsonl"
    assert executor.cli("export", run, "-o", exported).returncode == 0
    assert [node.cli("verify", exported).returncode for node in pair.nodes] == [0, 0]

    reader = Api(executor.url, leader.key("reader", "run.read").token)
    assert reader.rpc("run.get", run_id=run)["id"] == run
    assert reader.refusal("run.cancel", run_id=run).code == -32001
    assert Api(executor.url, "hlx_wrong").refusal("run.list").code == -32000
    assert api.http.get("/aep/v1/runs/run_none/events").status_code == 404
    assert api.http.get("/.well-known/oauth-authorization-server").json()["issuer"] == executor.url


def test_what_is_about_one_node_stays_on_it(pair):
    pair.start()
    leader, executor = pair["a"], pair["x1"]
    assert executor.api.rpc("node.status")["pid"] == executor.process.pid
    [answer] = executor.api.http.post(
        "/aep/v1/rpc", json=[{"jsonrpc": "2.0", "id": 1, "method": "node.stop"}]
    ).json()
    assert "cannot be part of a batch" in answer["error"]["message"]
    assert "back up a replica" in executor.cli("backup", pair.folder / "backup").stderr
    assert executor.json("stop") == {"stopped": True}
    assert executor.process.wait() == 0
    eventually(lambda: linked(leader) == ["a"])
    refused = executor.cli("runs")
    assert (refused.returncode, "started with `helix serve`" in refused.stderr) == (2, True)


def test_without_its_leader_a_node_says_so_and_then_goes_on(pair):
    provider = pair.script(tool("sleep", duration_seconds=600), "Done.")
    pair.start()
    leader, api = pair["a"], pair["x1"].api
    run = api.run(api.agent(provider))
    stream = api.stream(run)
    seen = [next(stream)]
    leader.freeze()
    assert api.refusal("run.continue", run_id="run_none").message.startswith("outcome_unknown: ")
    seen += stream
    assert api.refusal("run.list").message.startswith("no_quorum: ")
    assert api.http.get("/healthz").status_code == 503
    assert api.rpc("cluster.status")["leader"] is None
    leader.thaw()
    eventually(lambda: pair["x1"].health().get("ok"))
    api.rpc("run.continue", run_id=run)
    seen += api.events(run, since=seen[-1]["event_id"])
    assert seen == leader.api.events(run)
    assert len(payloads(seen, "run.ended")) == 1


def test_strangers_are_refused(pair, tmp_path):
    certify(tmp_path / "foreign", "x2", "executor")
    pair.start()
    leader = pair["a"]
    unlinked = leader.log.read_text().count("cluster.unlinked")
    foreign = pair.add("x2", "executor", certs=str(tmp_path / "foreign" / "x2"))
    twin = pair.add("x3", "executor", certs=str(pair.certs / "x1"))
    for node in (foreign, twin):
        node.launch()

    eventually(lambda: "the TLS handshake failed" in foreign.log.read_text())
    eventually(lambda: "has the certificate of x1 too" in problems(leader))
    assert linked(leader) == ["a", "x1"]
    assert leader.log.read_text().count("cluster.unlinked") == unlinked
    for node in (foreign, twin):
        assert eventually(node.health) == {"ok": False, "role": "executor"}
        assert leader.api.token.encode() not in node.stored_bytes()


@pytest.mark.parametrize("tls", [False, True])
def test_a_caller_with_no_certificate_hears_nothing(pair, tls):
    pair.start()
    host, port = pair["a"].address.split(":")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection((host, int(port)), timeout=30) as plain:
        try:
            with context.wrap_socket(plain) if tls else plain as connection:
                connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
                heard = connection.recv(4096)
        except (ssl.SSLError, ConnectionError):
            heard = b""
    assert len(heard) <= len("an alert")
    assert linked(pair["a"]) == ["a", "x1"]


def test_a_replica_that_forgets_etcd_or_its_prefix_never_leads(tmp_path):
    with Cluster(tmp_path, replicas=1) as cluster:
        cluster.start()
        other = cluster.add("b", etcd=[])
        other.write_config()
        refused = other.cli("serve", "--listen", other.listen, timeout=60)
        assert (refused.returncode, "has no `etcd`" in refused.stderr) == (2, True)

        other.table |= {"etcd": [cluster.etcd[0].url], "etcd_prefix": "/helx/"}
        other.launch()
        eventually(lambda: "b: a keeps a journal that this etcd does not know" in problems(cluster["a"]))
        assert other.health() == {"ok": False, "role": "joining"}
        assert "b has not joined the cluster yet" in other.cli("runs").stderr
        other.kill()
        del other.table["etcd_prefix"]
        assert other.start().token == cluster["a"].api.token


def test_an_executor_keeps_to_its_own_cluster(pair):
    pair.start()
    leader, executor = pair["a"], pair["x1"]
    rival = pair.add("b", peers=[])
    rival.start()
    leader.kill()
    executor.kill()
    executor.launch()
    eventually(lambda: "b and x1 are not linked: they belong to different clusters" in problems(rival))
    assert executor.health() == {"ok": False, "role": "executor"}
    assert rival.api.token.encode() not in executor.stored_bytes()

    # Alone, it would pass for the cluster.
    executor.kill()
    executor.config.write_text("")
    refused = executor.cli("serve", "--listen", executor.listen, timeout=60)
    assert (refused.returncode, "is an executor's data folder" in refused.stderr) == (2, True)
    executor.json("cluster", "detach")
    assert executor.start().rpc("cluster.status")["leader"] == "b"


def test_any_node_names_an_etcd_member_that_is_down(tmp_path):
    with Cluster(tmp_path, replicas=1, executors=1, etcd=3) as cluster:
        cluster.start()
        first, second, _ = cluster.etcd
        status = lambda: cluster["x1"].cli("cluster", "status").stdout  # noqa: E731
        first.kill()
        eventually(lambda: f"{first.url} cannot be reached" in status())
        second.kill()
        eventually(lambda: "a: etcd: " in status())

        mistaken = cluster.add("b", etcd=[cluster["a"].url])
        mistaken.launch()
        eventually(lambda: cluster["a"].url + ": it closed the connection" in mistaken.log.read_text())


def test_a_changed_table_asks_for_a_restart(pair):
    pair.start()
    pair["a"].table["slots"] = 99
    pair["a"].write_config()
    assert pair["a"].api.rpc("node.status")["config_problems"] == [
        "[cluster] has changed, which takes a restart"
    ]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"certs": "nowhere"}, "nowhere/node.pem is missing"),
        ({"certs": "mixed"}, "mixed/node.key cannot be read as the key"),
        ({"certs": "../certs/x1"}, "has the role executor, and this node's role is replica"),
        ({"role": "executor", "peers": ["127.0.0.1:1"]}, "`helix cluster certs DIR a --executor`"),
        ({"listen": "127.0.0.1"}, "is not HOST:PORT"),
        ({"listen": "127.0.0.1:0"}, "listen needs a port"),
        ({"peers": ["http://127.0.0.1:7431"]}, "is not HOST:PORT"),
        ({"etcd": ["127.0.0.1:2379"]}, "must begin with http://"),
        ({"etcd": ["http://root:secret@127.0.0.1:2379"]}, "takes no login"),
        ({"role": "executor", "peers": []}, "needs the replicas' addresses"),
    ],
)
def test_a_bad_table_is_named(pair, table, said):
    node = pair["a"]
    shutil.copytree(pair.certs / "a", node.folder / "mixed")
    shutil.copy(pair.certs / "x1" / "node.key", node.folder / "mixed")
    node.table |= table
    node.write_config()
    refused = node.cli("serve", "--listen", node.listen, timeout=60)
    assert (refused.returncode, said in refused.stderr) == (2, True), json.dumps(refused.stderr)


def test_a_stream_that_loses_its_leader_within_an_event_shows_no_part_of_it(pair):
    save = tool("save_artifact", name="big.txt", content="x" * 20_000_000)
    provider = pair.script(save, tool("sleep", duration_seconds=600), "Done.")
    pair.start()
    leader, api = pair["a"], pair["x1"].api
    run = api.run(api.agent(provider, tools=["save_artifact"], budgets={"tokens_per_cycle": 10**9}))
    leader.api.until(run, "run.waiting")
    stream = api.stream(run)
    seen = [next(stream)]
    leader.kill()
    leader.start().rpc("run.continue", run_id=run)
    seen += stream
    if seen[-1]["type"] != "run.ended":
        seen += leader.api.events(run, since=seen[-1]["event_id"])
    assert seen == leader.api.events(run)
