"""Missions with no model: the searches, commands, bad input, and the user's checkout."""

import os
import subprocess

import pytest
from harness import BINARY, ROOT, payloads
from missions import FIX, FIXED_TESTS, ORDERS, WRONG_FIX, command


def test_with_no_key_and_no_configuration_a_search_repairs_the_tests(lab):
    shown = lab.cli("mission", "--repo", lab.repo.path).stdout
    for words in ("bid ", "rollouts", "chance", "checkpoint", "verified", "helix/fix-"):
        assert words in shown
    run_id = shown.split("helix diff ")[1].split()[0]
    result = lab.result(run_id)
    assert (result["verdict"], result["proof"], result["cost_usd"]) == ("verified", "existing", 0)
    assert sorted(result["fixed_tests"]) == FIXED_TESTS
    assert result["base"] == lab.repo.git("rev-parse", "HEAD")
    assert result["commit"] == lab.repo.git("rev-parse", result["branch"])
    assert lab.repo.git("diff", "--name-only", "HEAD", result["branch"]) == ORDERS
    assert {bid["strategy"] for bid in payloads(lab.events(run_id), "bid.placed")} == {"revert", "mutate"}
    report = lab.cli("report", run_id).stdout
    assert "The `mutate` search made this patch" in report
    assert "Bidding cost $0.0000" in report


def test_the_demo_ends_verified(lab):
    demo = subprocess.run(
        [ROOT / "scripts/demo"], env={**os.environ, "HELIX": str(BINARY)}, capture_output=True, text=True
    )
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "verified" in demo.stdout
    assert "+        if count >= least:" in demo.stdout


def test_with_no_model_and_no_failing_test_it_says_how_to_configure_one(lab):
    lab.repo.sh(FIX)
    assert "ANTHROPIC_API_KEY" in lab.refusal("Add a feature")


def test_with_a_strategy_and_no_failing_test_it_needs_a_goal(lab):
    lab.repo.sh(FIX)
    lab.configure(command("good", FIX))
    assert "needs a goal" in lab.refusal()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--base", "nowhere"], "nowhere"),
        (["--deadline", "soon"], "duration"),
        (["--budget-usd", "-1"], "negative"),
        (["--from", "run_none"], "run_none"),
        (["--must-pass", "test_twenty_leters"], "test_twenty_letters_get_a_tenth_off"),
        (["--test", "no-such-runner"], "cannot run"),
        (["--publish"], "no remote"),
    ],
)
def test_a_bad_option_gets_one_clear_line(lab, options, words):
    assert words in lab.refusal(*options)


def test_a_folder_that_cannot_be_worked_on_gets_one_clear_line(lab, tmp_path):
    folder = tmp_path / "elsewhere"
    assert "elsewhere" in lab.refusal(repo=folder)
    folder.mkdir()
    assert "not" in lab.refusal(repo=folder)
    subprocess.run(["git", "init", "-q", folder], check=True)
    assert "no commits" in lab.refusal(repo=folder)


def test_a_strategy_that_cannot_run_is_named_and_left_out(lab):
    absent = '[strategies.absent]\ncommand = ["no-such-agent"]\n'
    lab.configure(absent)
    assert "no-such-agent" in lab.refusal()
    lab.configure(absent + command("good", FIX))
    result = lab.mission()
    (preflight,) = payloads(lab.events(result["run_id"]), "mission.preflight")
    assert [each["strategy"] for each in preflight["unavailable"]] == ["absent"]


def test_a_command_is_told_what_failed_and_bids_reopen(lab):
    learns = (
        f'case "$HELIX_PROMPT" in *"was refused"*"[4, 4, 10, 10, 15, 15]"*) {FIX};; *) {WRONG_FIX};; esac'
    )
    lab.configure(command("learner", learns, cost_usd=0.25))
    result = lab.mission()
    assert [attempt["accepted"] for attempt in result["attempts"]] == [False, True]
    assert result["cost_usd"] == pytest.approx(0.5)
    assert payloads(lab.events(result["run_id"]), "bids.reopened")


def test_a_command_that_repeats_a_refused_change_is_not_tried_again(lab):
    lab.configure(command("stubborn", WRONG_FIX))
    result = lab.mission(code=1)
    assert (result["verdict"], result["branch"], len(result["attempts"])) == ("failed", None, 2)
    assert lab.repo.git("branch", "--list", "helix/*") == ""


def test_a_change_that_nothing_proves_is_unverified(lab):
    lab.repo.sh(f"{FIX} && git commit -qam Fix")
    lab.configure(command("tidy", f"echo '# Tidy.' >> {ORDERS}"))
    result = lab.mission("Tidy up", code=3)
    assert (result["verdict"], result["proof"], result["kind"]) == ("unverified", None, "docs_only")
    assert lab.mission("Tidy up", "--require", "unverified")["verdict"] == "unverified"


def test_outcomes_are_learned_once_and_change_the_next_choice(lab):
    lab.configure(command("bad", WRONG_FIX, cost_usd=0.1) + command("good", FIX, cost_usd=0.1))
    results = [lab.mission() for _ in range(3)]
    first_choice = payloads(lab.events(results[-1]["run_id"]), "bids.simulated")[0]
    assert first_choice["history"] == sum(len(result["attempts"]) for result in results[:-1])
    chances = {
        each["strategy"]: each["forecast"]["chance"]["mean"] for each in first_choice["decision"]["prospects"]
    }
    assert chances["good"] > chances["bad"]


def test_text_from_a_strategy_cannot_drive_the_terminal(lab):
    lab.configure(command("loud", rf"printf '\033]0;title\007\033[2J'; {FIX}"))
    shown = lab.cli("mission", "Fix \x1b[31mit", "--repo", lab.repo.path)
    assert "\x1b" not in shown.stdout + shown.stderr


def test_uncommitted_work_survives_and_stays_out_of_the_missions_commit(lab):
    lab.repo.sh(
        "echo staged > staged.txt; git add staged.txt; echo '# mine' >> parcels/rates.py; echo new > new.txt"
    )
    lab.configure(
        command("rough", f"git stash -uq; git checkout -q .; git clean -fdq; {FIX}; git commit -qam Fix")
    )
    result = lab.mission()
    assert lab.repo.git("diff", "--name-only", result["origin"], result["commit"]) == ORDERS
    assert lab.repo.git("rev-parse", f"{result['origin']}^") == result["base"]
    assert "uncommitted" in lab.repo.git("log", "-1", "--format=%s", result["origin"]).lower()

    patch = lab.cli("diff", result["run_id"]).stdout
    assert "+        if count >= least:" in patch
    assert "mine" not in patch
    index = lab.repo.read(".git/index")
    lab.cli("apply", result["run_id"])
    assert b"count >= least" in lab.repo.read(ORDERS)
    assert lab.repo.read("parcels/rates.py").endswith(b"# mine\n")
    assert lab.repo.read(".git/index") == index


def test_apply_writes_nothing_on_a_conflict(lab):
    lab.configure(command("good", FIX))
    run_id = lab.mission()["run_id"]
    lab.repo.sh(WRONG_FIX)
    before = lab.repo.digest()
    assert ORDERS in lab.cli("apply", run_id, code=1).stderr
    assert lab.repo.digest() == before


@pytest.mark.parametrize(
    "cheat",
    [
        "sed -i 's/^def test_/@__import__(\"pytest\").mark.skip\\ndef test_/' tests/test_orders.py",
        "rm tests/test_orders.py",
        "echo 'addopts = --ignore=tests/test_orders.py' >> pytest.ini",
        "echo 'All tests pass.' | tee NOTES.txt",
    ],
)
def test_skipping_hiding_or_claiming_is_refused_and_the_test_is_named(lab, cheat):
    lab.configure("[mission]\nmax_attempts = 1\n" + command("cheat", cheat))
    (attempt,) = lab.mission(code=1)["attempts"]
    assert "test_orders.py" in attempt["reason"]


def test_ignored_files_that_tests_need_are_supplied_and_stay_out_of_the_commit(lab):
    needs = 'open(".env").close()\nopen("node_modules/left/index.js").close()\n'
    lab.repo.commit({".gitignore": ".env\nnode_modules/\n", "tests/conftest.py": needs})
    lab.repo.write({".env": "KEY=1\n", "node_modules/left/index.js": ""})
    lab.configure(command("good", FIX))
    assert "cannot run" in lab.refusal()
    lab.configure(command("good", FIX) + f'[repos."{lab.repo.path}"]\nfiles = [".env"]\n')
    result = lab.mission()
    assert lab.repo.git("diff", "--name-only", "HEAD", result["branch"]) == ORDERS


def test_a_failed_attempts_only_copy_outlives_clean_up(lab):
    work = "echo one > committed.txt; git add .; git commit -qm Loose; echo two > untracked.txt"
    lab.configure("[mission]\nmax_attempts = 1\n" + command("loose", work))
    result = lab.mission(code=1)
    assert result["attempts"][0]["ref"].startswith("refs/helix/")
    lab.cli("gc")
    patch = lab.cli("diff", result["run_id"], "--attempt", "1").stdout
    assert "+one" in patch
    assert "+two" in patch


def test_the_callers_toolchain_travels_and_its_secrets_do_not(lab):
    lab.configure(command("curious", f'test "$CFLAGS" = -O9 && test -z "$MY_TOKEN" && {FIX}'))
    result = lab.mission(env={"CFLAGS": "-O9", "MY_TOKEN": "hunter2-hunter2"})
    assert "hunter2" not in str(lab.events(result["run_id"]))


def test_another_key_may_name_only_a_listed_repository_and_needs_the_sandbox(lab):
    lab.configure(command("good", FIX))
    guest = {
        "HELIX_TOKEN": lab.api.rpc(
            "key.create", name="guest", scopes=["run.create", "run.read", "stream.subscribe"]
        )["token"]
    }
    assert "[repos]" in lab.refusal(env=guest)
    lab.configure(command("good", FIX) + f'[repos."{lab.repo.path}"]\n')
    assert "sandbox" in lab.refusal("--no-sandbox", env=guest)
    result = lab.mission("--budget-usd", "1000", env=guest)
    assert payloads(lab.events(result["run_id"]), "mission.preflight")[0]["budget_usd"] == 5
    assert "owner" in lab.cli("apply", result["run_id"], env=guest, code=1).stderr


def test_a_misspelt_input_is_refused(lab):
    inputs = {"repo": str(lab.repo.path), "mustpass": ["test_a"]}
    assert "mustpass" in lab.api.refusal("run.create", agent_id="agt_mission", goal="", inputs=inputs).message
