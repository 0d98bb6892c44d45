"""A user with a small broken repository (the demo's), and the strategies that they might configure."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, eventually
from mocks.model import Reply, call

ORDERS = "parcels/orders.py"
BUG, CURE = "count > least", "count >= least"
FIX = f"sed -i 's/{BUG}/{CURE}/' {ORDERS}"
WRONG_FIX = f"sed -i 's/{BUG}/{CURE} - 1/' {ORDERS}"
FIXED_TESTS = [
    "tests/test_orders.py::test_each_discount_starts_at_its_threshold",
    "tests/test_orders.py::test_twenty_letters_get_a_tenth_off",
]


def command(name, script, cost_usd=None):
    cost = "" if cost_usd is None else f"cost_usd = {cost_usd}\n"
    return f"[strategies.{name}]\ncommand = {json.dumps(['sh', '-c', script])}\n{cost}"


def strategies(*approaches):
    return "".join(f'[strategies.{each}]\nprovider = "main"\napproach = "{each}"\n' for each in approaches)


def edit(old, new):
    return call("edit_file", path=ORDERS, old=old, new=new)


def write(path, content):
    return call("write_file", path=path, content=content)


def processes_with(argument):
    """The ids of the `sleep` processes that were given this argument."""
    found = subprocess.run(["pgrep", "-xf", f"sleep {argument}"], capture_output=True, text=True)
    return found.stdout.split()


class Team:
    """A script for `MockModel` that plans, bids, and makes the calls that `steps(request)` lists."""

    def __init__(self, steps, plans=()):
        self.steps = steps
        self.next_plans = list(plans)
        self.plans, self.bids, self.work = [], [], []

    def __call__(self, request):
        if "submit_plan" in request.tools:
            self.plans.append(request)
            usual = [{"goal": "Mend the discounts", "must_pass": FIXED_TESTS}]
            phases = self.next_plans.pop(0) if self.next_plans else usual
            return call("submit_plan", phases=phases) if phases else Reply("I have no plan.")
        if "submit_bid" in request.tools:
            self.bids.append(request)
            return call("submit_bid", summary=request.messages[0].text[:90], files=[], confidence=0.7)
        self.work.append(request)
        return [*self.steps(request), call("complete", final_message="Done.")][request.turn]


class Repo:
    def __init__(self, path, env):
        self.path, self.env = path, env
        shutil.copytree(ROOT / "scripts/demo_repo", path)
        self.sh(
            "git init -qb main; git add -- . ':!*orders.py'; git commit -qm Rates;"
            "git add .; git commit -qm Orders"
        )

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.path, env=self.env, check=True)

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.path, env=self.env, text=True).strip()

    def read(self, name):
        return (self.path / name).read_bytes()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(text.encode())

    def commit(self, files):
        self.write(files)
        self.sh("git add .; git commit -qm Change")

    def digest(self):
        """Every file's mode and bytes, `.git` included, but for what a result branch adds."""
        added = (
            ".git/objects/",
            ".git/refs/heads/helix/",
            ".git/logs/refs/heads/helix/",
            ".git/refs/remotes/",
            ".git/logs/refs/remotes/",
        )
        files = {str(path.relative_to(self.path)): path for path in self.path.rglob("*") if path.is_file()}
        return {
            name: (path.stat().st_mode, hashlib.sha256(path.read_bytes()).hexdigest())
            for name, path in files.items()
            if not name.startswith(added)
        }


class Lab:
    """Every mission that `mission` or `refusal` runs must leave the checkout as it was."""

    def __init__(self, helix):
        self.helix = helix
        home = helix.folder / "home"
        home.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.env = helix.env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.repo = Repo(Path(helix.folder) / "my parcels", dict(self.env))

    @property
    def api(self):
        return self.helix.api if self.helix.process else self.helix.start()

    def configure(self, text):
        """Replaces the configuration. The next server has it, and `env` as it then is."""
        self.helix.config.write_text(text)
        self.crash()

    def crash(self):
        if self.helix.process:
            self.helix.kill()

    def cli(self, *words, code=0, env=()):
        assert self.api
        done = self.helix.cli(*words, env=env)
        assert code in (done.returncode, None), done.stdout + done.stderr
        return done

    def _run(self, options, repo, **how):
        before = self.repo.digest()
        done = self.cli("mission", *options, "--repo", repo or self.repo.path, "--json", **how)
        assert self.repo.digest() == before
        return done

    def mission(self, *options, **how):
        return json.loads(self._run(options, None, **how).stdout)

    def refusal(self, *options, repo=None, env=()):
        """The one line of a mission that exits with 2."""
        (line,) = (
            each
            for each in self._run(options, repo, code=2, env=env).stderr.splitlines()
            if each.startswith("helix: ")
        )
        return line

    def detach(self, *options):
        return self.cli("mission", *options, "--repo", self.repo.path, "--detach").stdout.strip()

    def events(self, run_id):
        return self.api.events(run_id)

    def result(self, run_id):
        return self.api.finish(run_id)["result"]

    def hold(self, run_id):
        def pending():
            run = self.api.rpc("run.get", run_id=run_id)
            assert run["result"] is None, run["result"]
            return self.api.rpc("hold.list", run_id=run_id, state="pending")["holds"]

        return eventually(pending)[0]
