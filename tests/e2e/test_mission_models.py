"""Model strategies over HTTP, against the mock that enforces the providers' rules."""

import json

import pytest
from harness import payloads
from missions import BUG, CURE, FIXED_TESTS, ORDERS, Team, edit, strategies, write
from mocks.model import Failure, MockModel, call

PRICE = "usd_per_mtok = { input = 3, output = 15 }"
VAT = write("parcels/vat.py", "RATE = 20\n")
VAT_TEST = write(
    "tests/test_vat.py", "def test_rate():\n    from parcels.vat import RATE\n    assert RATE == 20\n"
)
TWO_PHASES = [
    {"goal": "Mend the discounts", "must_pass": FIXED_TESTS},
    {"goal": "Add VAT", "must_pass": ["tests/test_vat.py::test_rate"]},
]


def second_time_lucky(request):
    return [edit(BUG, CURE if "was refused" in request.text else "count >= least - 1")]


def by_phase(request):
    return [VAT, VAT_TEST] if "now:\nAdd VAT" in request.text else [edit(BUG, CURE)]


def configure(lab, model, kind="anthropic", extra=""):
    lab.configure(extra + model.toml("main", kind, extra=PRICE) + strategies("fast", "safe"))


@pytest.mark.parametrize("kind", ["anthropic", "openai_compat"])
def test_a_failed_attempt_is_rolled_back_and_the_standby_is_promoted(lab, kind):
    lab.repo.commit({"AGENTS.md": "Prices are in cents."})
    team = Team(
        lambda request: (
            [write("junk.txt", "x")] * ("was refused" not in request.text) + second_time_lucky(request)
        )
    )
    with MockModel(team) as model:
        configure(lab, model, kind)
        result = lab.mission("Discounts start one parcel late")
    first, second = result["attempts"]
    assert (first["accepted"], second["accepted"]) == (False, True)
    assert first["strategy"] != second["strategy"]
    assert lab.repo.git("diff", "--name-only", "HEAD", result["branch"]) == ORDERS

    events = lab.events(result["run_id"])
    story = [
        "mission.baseline",
        "mission.planned",
        "bid.placed",
        "bid.placed",
        "bids.simulated",
        "attempt.started",
    ]
    story += [
        "attempt.validated",
        "attempt.rolled_back",
        "bids.simulated",
        "standby.promoted",
        "attempt.started",
    ]
    story += ["attempt.validated", "checkpoint.accepted"]
    assert [event["type"] for event in events if event["type"] in story] == story

    assert len({bid.system for bid in team.bids}) == 1
    assert BUG in team.bids[0].system
    assert set(team.work[0].tools) == {"read_file", "search", "edit_file", "write_file", "shell", "complete"}
    assert "Prices are in cents." in team.work[0].system
    assert "assert [4, 4, 10, 10, 15, 15] == [0, 4, 4, 10, 10, 15]" in team.work[-1].text

    planning = payloads(events, "plan.drafted")[0]["cost_usd"]
    assert min(planning, result["bidding_cost_usd"], first["cost_usd"]) > 0
    assert result["cost_usd"] == pytest.approx(
        planning + result["bidding_cost_usd"] + first["cost_usd"] + second["cost_usd"]
    )


def test_one_provider_is_enough_and_one_strategy_is_not_asked_to_bid(lab):
    team = Team(by_phase)
    with MockModel(team) as model:
        lab.configure(model.toml("main", extra=PRICE))
        (preflight,) = payloads(lab.events(lab.mission()["run_id"]), "mission.preflight")
        assert [each["name"] for each in preflight["strategies"]] == [
            "main-fast",
            "main-test-first",
            "main-safe",
        ]
        assert not team.plans
        team.bids.clear()
        lab.configure(model.toml("main", extra=PRICE) + strategies("fast"))
        assert lab.mission()["bidding_cost_usd"] == 0
        assert not team.bids


def test_an_edit_keeps_a_files_tabs_and_line_endings(lab):
    source = lab.repo.read(ORDERS).decode().replace("    ", "\t").replace("\n", "\r\n")
    lab.repo.commit({ORDERS: source})
    change = edit(f"if {BUG}:\n\t\t\treturn percent", f"if {CURE}:\n\t\t\treturn percent")
    with MockModel(Team(lambda _: [change])) as model:
        configure(lab, model)
        lab.cli("apply", lab.mission()["run_id"])
    assert lab.repo.read(ORDERS).decode() == source.replace(BUG, CURE)


def test_each_phase_is_a_checkpoint_and_the_whole_is_validated(lab):
    with MockModel(Team(by_phase, plans=[TWO_PHASES])) as model:
        configure(lab, model)
        result = lab.mission("Mend the discounts and add VAT")
    assert sorted(result["fixed_tests"]) == [*FIXED_TESTS, "tests/test_vat.py::test_rate"]
    assert [attempt["phase"] for attempt in result["attempts"]] == [1, 2]
    assert lab.repo.git("log", "--format=%s", f"HEAD..{result['branch']}") == "Add VAT\nMend the discounts"


def test_when_only_some_phases_land_the_result_is_partial(lab):
    phases = [
        {"goal": "Prove a theorem", "must_pass": ["tests/test_theorem.py::test_it"]},
        {"goal": "Use the theorem", "must_pass": [], "depends_on": [1]},
        TWO_PHASES[0],
    ]
    team = Team(
        lambda request: [] if "now:\nProve" in request.text else [edit(BUG, CURE)], plans=[phases, None]
    )
    with MockModel(team) as model:
        configure(lab, model, extra="[mission]\nmax_attempts = 1\n")
        result = lab.mission("Do three things", code=1)
    assert result["verdict"] == "partial"
    assert [(attempt["phase"], attempt["accepted"]) for attempt in result["attempts"]] == [
        (1, False),
        (3, True),
    ]
    assert "depends on phase 1" in payloads(lab.events(result["run_id"]), "phase.failed")[1]["reason"]
    assert lab.repo.git("diff", "--name-only", "HEAD", result["branch"]) == ORDERS


def test_a_failed_phase_is_planned_anew(lab):
    hard = {"goal": "Guess the VAT", "must_pass": ["tests/test_vat.py::test_rate"]}
    team = Team(
        lambda request: [] if "now:\nGuess" in request.text else by_phase(request),
        plans=[[TWO_PHASES[0], hard], TWO_PHASES],
    )
    with MockModel(team) as model:
        configure(lab, model, extra="[mission]\nmax_attempts = 1\n")
        result = lab.mission("Mend the discounts and add VAT")
    assert "Failed:\nGuess the VAT" in team.plans[1].text
    assert [(attempt["phase"], attempt["accepted"]) for attempt in result["attempts"]] == [
        (1, True),
        (2, False),
        (3, True),
    ]


def test_a_plan_waits_for_approval_and_can_be_edited(lab):
    team = Team(by_phase, plans=[TWO_PHASES])
    with MockModel(team) as model:
        configure(lab, model)
        run_id = lab.detach("Mend the discounts and add VAT", "--plan")
        hold = lab.hold(run_id)
        assert [phase["goal"] for phase in hold["args"]["phases"]] == ["Mend the discounts", "Add VAT"]
        lab.crash()
        assert "phases" in lab.cli("approve", hold["id"], "--args", '{"phases": []}', code=2).stderr
        assert not team.bids + team.work
        lab.cli("approve", hold["id"], "--args", json.dumps({"phases": TWO_PHASES[:1]}))
        result = lab.result(run_id)
    assert (result["verdict"], len(result["attempts"]), len(team.plans)) == ("verified", 1, 1)


def test_a_rejected_plan_ends_the_mission(lab):
    run_id = lab.detach("--plan")
    lab.cli("reject", lab.hold(run_id)["id"], "--comment", "not now")
    result = lab.result(run_id)
    assert (result["verdict"], result["attempts"]) == ("failed", [])
    assert "not now" in result["summary"]


def test_a_mission_continues_from_an_earlier_one(lab):
    team = Team(
        lambda request: [VAT, VAT_TEST] if "Goal:\nAdd VAT" in request.text else [edit(BUG, CURE)],
        plans=[TWO_PHASES[1:]],
    )
    with MockModel(team) as model:
        configure(lab, model)
        first = lab.mission()
        second = lab.mission("Add VAT", "--from", first["run_id"])
    assert lab.repo.git("rev-parse", f"{second['commit']}^") == first["commit"]
    assert sorted(second["fixed_tests"]) == [*FIXED_TESTS, "tests/test_vat.py::test_rate"]
    assert CURE in lab.cli("diff", second["run_id"]).stdout


def test_the_budget_bounds_every_call(lab):
    def wander(request):
        if "submit_bid" in request.tools:
            return call("submit_bid", summary="Look around", files=[], confidence=0.9)
        reply = call("shell", command=f"echo {request.turn}")
        reply.usage = {"input": 1000, "output": min(4000, request.body["max_tokens"])}
        return reply

    with MockModel(wander) as model:
        configure(lab, model)
        result = lab.mission("--budget-usd", "0.6", code=1)
    assert 0.3 < result["cost_usd"] <= 0.6
    assert "budget" in result["attempts"][0]["reason"]


def test_nonsense_from_the_planner_and_bidders_does_not_stop_a_mission(lab):
    team = Team(by_phase)

    def muddled(request):
        if "submit_plan" in request.tools:
            return call("submit_plan", phases=[{"goal": "a", "must_pass": [], "depends_on": [7]}])
        return call("submit_bid", confidence="high") if "submit_bid" in request.tools else team(request)

    with MockModel(muddled) as model:
        configure(lab, model)
        events = lab.events(lab.mission("Mend the discounts")["run_id"])
    assert "earlier phases" in payloads(events, "plan.drafted")[0]["problem"]
    assert payloads(events, "bid.placed")
    assert all(bid["confidence"] is None for bid in payloads(events, "bid.placed"))


def test_a_wrong_key_is_a_configuration_error(lab):
    with MockModel(lambda _: Failure(401, "bad key")) as model:
        configure(lab, model)
        assert "bad key" in lab.refusal("Mend the discounts")


def test_a_models_calls_are_shown_live(lab):
    with MockModel(Team(by_phase)) as model:
        configure(lab, model)
        shown = lab.cli("mission", "--repo", lab.repo.path).stdout
    assert shown.index("attempt 1") < shown.index("> helix.edit_file") < shown.index("validate")
