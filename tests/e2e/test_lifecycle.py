"""What Helix adds to a run's life: durability, money, steering and schedules."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import calls, eventually, payloads, tool
from mocks.model import MockModel, Reply, call

NOTE = tool("learning_memory_write", namespace="n", key="k", value=1)
# Each reply costs one cent.
PRICED = "usd_per_mtok = { input = 0, output = 10 }\nmax_output_tokens = 1000"
CENT = {"usage": {"output_tokens": 1000}}


def test_kill_9_in_mid_run_repeats_and_loses_no_tick(helix):
    lines = [
        tool("learning_memory_write", namespace="n", key=str(n), value=n) | {"delay_ms": 5} for n in range(40)
    ]
    run = helix.play(*lines, "Done.")
    for tick in (3, 15, 30):
        seen = helix.api.until(run, "model.reasoned", tick=tick)
        assert helix.restart().until(run, "model.reasoned", tick=tick) == seen
    events = helix.api.events(run)
    assert [each["key"] for each in payloads(events, "memory.written")] == [str(n) for n in range(40)]
    assert [each["state"] for each in payloads(events, "run.ended")] == ["complete"]


def test_a_timer_survives_a_restart(helix):
    run = helix.play(tool("sleep", duration_seconds=1), "Awake.")
    until = helix.api.until(run, "run.waiting")["until"]
    events = helix.restart().events(run)
    [woken] = [event for event in events if event["type"] == "run.woken"]
    assert (woken["payload"]["by"], woken["emitted_at"] >= until) == ("timer", True)


def test_an_idempotency_key_starts_one_run(helix):
    provider = helix.script("Done.")
    api = helix.start()
    agent = api.agent(provider)
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: api.run(agent, idempotency_key="once"), range(8)))
    api = helix.restart()
    assert (
        ids == {api.run(agent, idempotency_key="once")} == {run["id"] for run in api.rpc("run.list")["items"]}
    )
    assert api.refusal("run.create", agent_id=agent, goal="Another.", idempotency_key="once").code == -32011


def test_the_stream_can_keep_to_aeps_own_types_and_refuses_a_foreign_position(helix):
    run, other = helix.play("Done."), helix.play("Done.")
    api = helix.api
    assert [event["type"] for event in api.events(run, types="aep")] == [
        "run.started",
        "cycle.started",
        "cycle.ended",
        "run.ended",
    ]
    assert (
        api.http.get(
            f"/aep/v1/runs/{run}/events", params={"since": api.events(other)[0]["event_id"]}
        ).status_code
        == 400
    )


def test_a_budget_stops_a_run_before_the_call_that_could_pass_it(helix):
    provider = helix.script(*[NOTE | CENT] * 10, extra=PRICED)
    api = helix.start()
    run = api.run(api.agent(provider, metadata={"helix": {"budget_usd": 0.035}}), budget_usd=100)
    events = api.events(run)
    assert len(payloads(events, "model.called")) == 3
    assert payloads(events, "error")[0]["code"] == -32004
    assert api.rpc("run.get", run_id=run)["cost_usd"] == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("budget", "subagents", "most_runs"), [(0.1, 1000, 31), (100, 1000, 40), (100, 5, 6)]
)
def test_agents_that_each_start_three_more_are_bounded_across_a_restart(helix, budget, subagents, most_runs):
    spawn = ("spawn_subagent", {"name": "more", "initial_goal": "Multiply."})
    provider = helix.script(
        calls(spawn, spawn, spawn) | CENT | {"delay_ms": 20}, {"text": "Done."} | CENT, extra=PRICED
    )
    api = helix.start()
    top = api.run(api.agent(provider, ceilings={"max_subagents": subagents}), budget_usd=budget)
    api.until(top, "subagent.spawned")
    api = helix.restart()
    api.finish(top)
    runs = [api.finish(run["id"]) for run in api.rpc("run.list")["items"]]
    assert 3 < len(runs) <= most_runs
    assert max(len(run["ancestor_run_ids"]) for run in runs) <= 3
    assert sum(run["cost_usd"] for run in runs) <= budget + 1e-9


def test_a_reservation_that_a_crash_leaves_open_counts_as_spent(helix):
    provider = helix.script({"text": "Slow.", "delay_ms": 60_000}, extra=PRICED)
    api = helix.start()
    run = api.run(api.agent(provider), budget_usd=0.015)
    api.until(run, "model.called")
    ended = helix.restart().finish(run)
    assert (ended["result"]["error"]["symbol"], ended["cost_usd"]) == (
        "budget_exhausted",
        pytest.approx(0.01),
    )


def test_a_pause_lets_the_step_in_flight_finish_and_words_reach_the_next(helix):
    release = threading.Event()

    def script(request):
        release.wait(60)
        return (
            Reply(request.messages[-1].text) if request.turn else call("learning_memory_read", namespace="n")
        )

    with MockModel(script) as model:
        helix.configure(model.toml())
        api = helix.start()
        run = api.run(api.agent())
        api.until(run, "model.called")
        assert helix.json("pause", run)["waiting_on"] == "pause"
        release.set()
        api.until(run, "model.reasoned")
        api = helix.restart()
        assert helix.json("say", run, "Use euros.")["state"] == "sleeping"
        assert "tool.called" not in [event["type"] for event in helix.json("events", run)]
        helix.json("resume", run)
        assert api.finish(run)["result"]["final_message"] == "Use euros."
        assert api.refusal("run.say", run_id=run, text="Late.").code == -32011


def test_time_with_a_reviewer_counts_against_no_wall_ceiling_in_the_tree(helix):
    def script(request):
        if request.turn:
            return "Done."
        if "Ask." in request.messages[0].text:
            return call("ask_person", question="Go on?")
        return call("spawn_subagent", name="asker", initial_goal="Ask.", toolset_subset=["ask_person"])

    with MockModel(script) as model:
        helix.configure(model.toml())
        api = helix.start()
        parent = api.run(api.agent(tools=["ask_person"], ceilings={"max_wall_seconds": 5}))
        api.until(parent, "subagent.waiting")
        assert [run["due_at"] for run in api.rpc("run.list")["items"]] == [None, None]
        api.rpc("hold.decide", hold_id=api.rpc("hold.list")["items"][0]["id"], decision="approve")
        assert api.finish(parent)["state"] == "complete"


def test_a_run_with_no_model_ends_saying_how_to_get_one(api):
    assert "ANTHROPIC_API_KEY" in api.finish(api.run(api.agent()))["result"]["reason"]


def test_a_schedule_starts_a_run_on_the_minute_and_not_again_after_a_restart(helix):
    provider = helix.script(tool("sleep", duration_seconds=500))
    helix.configure(
        f'[agents.watch]\nprovider = "{provider}"\nschedule = {{ cron = "* * * * *", goal = "Look." }}'
    )
    api = helix.start()
    [run] = eventually(lambda: api.rpc("run.list", agent_id="agt_watch")["items"], timeout=120)
    assert (run["goal"], api.until(run["id"], "run.started")["started_by"]) == ("Look.", "schedule")
    api = helix.restart()
    api.finish(api.run(api.agent(helix.script("Done."))))
    assert len(api.rpc("run.list", agent_id="agt_watch")["items"]) == 1
