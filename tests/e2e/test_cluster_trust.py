"""What an executor's certificate gives, tried by a node that speaks for itself."""

import json
import socket
import ssl
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import Cluster
from harness import Api, eventually, payloads
from missions import FIX, command
from test_cluster_missions import Town

HEADER = struct.Struct("<cxHiQQ")
DENIED = -32001


class Peer:
    """Connects to `node` with the certificate in `certs`, and says `claims` of itself. Its name must sort
    after the node's."""

    def __init__(self, node, certs, **claims):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(certs / "ca.pem")
        context.load_cert_chain(certs / "node.pem", certs / "node.key")
        host, port = node.address.split(":")
        self.socket = context.wrap_socket(socket.create_connection((host, int(port)), timeout=60))
        self.incoming, self.calls = self.socket.makefile("rb"), 0
        version = json.loads(self.read()[-1])["version"]
        self.hello = {"name": certs.name, "role": "executor", "version": version, "agrees": True} | claims
        self.send(b"H", json.dumps(self.hello).encode())
        while not (hello := json.loads(self.read()[-1]))["agrees"] and not hello["refusal"]:
            pass
        self.refusal = hello["refusal"]

    def send(self, kind, body, number=0, topic=b"", code=0):
        self.socket.sendall(HEADER.pack(kind, len(topic), code, number, len(body)) + topic + body)

    def read(self):
        kind, topic_bytes, code, number, body_bytes = HEADER.unpack(self.incoming.read(HEADER.size))
        return kind, code, number, self.incoming.read(topic_bytes).decode(), self.incoming.read(body_bytes)

    def next(self, wanted):
        while (frame := self.read())[0] != wanted:
            self.send(b"H", json.dumps(self.hello).encode())
        return frame[1:]

    def call(self, topic, request=""):
        """Its code and bytes."""
        self.calls += 1
        self.send(b"C", request.encode(), self.calls, topic.encode())
        code, _, _, body = self.next(b"A")
        return code, body

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        self.incoming.close()
        self.socket.close()


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, replicas=1) as made:
        made.start()
        made.add("x1", "executor")
        yield made


def test_an_executor_is_refused_all_that_is_for_replicas(cluster):
    leader = cluster["a"]
    with Peer(leader, cluster.certs / "x1") as executor:
        code, identity = executor.call("identity")
        assert (code, leader.api.token.encode() in identity) == (0, False)
        for topic in (
            *("copy.begin", "copy.file", "copy.end", "annex.give", "annex.take", "journal.piece"),
            *("mission.inventory", "mission.ref", "mission.take", "mission.tidy", "mission.checkout"),
            *("mission.work", "mission.recall", "backup.started", "backup.abandoned"),
        ):
            assert executor.call(topic, "{}")[0] == DENIED, topic
        # What it forwards counts for as much as the token in it.
        forwarded = json.dumps({"method": "GET", "path": "/api/me/subjects"}) + "\n"
        assert b'"status":401' in executor.call("http.request", forwarded)[1]

    cluster.add("b")
    with Peer(leader, cluster.certs / "b", role="replica") as replica:
        assert leader.api.token.encode() in replica.call("identity")[1]
        assert replica.call("copy.begin", "{}")[0] == 0


def test_a_node_is_what_its_certificate_says(cluster):
    leader, certs = cluster["a"], cluster.certs / "x1"
    for claim in ({"role": "replica"}, {"term": 99}, {"has_journal": True}, {"position": 99}, {"name": "b"}):
        with Peer(leader, certs, **claim) as peer:
            assert peer.refusal.startswith("x1 is refused: it"), claim
    with Peer(leader, certs) as peer:
        peer.hello["role"] = "replica"
        peer.send(b"H", json.dumps(peer.hello).encode())
        with pytest.raises((struct.error, OSError)):
            peer.call("copy.begin", "{}")
    assert (leader.leads(), list(leader.data.glob("copies.given/*"))) == (True, [])


def test_a_certificate_with_no_role_is_refused_at_both_ends(cluster):
    certs, executor = cluster.certs / "x1", cluster["x1"]
    issue = "req -x509 -key node.key -subj /CN=x1 -CA ../ca.pem -CAkey ../ca.key -out node.pem"
    subprocess.run(["openssl", *issue.split()], cwd=certs, check=True)
    with Peer(cluster["a"], certs) as peer:
        assert "its certificate names no role" in peer.refusal
    executor.write_config()
    refused = executor.cli("serve", "--listen", executor.listen, timeout=60)
    assert (refused.returncode, "helix cluster certs DIR x1 --executor" in refused.stderr) == (2, True)


def test_an_executor_has_only_a_token_of_its_own_and_gives_up_the_owners(cluster):
    leader, executor = cluster["a"], cluster["x1"]
    executor.data.mkdir()
    (executor.data / "owner.token").write_text(leader.api.token + "\n")
    executor.launch()
    eventually(lambda: "has given up the cluster's owner token" in executor.log.read_text())
    eventually(lambda: (executor.server_file() or {}).get("token") not in (None, leader.api.token))
    assert executor.wait().rpc("node.status")["pid"] == executor.process.pid
    assert leader.api.token.encode() not in executor.stored_bytes()

    assert Api(leader.url, executor.server_file()["token"]).refusal("run.list").code == -32000
    assert "Put a key in HELIX_TOKEN" in executor.cli("runs").stderr
    assert "on a replica" in executor.cli("console").stderr
    assert executor.json("runs", env={"HELIX_TOKEN": leader.key("reader", "run.read").token}) == []
    assert executor.json("cluster", "status")["leader"] == "a"
    assert executor.json("stop") == {"stopped": True}


def test_an_executor_reads_a_mirror_only_while_it_is_sent_a_job_in_it(tmp_path):
    with Town(tmp_path) as town:
        town.begin(command("fix", FIX))
        leader = town["a"]
        assert town.verified(town.launch())
        [mirror] = (path.name for path in (leader.data / "mirrors").glob("*/"))
        pack = json.dumps({"mirror": mirror, "wants": [town.repo.git("rev-parse", "HEAD")]})
        town["x1"].kill()
        eventually(lambda: "x1" not in town.status())

        with Peer(leader, town.certs / "x1", slots=1) as executor:

            def reads():
                return [executor.call("mission.pack", pack)[0], executor.call("mission.settings", mirror)[0]]

            assert reads() == [DENIED, DENIED]
            run = town.launch()
            _, number, topic, _ = executor.next(b"C")
            assert (topic, reads()) == ("mission.take", [0, 0])
            assert executor.call("mission.settings", "0" * len(mirror))[0] == DENIED
            outside = json.dumps({"mirror": mirror, "place": "../../owner.token"})
            assert executor.call("mission.lfs", outside)[1] == b"the mirror has no such content"
            executor.send(b"A", b"true", number)
            assert (executor.next(b"C")[2], reads()) == ("mission.work", [DENIED, DENIED])
        town.api.rpc("run.cancel", run_id=run)


@pytest.mark.parametrize("claim", ["another mission's ref", "another home's mirror"])
def test_an_executors_reply_reaches_only_its_own_mission(tmp_path, claim):
    with Town(tmp_path) as town:
        town.begin(command("fix", FIX))
        leader, earlier = town["a"], town.launch()
        town.verified(earlier)
        [mirror], refs = (path.name for path in (leader.data / "mirrors").glob("*/")), town.refs("a")
        town["x1"].kill()
        eventually(lambda: "x1" not in town.status())

        with Peer(leader, town.certs / "x1") as executor, ThreadPoolExecutor() as pool:
            launched = pool.submit(town.launch, node="x1")
            while (call := executor.next(b"C"))[2] == "mission.checkout":
                executor.send(b"A", json.dumps({"node": "a", "root": str(town.repo.path)}).encode(), call[1])
            run, commit = launched.result(), town.repo.git("rev-parse", "HEAD")
            survey = dict.fromkeys(("base", "origin", "start"), commit) | {"root": "/any", "mirror": mirror}
            ref = f"{earlier}/attempt-1" if "ref" in claim else f"{run}/start"
            executor.send(b"A", json.dumps({"reply": survey, "to_keep": {ref: commit}}).encode(), call[1])
            [ending] = payloads(town.api.events(run), "run.ended")
        assert ("not this mission's" if "ref" in claim else "not this checkout's") in str(ending)
        assert town.refs("a") == refs
