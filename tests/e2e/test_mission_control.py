"""Crashes, cancelling, deadlines, races and presets."""

import json
import threading
import uuid

import pytest
from harness import eventually, payloads
from missions import BUG, CURE, FIX, ORDERS, WRONG_FIX, Team, command, edit, processes_with, strategies
from mocks.model import MockModel, call

ONCE = ["run.started", "mission.surveyed", "mission.baseline", "mission.planned", "checkpoint.accepted"]
ONCE += ["mission.judged", "mission.delivered", "artifact.created", "run.ended"]


def assert_one_history(lab, run_id):
    result = lab.result(run_id)
    assert result["verdict"] == "verified"
    events = lab.events(run_id)
    assert [event["type"] for event in events if event["type"] in ONCE] == ONCE
    for kind in ("attempt.started", "attempt.executed", "attempt.validated"):
        assert [each["attempt"] for each in payloads(events, kind)] == [
            each["attempt"] for each in result["attempts"]
        ]
    assert lab.repo.git("branch", "--list", "helix/*").split() == [result["branch"]]
    return result


def test_a_mission_that_is_killed_at_every_stage_ends_as_one_history(lab):
    lab.configure(command("bad", WRONG_FIX, cost_usd=0) + command("good", f"sleep 0.3; {FIX}", cost_usd=0.1))
    before = lab.repo.digest()
    run_id = lab.detach()
    seen = {}
    stages = ["run.started", "mission.preflight", "phase.started", "attempt.started", "attempt.executed"]
    for stage in [*stages, "attempt.validated", "standby.promoted", "checkpoint.accepted"]:
        seen[stage] = lab.api.until(run_id, stage)
        lab.crash()
    result = assert_one_history(lab, run_id)
    assert all(payloads(lab.events(run_id), stage)[0] == payload for stage, payload in seen.items())
    assert lab.repo.digest() == before

    later = lab.events(lab.mission()["run_id"])
    assert payloads(later, "bids.simulated")[0]["history"] == len(result["attempts"])


def test_a_models_attempt_carries_on_in_its_files_after_a_kill(lab):
    steps = [call("shell", command="echo '# once' >> parcels/rates.py"), edit(BUG, CURE)]
    team = Team(lambda _: steps)
    asked = {"submit_plan": threading.Event(), "submit_bid": threading.Event(), 1: threading.Event()}

    def stall_once(request):
        moment = asked.get(next(iter(request.tools))) or asked.get(request.turn)
        reply = team(request)
        if moment and not moment.is_set():
            moment.set()
            return type(reply)("...", mishap="stall")
        return reply

    with MockModel(stall_once) as model:
        lab.configure(
            model.toml(extra="usd_per_mtok = { input = 3, output = 15 }") + strategies("fast", "safe")
        )
        run_id = lab.detach("Mend the discounts")
        for moment in asked.values():
            assert moment.wait(120)
            lab.helix.restart()
        result = assert_one_history(lab, run_id)
    assert len(result["attempts"]) == 1
    assert lab.repo.git("show", f"{result['branch']}:parcels/rates.py").count("# once") == 1


@pytest.mark.parametrize("strategy", ["command", "model"])
def test_cancelling_leaves_no_process_and_keeps_the_work(lab, strategy):
    marker = f"300.{uuid.uuid4().int % 10**9}"
    script = f"echo half > half.txt; setsid sleep {marker} & sleep {marker}"
    with MockModel(Team(lambda _: [call("shell", command=script)])) as model:
        lab.configure(command("slow", script) if strategy == "command" else model.toml() + strategies("fast"))
        run_id = lab.detach()
        eventually(lambda: len(processes_with(marker)) == 2)
        lab.cli("cancel", run_id)
        eventually(lambda: not processes_with(marker))
    assert lab.result(run_id)["verdict"] == "failed"
    eventually(lambda: "+half" in lab.cli("diff", run_id, "--attempt", "1", code=None).stdout)


def test_a_timeout_or_the_deadline_stops_a_command_and_its_work_is_still_judged(lab):
    lab.configure(command("lingering", f"{FIX}; sleep 300") + 'timeout = "3s"\n')
    assert lab.mission()["verdict"] == "verified"
    lab.configure(command("stuck", "sleep 3000"))
    assert lab.mission("--deadline", "4s", code=1)["verdict"] == "failed"


@pytest.mark.parametrize("rival", ["command", "model"])
def test_under_a_deadline_attempts_race_and_the_loser_is_stopped(lab, rival):
    marker = f"300.{uuid.uuid4().int % 10**9}"
    with MockModel(Team(lambda _: [call("shell", command=f"sleep {marker}")])) as model:
        slow = (
            command("slow", f"sleep {marker}", cost_usd=0.01)
            if rival == "command"
            else model.toml() + strategies("fast")
        )
        lab.configure(slow + command("quick", FIX, cost_usd=0.01))
        result = lab.mission("--deadline", "2m")
    events = lab.events(result["run_id"])
    assert payloads(events, "bids.simulated")[0]["decision"]["race"] == 2
    assert sorted(attempt["accepted"] for attempt in result["attempts"]) == [False, True]
    assert "accepted first" in payloads(events, "attempt.rolled_back")[0]["reason"]
    assert not processes_with(marker)


def test_missions_run_side_by_side_in_one_repository(lab):
    lab.configure(command("good", f'{FIX}; echo "$HELIX_PROMPT" | sed -n 2p > goal.txt'))
    runs = {goal: lab.detach(goal) for goal in ("first", "second", "third")}
    for goal, run_id in runs.items():
        result = lab.result(run_id)
        assert result["verdict"] == "verified"
        assert lab.repo.git("show", f"{result['branch']}:goal.txt") == goal


def test_what_is_said_to_a_mission_reaches_the_next_attempt(lab):
    lab.configure(command("listener", f'case "$HELIX_PROMPT" in *"off by one"*) {FIX};; esac'))
    run_id = lab.detach("--plan")
    hold = lab.hold(run_id)
    lab.cli("say", run_id, "It is off by one")
    lab.cli("approve", hold["id"])
    assert lab.result(run_id)["verdict"] == "verified"


def test_a_command_that_the_budget_cannot_cover_is_not_started(lab):
    lab.configure(command("dear", FIX, cost_usd=3))
    result = lab.mission("--budget-usd", "0.5", code=1)
    assert result["cost_usd"] == 0
    assert "budget" in result["summary"]


def install(lab, folder, name, script):
    program = folder / "tools" / name
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh -e\n{script}\n")
    program.chmod(0o755)
    lab.env["PATH"] += f":{program.parent}"


def prints(report):
    return f"echo '{json.dumps(report)}'"


def writes_after(flag, report):
    return f'while [ "$1" != {flag} ]; do shift; done; {prints(report)} > "$2"'


TOKENS = {"input_tokens": 100_000, "cached_input_tokens": 0, "output_tokens": 0}
STAND_INS = {
    "claude": ("ANTHROPIC_API_KEY", prints({"type": "result", "total_cost_usd": 0.125})),
    "codex": ("OPENAI_API_KEY", prints({"type": "turn.completed", "usage": TOKENS})),
    "gemini": (
        "GEMINI_API_KEY",
        prints({"stats": {"models": {"unlisted": {"tokens": {"prompt": 100_000}}}}}),
    ),
    "aider": (
        "OPENAI_API_KEY",
        "touch .aider.chat.history.md; " + writes_after("--analytics-log", {"properties": {"cost": 0.125}}),
    ),
    "mini": ("OPENAI_API_KEY", writes_after("-o", {"info": {"model_stats": {"instance_cost": 0.125}}})),
}


@pytest.mark.parametrize("preset", STAND_INS)
def test_a_preset_gets_its_prompt_and_key_and_is_charged_what_it_reports(lab, tmp_path, preset):
    key, report = STAND_INS[preset]
    checks = 'case "$*" in *"Goal:"*"--model unlisted --extra"*) ;; *) exit 1;; esac'
    checks += f'; test -n "${key}" -a -z "$OTHER_KEY"'
    install(lab, tmp_path, preset, f"{checks}\n{FIX}\n{report}")
    lab.env |= {key: "a-key-for-the-test", "OTHER_KEY": "another"}
    lab.configure(f'[strategies.cli]\npreset = "{preset}"\nmodel = "unlisted"\nargs = ["--extra"]\n')
    result = lab.mission()
    # The two that report tokens name a model with no list price, which counts as $15 a million.
    assert result["cost_usd"] == pytest.approx(1.5 if preset in ("codex", "gemini") else 0.125)
    assert lab.repo.git("diff", "--name-only", "HEAD", result["branch"]) == ORDERS


def test_a_preset_that_cannot_log_in_costs_nothing_and_is_not_tried_again(lab, tmp_path):
    install(lab, tmp_path, "claude", "echo 'Invalid API key'; exit 1")
    lab.configure('[strategies.cli]\npreset = "claude"\n')
    result = lab.mission(code=1)
    assert (result["cost_usd"], len(result["attempts"])) == (0, 1)
    assert "Invalid API key" in result["summary"]
