"""Missions on real nodes. Each has a mount namespace in which the other nodes' folders are empty, and so
is the user's, unless the node is one of their machines."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import threading
import uuid

import pytest
from browser import Console
from cluster import Cluster, Loopback
from harness import Helix, eventually, payloads
from missions import (
    BUG,
    CURE,
    FIX,
    FIXED_TESTS,
    ORDERS,
    Repo,
    Team,
    command,
    edit,
    processes_with,
    strategies,
)
from mocks.model import MockModel, call
from playwright.sync_api import expect

SIGNED_FIX = f"node-name > where.txt; {FIX}"
#: `gate` returns once the test has opened it on that node.
GATED_FIX = f"gate; {SIGNED_FIX}"


class Machine(Loopback):
    def __init__(self, town, name):
        self.town, self.name = town, name

    @property
    def wrapper(self):
        hidden = [node.folder for node in self.town.nodes if node.name != self.name]
        hidden += [] if self.name in self.town.users else [self.town.user]
        script = "".join(f"mount -t tmpfs none {shlex.quote(str(path))}; " for path in hidden)
        script += "" if self.name in self.town.neighbours else f"hostname {self.name}; "
        return ("unshare", "-Urmu", "sh", "-ec", script + 'exec "$@"', "sh")


class Town(Cluster):
    """Replicas have no slots and executors one. The checkout is on the nodes in `users`. Each seems to be a
    machine of its own, except that the `neighbours` share one."""

    def __init__(self, folder, replicas=1, executors=1, users=("a",), neighbours=()):
        self.user, self.users, self.neighbours = folder / "user", set(users), set(neighbours)
        self.user.mkdir()
        (self.user / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.env = {"HOME": str(self.user), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.repo = Repo(self.user / "my parcels", self.env)
        self.marker = f"0.05{uuid.uuid4().int % 10**9}"
        super().__init__(folder, replicas, executors, int(replicas > 1), lambda name: Machine(self, name))

    def add(self, name, role="replica", **table):
        node = super().add(name, role, slots=int(role == "executor"), **table)
        home = self.user if name in self.users else node.folder / "home"
        node.env = self.env | {"HOME": str(home), "PATH": f"{node.folder}/tools:/usr/bin:/bin"}
        self.install(name, "node-name", f"echo {name}")
        self.install(name, "gate", f'until [ -e "$0.open" ]; do sleep {self.marker}; done')
        return node

    def install(self, name, program, script):
        path = self[name].folder / "tools" / program
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def open_gate(self, name):
        (self[name].folder / "tools/gate.open").touch()

    def is_at_gate(self):
        return processes_with(self.marker)

    def begin(self, *tables):
        self.configure(*tables)
        self.start()
        eventually(lambda: len(self.status()) == len(self.nodes))
        return self

    @property
    def api(self):
        return self.leader().api

    def status(self):
        nodes = self.api.rpc("cluster.status")["nodes"]
        return {node["name"]: node["busy"] for node in nodes if node["state"] != "absent"}

    def launch(self, goal="", through=None, **inputs):
        api = self[through].api if through else self.api
        return api.run("agt_mission", goal, inputs={"repo": str(self.repo.path)} | inputs)

    def verified(self, run_id):
        result = self.api.finish(run_id)["result"]
        assert result["verdict"] == "verified", result
        return result

    def show(self, result, path="where.txt"):
        return self.repo.git("show", f"{result['branch']}:{path}")

    def journey(self, run_id):
        """Each node that an attempt came to, and `-node` for each that it left."""
        signs = {"attempt.placed": "", "attempt.displaced": "-"}
        return [
            signs[e["type"]] + e["payload"]["node"] for e in self.api.events(run_id) if e["type"] in signs
        ]

    def refs(self, name):
        """The missions' refs that a node's mirrors keep."""
        found = {}
        for mirror in (self[name].data / "mirrors").glob("*"):
            listing = [
                "git",
                "--git-dir",
                mirror,
                "for-each-ref",
                "--format=%(refname:lstrip=2) %(objectname)",
            ]
            lines = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
            found |= dict(line.split() for line in lines if not line.startswith("bases/"))
        return found


def test_an_attempt_runs_on_an_executor_that_cannot_see_the_checkout(tmp_path):
    with Town(tmp_path) as town:
        (town.repo.path / "big.bin").write_bytes(os.urandom(3 << 20))
        town.repo.sh("git add .; git commit -qm Big; git tag -am Release v1; echo draft > notes.txt")
        town.repo.sh("mkdir parcels/__pycache__; echo old > parcels/__pycache__/x.pyc")
        town["a"].table["slots"] = 1
        facts = "(node-name; pwd; git describe; cat notes.txt; wc -c < big.bin; echo $TZ $HOME) > where.txt"
        town.begin(command("fix", f"{facts}; {FIX}"))
        before = town.repo.digest()
        done = town["a"].cli("mission", "--repo", town.repo.path, "--json", env={"TZ": "Asia/Tokyo"})
        result = json.loads(done.stdout)
        assert result["verdict"] == "verified" and town.repo.digest() == before
        node, folder, version, notes, size, zone_and_home = town.show(result).splitlines()
        assert (node, folder, notes, int(size)) == ("x1", str(town.repo.path), "draft", 3 << 20)
        assert version.startswith("v1-1-") and zone_and_home == f"Asia/Tokyo {town['x1'].folder}/home"
        assert town.repo.git("log", "-1", "--format=%an", result["branch"]) == "Test"
        assert "attempt 1 on x1" in done.stderr
        assert "Attempt 1 ran on `x1`" in town["a"].cli("report", result["run_id"]).stdout

        eventually(lambda: not town.refs("x1") and town.status() == {"a": 0, "x1": 0})
        town["x1"].kill()
        assert CURE in town["a"].cli("diff", result["run_id"], "--attempt", "1").stdout
        assert town["a"].cli("apply", result["run_id"]).returncode == 0
        assert CURE.encode() in town.repo.read(ORDERS)


def test_attempts_fill_the_free_slots_and_then_queue(tmp_path):
    with Town(tmp_path, executors=2) as town:
        town.begin(command("fix", GATED_FIX))
        runs = [town.launch() for _ in range(2)]
        assert {town.api.until(run_id, "attempt.placed")["node"] for run_id in runs} == {"x1", "x2"}
        third, cancelled = town.launch(), town.launch()
        for run_id in (third, cancelled):
            assert town.api.until(run_id, "mission.delayed") == {"attempt": 1, "reason": "no slot is free"}
        assert town.status() == {"a": 0, "x1": 1, "x2": 1}
        town.api.rpc("run.cancel", run_id=cancelled)
        town.open_gate("x2")
        assert town.show(town.verified(third)) == "x2"
        town.open_gate("x1")
        assert {town.show(town.verified(run_id)) for run_id in runs} == {"x1", "x2"}
        assert town.journey(cancelled) == []
        eventually(lambda: town.status() == {"a": 0, "x1": 0, "x2": 0})


def test_dependencies_keep_a_mission_at_home_unless_setup_makes_them(tmp_path):
    with Town(tmp_path) as town:
        test = "def test_vendored():\n    assert open('vendor/lib.txt').read()\n"
        town.repo.commit({".gitignore": "vendor/\n", "tests/test_vendor.py": test})
        town.repo.write({"vendor/lib.txt": "mine\n"})
        town.begin(command("fix", f"{SIGNED_FIX}; cat vendor/lib.txt >> where.txt"))
        run_id = town.launch()
        assert town.show(town.verified(run_id)) == "a\nmine"
        assert "vendor installed" in town.api.until(run_id, "mission.housed")["tie"]
        assert not list((town["x1"].data / "mirrors").glob("*"))

        town.repo.commit(
            {".helix.toml": 'setup = "mkdir -p vendor; echo set up on $(node-name) > vendor/lib.txt"'}
        )
        assert town.show(town.verified(town.launch())) == "x1\nset up on x1"
        assert town.show(town.verified(town.launch(no_sandbox=True))) == "a\nset up on a"


def test_a_granted_secret_stays_on_the_home(tmp_path):
    with Town(tmp_path) as town:
        secret = town["a"].env["VENDOR_TOKEN"] = uuid.uuid4().hex
        script = f'[ -n "$VENDOR_TOKEN" ] && node-name > where.txt && {FIX}'
        town.begin(command("fix", script) + 'env = ["VENDOR_TOKEN"]\n')
        run_id = town.launch()
        assert town.show(town.verified(run_id)) == "a"
        assert town.api.until(run_id, "attempt.placed")["tie"] == "it is granted variables"
        assert secret.encode() not in town["x1"].stored_bytes()


@pytest.mark.parametrize("needed_by", ["a passing test", "a target", "the strategy"])
def test_a_node_that_lacks_a_tool_costs_no_attempt(tmp_path, needed_by):
    with Town(tmp_path) as town:
        town.install("a", "special", "true")
        uses = "import subprocess\nfrom parcels import orders\ndef test_tool():\n"
        if needed_by == "a target":
            uses += f"    assert {CURE!r} in open(orders.__file__).read()\n"
        if needed_by != "the strategy":
            town.repo.commit({"tests/test_tool.py": uses + "    subprocess.run('special')\n"})
        town.begin(command("fix", f"special && {FIX}" if needed_by == "the strategy" else FIX))
        run_id = town.launch()
        assert len(town.verified(run_id)["attempts"]) == 1
        assert town.journey(run_id) == ["x1", "-x1", "a"]


def test_a_command_on_a_killed_executor_is_paid_for_and_done_again(tmp_path):
    with Town(tmp_path, executors=2) as town:
        town.open_gate("x2")
        town.begin(command("fix", GATED_FIX, cost_usd=0.1))
        run_id = town.launch()
        eventually(town.is_at_gate)
        town["x1"].kill()
        result = town.verified(run_id)
        assert town.show(result) == "x2" and len(result["attempts"]) == 1
        assert result["cost_usd"] == pytest.approx(0.4 + 0.1)
        assert town.journey(run_id) == ["x1", "-x1", "x2"]
        report = town["a"].cli("report", run_id).stdout
        assert (
            "It left `x1`: the node was lost" in report and "$0.4000 went on work that was cut off" in report
        )


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_a_models_attempt_goes_on_in_its_files_and_a_late_reply_is_dropped(tmp_path, fault):
    sign = "node-name >> where.txt"
    steps = [call("shell", command=each) for each in (sign, f"gate; {sign}", f"gate; {sign}")]
    resumed, finish = threading.Event(), threading.Event()

    def step(request):
        if request.turn == 2:
            resumed.set()
            assert finish.wait(60)
        return [*steps, edit(BUG, CURE)]

    with Town(tmp_path, executors=2) as town, MockModel(Team(step)) as model:
        town.open_gate("x2")
        town.begin(model.toml() + strategies("fast"))
        run_id = town.launch()
        eventually(town.is_at_gate)
        getattr(town["x1"], fault)()
        assert resumed.wait(60)
        # A frozen node's command runs on, so the node has a reply to give when it thaws.
        town.open_gate("x1")
        kept = town.refs("a")
        town["x1"].thaw() if fault == "freeze" else town["x1"].start()
        eventually(lambda: "x1" in town.status() and not town.refs("x1"))
        assert town.refs("a") == kept
        finish.set()
        result = town.verified(run_id)
        assert town.show(result) == "x1\nx2\nx2" and len(result["attempts"]) == 1
        assert town.journey(run_id) == ["x1", "-x1", "x2"]


def test_an_executor_stops_the_jobs_of_a_lost_leader_and_keeps_cancelled_work(tmp_path):
    with Town(tmp_path) as town:
        marker = f"300.{uuid.uuid4().int % 10**9}"
        town.begin(command("slow", f"echo half > half.txt; sleep {marker}"))
        run_id = town.launch()
        eventually(lambda: processes_with(marker))
        town["a"].kill()
        eventually(lambda: not processes_with(marker))
        town["a"].start()
        eventually(lambda: processes_with(marker))
        town.api.rpc("run.cancel", run_id=run_id)
        eventually(lambda: "+half" in town["a"].cli("diff", run_id, "--attempt", "1").stdout)
        assert not processes_with(marker)


def test_the_home_is_the_node_that_has_the_checkout_and_is_waited_for(tmp_path):
    with Town(tmp_path, executors=3, users=("x2", "x3")) as town:
        town["x2"].table["slots"] = town["x3"].table["slots"] = 0
        town.begin(command("fix", GATED_FIX))
        create = {"agent_id": "agt_mission", "goal": "", "inputs": {"repo": str(town.repo.path)}}
        assert "x2 and x3; choose one with --node" in town.api.refusal("run.create", **create).message
        for node, complaint in (("x1", "is not a folder on x1"), ("x9", "no node named 'x9'")):
            refused = town["a"].cli("mission", "--repo", town.repo.path, "--node", node)
            assert refused.returncode == 2 and complaint in refused.stderr
        assert (
            "only the owner" in town["a"].key("guest", "run.create").refusal("run.create", **create).message
        )

        run_id = town.launch(through="x3")
        eventually(town.is_at_gate)
        town["x3"].kill()
        town.open_gate("x1")
        assert "x3, which has the checkout, is absent" in town.api.until(run_id, "mission.delayed")["reason"]
        assert CURE in town["a"].cli("diff", run_id).stdout
        assert "x3, which has the checkout" in town["a"].cli("apply", run_id).stderr
        # Now only one node has it.
        other = town.launch()
        assert town.api.until(other, "mission.housed")["home"] == "x2"
        town["x3"].start()
        assert town.show(town.verified(run_id)) == "x1"
        later = town.launch("Go on", check=["grep more where.txt"], **{"from": run_id})
        assert town.api.until(later, "mission.housed")["home"] == "x3"
        mirrors = [town.api.until(each, "mission.surveyed")["mirror"] for each in (run_id, later, other)]
        assert mirrors[0] == mirrors[1] != mirrors[2]


def test_a_mission_outlives_its_leader_and_home_and_their_disk(tmp_path):
    phases = [
        {"goal": "Mend the discounts", "must_pass": FIXED_TESTS},
        {"goal": "Add VAT", "must_pass": ["tests/test_vat.py::test_rate"]},
    ]
    test = "def test_rate():\n    from parcels.vat import RATE\n    assert RATE == 20\n"

    def step(request):
        if "now:\nAdd VAT" not in request.text:
            return [edit(BUG, CURE)]
        return [
            call("shell", command="echo 'RATE = 20' >> parcels/vat.py"),
            call("shell", command=f"gate; printf %s {shlex.quote(test)} >> tests/test_vat.py"),
        ]

    with Town(tmp_path, replicas=3, users="abc") as town, MockModel(Team(step, [phases])) as model:
        town.begin(model.toml() + strategies("fast"))
        old, (absent, witness) = town.leader(), town.followers()
        absent.kill()
        run_id = town.launch("Mend the discounts, and add VAT")
        eventually(town.is_at_gate)
        checkpoint = town.api.until(run_id, "checkpoint.accepted")["commit"]
        assert town.refs(witness.name) == town.refs(old.name)
        assert checkpoint in town.refs(witness.name).values()

        old.kill()
        shutil.rmtree(old.data)
        absent.start()
        town.open_gate("x1")
        town.api.until(run_id, "mission.judged")
        assert old.name in town.api.until(run_id, "mission.delayed", attempt=0)["reason"]
        old.start()
        result = town.verified(run_id)
        assert (
            len(result["attempts"]) == 2 and town.repo.git("rev-parse", f"{result['branch']}~") == checkpoint
        )
        assert (town.show(result, "parcels/vat.py"), town.show(result, "tests/test_vat.py")) == (
            "RATE = 20",
            test.strip(),
        )
        assert len(payloads(town.api.events(run_id), "checkpoint.accepted")) == 2
        eventually(lambda: town.refs("a") == town.refs("b") == town.refs("c") != {})

        town.leader().json("gc", "--older-than", "1ms")
        assert [town.refs(node.name) for node in town.nodes] == [{}] * 4
        assert not list((town["x1"].data / "mirrors").glob("*"))


@pytest.mark.parametrize("tied", [False, True])
def test_a_node_on_the_homes_machine_stands_in_for_it(tmp_path, tied):
    with Town(tmp_path, replicas=3, users="abc", neighbours="abc") as town:
        grant = f'[repos."{town.repo.path}"]\nenv = ["LANG"]\n' if tied else ""
        town.begin(command("fix", GATED_FIX), grant)
        old = town.leader()
        run_id = town.launch()
        assert town.api.until(run_id, "attempt.placed")["node"] == (old.name if tied else "x1")
        eventually(town.is_at_gate)
        old.kill()
        for node in town.nodes:
            town.open_gate(node.name)
        assert town.show(town.verified(run_id)) in (set("abc") - {old.name} if tied else {"x1"})
        assert town.leader().cli("apply", run_id).returncode == 0
        assert (town.repo.path / "where.txt").exists()


def test_new_lfs_content_leaves_the_home_with_its_commit(tmp_path):
    with Town(tmp_path, replicas=2, users=("x1",)) as town:
        town.repo.git("lfs", "install", "--local", "--skip-repo")
        (town.repo.path / ".gitattributes").write_text("*.bin filter=lfs -text\n")
        (town.repo.path / "art.bin").write_text("small")
        town.repo.git("add", ".")
        town.repo.git("commit", "-qm", "Add art")
        town.begin(command("paint", f"printf larger > art.bin; {FIX}"))
        town.verified(town.launch(through="x1"))
        for node in town.replicas:
            kept = node.data.glob("mirrors/*/lfs/objects/*/*/*")
            assert "larger" in [path.read_text() for path in kept]


def test_work_is_not_journaled_until_a_majority_has_it(tmp_path):
    with Town(tmp_path, replicas=3, users="abc") as town:
        town.begin(command("fix", GATED_FIX))
        followers = town.followers()
        run_id = town.launch()
        eventually(town.is_at_gate)
        # Their journals go on, but they cannot store a commit.
        for node in followers:
            (node.data / "scratch").rename(node.data / "scratch.aside")
            (node.data / "scratch").touch()
        town.open_gate("x1")
        assert "need a majority" in town.api.until(run_id, "mission.delayed", attempt=1)["reason"]
        assert "no accepted change" in town.leader().cli("diff", run_id).stderr
        (followers[0].data / "scratch").unlink()
        assert town.verified(run_id)["commit"] in town.refs(followers[0].name).values()
        (followers[1].data / "scratch").unlink()
        eventually(lambda: town.refs("a") == town.refs("b") == town.refs("c"))


def test_a_frozen_leader_that_wakes_moves_no_ref(tmp_path):
    steps = [call("shell", command=f"{first}; echo once >> where.txt") for first in ("true", "gate")]
    team = Team(lambda _: [*steps, edit(BUG, CURE)])
    with Town(tmp_path, replicas=3, users="abc") as town, MockModel(team) as model:
        town.begin(model.toml() + strategies("fast"))
        old = town.leader()
        run_id = town.launch(through=town.followers()[0].name)
        eventually(town.is_at_gate)
        old.freeze()
        town.open_gate("x1")
        result = town.verified(run_id)
        old.thaw()
        assert town.show(result) == "once\nonce"
        eventually(lambda: town.refs("a") == town.refs("b") == town.refs("c"))
        assert town.refs(old.name)[f"{run_id}/attempt-1"] == result["commit"]


def test_searches_run_away_from_a_partial_clone_at_any_base(tmp_path):
    with Town(tmp_path) as town:
        town.repo.commit({"README": "first\n"})
        town.repo.commit({"README": "second\n"})
        town.repo.sh(
            "git config uploadpack.allowFilter true; mv .git ../origin.git; rm -rf ./* .gitignore;"
            'git clone -q --filter=blob:none "file://$HOME/origin.git" .'
        )
        town.begin()
        for base, readme in (("HEAD", "second"), ("HEAD~", "first")):
            result = town.verified(town.launch(base=base))
            assert town.show(result, "README") == readme
            assert set(town.journey(result["run_id"])) == {"x1"}


def test_a_single_nodes_missions_go_on_in_a_cluster(tmp_path):
    with Town(tmp_path) as town:
        town.configure(command("fix", GATED_FIX))
        alone = town["a"]
        api = Helix.start(alone)
        run_id = api.run("agt_mission", "", inputs={"repo": str(town.repo.path)})
        eventually(town.is_at_gate)
        assert "only in a cluster" in alone.cli("mission", "--repo", town.repo.path, "--node", "a").stderr
        alone.kill()
        town.open_gate("a")
        town.begin()
        assert town.show(town.verified(run_id)) == "a"
        assert CURE in alone.cli("diff", run_id).stdout
        town.open_gate("x1")
        later = town.verified(town.launch("Go on", check=["grep x1 where.txt"], **{"from": run_id}))
        assert CURE in town.show(later, ORDERS)


def test_the_console_shows_where_an_attempt_ran(tmp_path, browser):
    with Town(tmp_path) as town:
        town.begin(command("fix", GATED_FIX))
        run_id = town.launch()
        with contextlib.closing(Console(browser, town["a"])) as console:
            page = console.open(f"missions/{run_id}")
            expect(page.get_by_role("heading", name="Attempt 1")).to_contain_text("on x1")
            town["x1"].kill()
            expect(page.get_by_text("Left x1: the node was lost")).to_be_visible()
            expect(page.get_by_text("Waiting: no node that can run it is linked")).to_be_visible()
