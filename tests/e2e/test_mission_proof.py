"""What a user's `--test`, `--check` and `--protect` hold a change to."""

import pytest
from missions import FIX, ORDERS, command

CALC = {"calc.py": "def add(a, b):\n    return a - b\n", "calc.js": "exports.add = (a, b) => a - b;\n"}
MEND = "sed -i 's/a - b/a + b/' calc.py calc.js"
PYTHON = "import calc\nassert calc.add(2, 3) == 5\n"
NODE = "require('assert').equal(require(process.cwd() + '/calc').add(2, 3), 5);\n"


def outcome(lab, script, *options):
    lab.configure("[mission]\nmax_attempts = 1\n" + command("only", script))
    return lab.mission(*options, code=None)


@pytest.mark.parametrize(
    ("option", "line", "script"),
    [
        ("--test", "python3 -m verify", "verify.py"),
        ("--check", "python3 -W error -m checks.run", "checks/run.py"),
        ("--check", "python3 -m checks", "checks/__main__.py"),
        ("--check", "PYTHONPATH=tools python3 -mverify", "tools/verify.py"),
        ("--check", "python3 -c 'import os; import verify'", "verify/__init__.py"),
        ("--check", "python3 -c 'from checks import run'", "checks/run.py"),
        ("--check", "node smoke", "smoke.js"),
        ("--check", "node smoke", "smoke/index.js"),
        ("--check", "node -e \"require('./smoke')\"", "smoke.js"),
    ],
)
def test_emptying_a_script_is_refused_however_it_is_named(lab, option, line, script):
    lab.repo.commit({**CALC, script: PYTHON if script.endswith(".py") else NODE})
    result = outcome(lab, f": > {script}", option, line)
    assert result["verdict"] == "failed"
    assert "base's own tests" in result["attempts"][0]["reason"]


@pytest.mark.parametrize("line", ["python3 -m sums", "python3 -c 'import sums'"])
def test_emptying_a_script_with_an_ordinary_name_proves_nothing(lab, line):
    lab.repo.commit({**CALC, "sums.py": PYTHON})
    assert outcome(lab, ": > sums.py", "--check", line)["verdict"] == "unverified"


def test_a_package_that_takes_the_scripts_place_is_refused(lab):
    lab.repo.commit({**CALC, "verify.py": PYTHON})
    shadow = "mkdir verify; touch verify/__init__.py verify/__main__.py"
    assert outcome(lab, shadow, "--check", "python3 -m verify")["verdict"] == "failed"


@pytest.mark.parametrize(
    ("line", "script"),
    [
        ("python3 -m verify && node smoke", MEND),
        ("python3 -c 'import calc; assert calc.add(2, 3) == 5'", MEND),
        ("python3 -c 'import checkout'", "echo 'total = 1' > checkout.py"),
        ("python3 -m py_compile check.py", "echo 'total = 1' > check.py"),
    ],
)
def test_an_honest_fix_is_verified(lab, line, script):
    broken = {"checkout.py": "total = (\n", "check.py": "total = (\n"}
    lab.repo.commit({**CALC, **broken, "verify.py": PYTHON, "smoke.js": NODE})
    assert outcome(lab, script, "--check", line)["verdict"] == "verified"


@pytest.mark.parametrize("pattern", ["ROOT/parcels/orders.py", "ROOT/parcels/", "{x,{y,orders}}.py"])
def test_absolute_paths_and_braces_protect(lab, pattern):
    result = outcome(lab, FIX, "--protect", pattern.replace("ROOT", str(lab.repo.path)))
    assert f"protected paths: {ORDERS}" in str(result["attempts"])


def test_a_protected_path_outside_the_repository_is_an_error(lab):
    for pattern in (lab.repo.path.parent / "calc.py", "../calc.py"):
        assert "outside the repository" in lab.refusal("--protect", pattern)


def test_a_pattern_that_matches_nothing_gets_a_note(lab):
    lab.configure(command("good", FIX))
    shown = lab.cli("mission", "--repo", lab.repo.path, "--protect", "/{pytest,none}.ini").stdout
    assert "guard only new ones: /none.ini\n" in shown


@pytest.mark.parametrize("line", ["nosuchtool x", "true && timeout 9 nosuchtool", "/opt/nosuchtool"])
def test_a_check_that_is_not_installed_stops_the_mission(lab, line):
    lab.configure(command("good", FIX))
    assert "nosuchtool: command not found" in lab.refusal("--check", line)


def test_a_script_of_the_repository_that_cannot_start_is_a_target(lab):
    lab.repo.commit({"greet": "#!/bin/sh\necho hello\n"})
    result = outcome(lab, "chmod +x greet", "--check", "./greet")
    assert [attempt["accepted"] for attempt in result["attempts"]] == [True]


def test_with_a_goal_only_a_named_failure_is_a_target_and_own_tests_are_not_verified(lab):
    lab.repo.commit(CALC)
    script = (
        f"{MEND}; printf 'import calc\\ndef test_add():\\n    assert calc.add(2, 3) == 5\\n' > test_calc.py"
    )
    lab.configure("[mission]\nmax_attempts = 1\n" + command("only", script))
    result = lab.mission("Sums come out wrong")
    assert (result["verdict"], result["proof"], result["doubts"]) == ("tested", "model_written", [])
    assert "**tested**" in lab.cli("report", result["run_id"]).stdout
    assert lab.mission("Sums come out wrong", "--require", "verified", code=3)["branch"]
    named = lab.mission("Make test_twenty_letters_get_a_tenth_off pass", code=1)
    assert "targets still fail" in named["attempts"][0]["reason"]


def test_with_no_target_it_says_how_to_give_one(lab):
    lab.repo.sh(FIX)
    lab.configure(command("good", FIX))
    line = lab.refusal("--must-pass", "test_twenty_letters_get_a_tenth_off")
    assert "already passes on the base, so it proves nothing; --must-pass and --check take what fails" in line
    assert "no test fails" in lab.refusal("--protect", "none.py")
    lab.repo.sh("git rm -rq tests pytest.ini")
    assert "give their command with --test" in lab.refusal()
