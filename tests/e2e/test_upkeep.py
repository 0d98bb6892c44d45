"""helix init, doctor and gc."""

import json
import sys
import tomllib

from harness import ROOT
from missions import FIX, command
from mocks.model import MockModel

KEY = "sk-test-0123456789abcdef"


def install(lab, name):
    program = lab.helix.folder / "programs" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    lab.env["PATH"] += f":{program.parent}"


def doctor(lab, *options, code, cwd=None):
    """The status and detail of each check, by subject."""
    done = lab.helix.cli("doctor", "--json", *options, cwd=cwd or lab.repo.path)
    assert done.returncode == code, done.stdout + done.stderr
    assert KEY not in done.stdout + done.stderr
    return {each["subject"]: (each["status"], each["detail"]) for each in json.loads(done.stdout)["checks"]}


def test_init_writes_a_configuration_that_works_and_holds_no_key(lab):
    lab.helix.config.unlink()
    install(lab, "aider")
    with MockModel(["OK"], api_key=KEY) as model:
        lab.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": model.url}
        found = lab.helix.json("init")
        assert (found["written"], found["providers"]) == (True, ["anthropic"])
        assert "aider" in found["presets"]
        written = lab.helix.config.read_text()
        assert KEY not in written
        assert tomllib.loads(written)["strategies"]["anthropic"]["provider"] == "anthropic"
        checks = doctor(lab, code=0)
    for subject in ("configuration", "server", "provider anthropic", "strategy aider-cli", "tests"):
        assert checks[subject][0] == "ok"


def test_init_never_overwrites(lab):
    lab.configure("# mine\n")
    assert "is left as it is" in lab.helix.cli("init").stdout
    assert lab.helix.config.read_text() == "# mine\n"


def test_the_examples_that_init_writes_are_valid(lab):
    lines = lab.helix.json("init")["toml"].splitlines()
    lab.configure("\n".join(line.removeprefix("# ") for line in lines if "[" in line or " = " in line))
    assert len(tomllib.loads(lab.helix.config.read_text())) == 3
    assert lab.helix.start().rpc("node.status")["config_problems"] == []


def test_doctor_runs_the_tests_and_leaves_the_checkout_alone(lab):
    before = lab.repo.digest()
    status, detail = doctor(lab, code=0)["tests"]
    assert status == "ok"
    assert "pytest" in detail
    assert "2 fail" in detail
    assert lab.repo.digest() == before
    assert doctor(lab, "--test", "no-such-runner", code=1)["tests"][0] == "failed"


def test_doctor_fails_where_no_test_passes(lab):
    lab.repo.commit({"conftest.py": "def pytest_a_hook_that_has_gone():\n    pass\n"})
    status, detail = doctor(lab, code=1)["tests"]
    assert status == "failed" and "pytest_a_hook_that_has_gone" in detail
    assert "cannot start" in doctor(lab, "--test", "echo it cannot start; false", code=1)["tests"][1]


def test_doctor_names_every_fault_and_goes_on(lab):
    server = [sys.executable, str(ROOT / "tests/e2e/mocks/crm_server.py"), str(lab.helix.folder / "crm.log")]
    with MockModel(api_key="another key") as model:
        lab.env["WRONG_KEY"] = KEY
        lab.configure(
            model.toml("main", extra='api_key_env = "WRONG_KEY"')
            + f"[mcp.crm]\ncommand = {json.dumps(server)}\n"
            + '[mcp.gone]\ncommand = ["no-such-server"]\n'
            + '[strategies.absent]\ncommand = ["no-such-agent"]\n'
            + '[mail]\nurl = "smtp://127.0.0.1:1"\nfrom = "a@example.com"\n'
            + 'user = "a"\npassword_env = "UNSET"\n'
        )
        checks = doctor(lab, code=1)
    failed = {subject: detail for subject, (status, detail) in checks.items() if status == "failed"}
    assert failed.keys() == {"provider main", "mcp gone", "strategy absent", "mail"}
    assert "Incorrect API key" in failed["provider main"]
    assert "no-such-server" in failed["mcp gone"]
    assert "no-such-agent" in failed["strategy absent"]
    assert checks["mcp crm"][0] == checks["tests"][0] == "ok"


def test_doctor_reports_a_broken_configuration_and_a_blocked_sandbox(lab):
    lab.configure("[mision]\n")
    install(lab, "bwrap")
    (lab.helix.folder / "programs/bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2\nexit 1\n")
    lab.env["PATH"] = f"{lab.helix.folder}/programs:/usr/bin:/bin"
    checks = doctor(lab, code=1)
    assert "mission" in checks["configuration"][1]
    assert "No permissions" in checks["sandbox"][1]
    assert "--no-sandbox" in checks["sandbox"][1]


def test_doctor_needs_a_repository_only_when_one_is_named(lab, tmp_path):
    assert doctor(lab, code=0, cwd=tmp_path)["repository"][0] == "note"
    assert doctor(lab, "--repo", tmp_path, code=1)["repository"][0] == "failed"


def test_gc_keeps_a_missions_work_until_it_is_told_an_age(lab):
    assert lab.helix.json("gc")["bytes"] == 0
    lab.configure(command("good", FIX))
    result = lab.mission()
    lab.crash()
    assert lab.helix.json("gc")["worktrees"] > 0
    assert lab.helix.json("gc", "--older-than", "1d")["missions"] == []
    assert "count >= least" in lab.helix.cli("diff", result["run_id"]).stdout

    assert lab.helix.cli("gc", "--older-than", "old").returncode == 2
    assert lab.helix.json("gc", "--older-than", "1ms")["missions"] == [result["run_id"]]
    assert lab.helix.cli("diff", result["run_id"]).returncode != 0
    assert lab.repo.git("rev-parse", result["branch"]) == result["commit"]
