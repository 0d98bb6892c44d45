"""Repositories in an awkward state, missions that are cut short, and what the commands then say."""

import re

from missions import BUG, CURE, FIX, Team, command, edit, strategies
from mocks.model import MockModel

PRICE = "usd_per_mtok = { input = 3000, output = 15 }"


def test_a_branch_named_helix_does_not_stop_delivery_even_across_a_crash(lab):
    lab.repo.git("branch", "helix")
    lab.configure(command("good", FIX))
    run_id = lab.detach()
    lab.api.until(run_id, "mission.judged")
    lab.crash()
    result = lab.result(run_id)
    assert result["verdict"] == "verified"
    assert lab.repo.git("branch", "--list", "helix-*").split() == [result["branch"]]
    assert lab.repo.git("rev-parse", result["branch"]) == result["commit"]
    assert lab.repo.git("rev-parse", "helix") == result["base"]


def test_show_and_runs_count_what_sub_runs_spent(lab):
    with MockModel(Team(lambda _: [edit(BUG, CURE)])) as model:
        lab.configure(model.toml(extra="usd_per_mtok = { input = 30, output = 15 }") + strategies("fast"))
        result = lab.mission()
    assert result["attempts"][0]["cost_usd"] > 0.01
    assert f"${result['cost_usd']:.4f}" in lab.cli("show", result["run_id"]).stdout
    (row,) = (line for line in lab.cli("runs").stdout.splitlines() if "verified" in line)
    assert f"${result['cost_usd']:.2f}" in row


def test_an_unresolved_merge_is_refused_unless_a_base_is_given(lab):
    lab.repo.commit({"notes.txt": "first\n"})
    lab.repo.sh(
        "git checkout -qb other; echo theirs > notes.txt; git commit -qam Theirs;"
        "git checkout -q main; echo ours > notes.txt; git commit -qam Ours; ! git merge -q other"
    )
    lab.configure(command("good", FIX))
    assert "notes.txt has an unresolved merge conflict" in lab.refusal()
    result = lab.mission("--base", "HEAD")
    assert lab.repo.git("show", f"{result['branch']}:notes.txt") == "ours"


def test_a_strategy_that_ran_into_the_deadline_is_not_charged_again(lab):
    lab.configure(command("slow", "sleep 300", cost_usd=0.01))
    result = lab.mission("--deadline", "15s", code=1)
    assert (len(result["attempts"]), result["cost_usd"]) == (1, 0.01)
    assert result["summary"].startswith("the deadline")


def test_a_cancelled_mission_reports_its_attempts_and_what_was_set_aside(lab):
    lab.configure(command("slow", "sleep 300", cost_usd=0.25))
    run_id = lab.detach()
    lab.api.until(run_id, "budget.reserved")
    assert "has ended" in lab.cli("report", run_id, code=2).stderr
    lab.cli("cancel", run_id)
    assert lab.result(run_id)["cost_usd"] == 1
    report = lab.cli("report", run_id).stdout
    assert "Attempt 1, by slow" in report
    assert "cost $1.0000" in report
    assert "$1.0000" in lab.cli("show", run_id).stdout


def test_rejecting_a_plan_does_not_say_that_the_mission_goes_on(lab):
    lab.configure(command("good", FIX))
    run_id = lab.detach("--plan")
    hold = lab.hold(run_id)["id"]
    assert lab.cli("reject", hold).stdout.strip() == f"{hold} of {run_id} is rejected"


def test_gc_names_a_small_amount_in_a_small_unit(lab):
    lab.configure(command("good", FIX))
    lab.mission()
    assert re.search(r"Freed [\d.]+ (bytes|kB) ", lab.cli("gc").stdout)


def test_a_budget_too_small_for_one_call_says_so(lab):
    with MockModel(Team(lambda _: [edit(BUG, CURE)])) as model:
        lab.configure(model.toml(extra=PRICE) + '[agents.helper]\nprovider = "main"\n')
        done = lab.cli("run", "helper", "Say hello", "--budget-usd", "0.001", code=1)
    assert "the budget of $0.001 cannot cover the next call" in done.stdout + done.stderr
