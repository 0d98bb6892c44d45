"""The life of a run, its stream, its limits and its tree."""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from harness import CEILINGS, eventually, payloads
from mocks.model import Call, Reply, call
from refusals import code_of, outcomes

NOTE = Call("learning_memory_write", {"namespace": "n", "key": "k", "value": 1})
SLEEP = call("sleep", duration_seconds=500, reason="idle")
SMALL = {"max_cycles": 3, "max_subagents": 1, "max_tool_calls_per_cycle": 5, "max_wall_seconds": 550}


def spawn(goal, **changes):
    arguments = {
        "name": "child",
        "constitution": {},
        "toolset_subset": [],
        "initial_goal": goal,
        "ceilings": SMALL,
    }
    return Call("spawn_subagent", arguments | changes)


def asleep(sdk, run):
    return eventually(lambda: (found := sdk.run.get(run))["state"] == "sleeping" and found)


def test_a_run_tells_its_story_in_order(sdk, stage):
    agent = stage.agent()
    goal = stage.goal(Reply(calls=[NOTE]), call("continue_now"), call("complete", final_message="Done."))
    made = sdk.run.create(agent, goal, inputs={"a": 1})
    assert (made["state"], made["cycle_count"], made["metadata"], made["goal"]) == (
        "running",
        0,
        {"a": 1},
        goal,
    )
    events = stage.events(made["id"])
    wanted = "run.started cycle.started tool.called memory.written tool.returned tool.called tool.returned"
    wanted += " cycle.ended cycle.started tool.called tool.returned cycle.ended run.ended"
    assert [event["type"] for event in events if event["type"] in wanted.split()] == wanted.split()
    assert [each["outcome"] for each in payloads(events, "cycle.ended")] == ["continue", "completed"]
    ended, run = events[-1]["payload"], sdk.run.get(made["id"])
    assert (ended["final_state"], ended["state"], ended["result"]) == ("completed", "complete", run["result"])
    assert (run["state"], run["cycle_count"], run["result"]["final_message"]) == ("complete", 2, "Done.")
    assert [each["id"] for each in sdk.run.list(agent)["runs"]] == [made["id"]]
    assert sdk.agent.get(agent)["lifecycle_state"] == "complete"
    assert sdk.run.events(made["id"], since=events[-1]["event_id"]) == []
    assert code_of(sdk.run.continue_, made["id"]) == -32011


def test_pieces_of_a_stream_join_to_the_unbroken_one(stage, wire):
    run = stage.start(*[Reply(calls=[NOTE] * 8)] * 5, "Done.")
    chance, pieces = random.Random(8), []
    while not pieces or pieces[-1]["type"] != "run.ended":
        last = {"Last-Event-ID": pieces[-1]["event_id"]} if pieces else None
        pieces += islice(wire.stream(run, headers=last), chance.randint(1, 9))
    ids = [event["event_id"] for event in pieces]
    assert pieces == wire.events(run)
    assert ids == sorted(set(ids))


def test_a_sleep_ends_at_its_time_or_when_told(sdk, stage):
    soon = (datetime.now(UTC) + timedelta(seconds=0.3)).isoformat()
    assert (
        stage.play(call("sleep", until=soon), call("complete", result={"n": 1}))[-1]["payload"]["state"]
        == "complete"
    )
    agent = stage.agent()
    run = stage.start(SLEEP, "Awake.", agent=agent)
    asleep(sdk, run)
    sleeper = sdk.agent.get(agent)
    assert (sleeper["lifecycle_state"], sleeper["next_wake_at"] is not None) == ("sleeping", True)
    assert {"ok": True, "id": run}.items() <= sdk.run.continue_(run).items()
    assert [each["outcome"] for each in payloads(stage.events(run), "cycle.ended")] == ["slept", "completed"]
    assert sdk.agent.get(agent)["next_wake_at"] is None


def test_a_cancel_that_races_completion_gives_one_ending(sdk, stage):
    agent, chance, states = stage.agent(), random.Random(9), set()
    for _ in range(100):
        run = stage.start("Done.", agent=agent)
        for _ in range(chance.randint(0, 4)):
            sdk.run.get(run)
        answer = sdk.run.cancel(run)
        events = stage.events(run)
        [ended] = payloads(events, "run.ended")
        assert (events[-1]["type"], ended["state"]) == ("run.ended", answer["state"])
        assert len(payloads(events, "cycle.started")) == len(payloads(events, "cycle.ended"))
        states.add(answer["state"])
    assert states <= {"complete", "cancelled"}
    assert sdk.run.list(agent, limit=200)["cursor"] is None


@pytest.mark.parametrize("through", ["run", "agent"])
def test_a_cancel_reaches_the_whole_tree(sdk, stage, through):
    leaf = spawn(
        stage.goal(SLEEP), ceilings=SMALL | {"max_cycles": 2, "max_subagents": 0, "max_wall_seconds": 510}
    )
    agent = stage.agent()
    run = stage.start(Reply(calls=[spawn(stage.goal(Reply(calls=[leaf])))]), agent=agent)
    agents = eventually(lambda: len(found := sdk.agent.list(root_agent_id=agent)["items"]) == 3 and found)
    runs = [sdk.run.list(each["id"])["items"][0]["id"] for each in agents]
    assert (sdk.run.cancel(run) if through == "run" else sdk.agent.cancel(agent))["ok"]
    for each in runs:
        assert [(end["state"], end["final_state"]) for end in payloads(stage.events(each), "run.ended")] == [
            ("cancelled", "stopped")
        ]


def test_max_cycles_is_exact(stage):
    events = stage.play(call("continue_now"), ceilings={"max_cycles": 3})
    assert len(payloads(events, "cycle.started")) == 3
    assert [each["code"] for each in payloads(events, "error")] == [-32003]
    assert events[-1]["payload"]["final_state"] == "expired"


def test_max_tool_calls_is_exact_within_one_reply(stage):
    events = stage.play(
        Reply(calls=[NOTE] * 4), Reply(calls=[NOTE]), "Done.", ceilings={"max_tool_calls_per_cycle": 2}
    )
    assert outcomes(events) == ["ok", "ok", "ceiling_exceeded", "ceiling_exceeded", "ok"]
    assert [each["tool_calls_made"] for each in payloads(events, "cycle.ended")] == [2, 1]


@pytest.mark.parametrize("step", [SLEEP, Reply("Late.", delay=60)], ids=["asleep", "thinking"])
def test_max_wall_seconds_interrupts(sdk, stage, step):
    agent = stage.agent()
    run = stage.start(step, agent=agent)
    if step is SLEEP:
        eventually(lambda: sdk.run.get(run)["state"] == "sleeping")
    sdk.agent.update(agent, ceilings=CEILINGS | {"max_wall_seconds": 1})
    events = stage.events(run)
    assert (payloads(events, "error")[0]["code"], events[-1]["payload"]["final_state"]) == (-32003, "expired")


@pytest.mark.parametrize("budget", [{"tool_calls_per_cycle": 1}, {"tokens_per_cycle": 1}])
def test_a_budget_ends_the_cycle_but_refuses_nothing(stage, budget):
    events = stage.play(Reply(calls=[NOTE] * 2), "Done.", budgets=budget)
    assert outcomes(events) == ["ok", "ok"]
    assert [each["outcome"] for each in payloads(events, "cycle.ended")] == ["forced_sleep", "completed"]


def test_ceilings_shrink_at_once_and_never_widen_under_a_live_run(sdk, stage):
    agent = stage.agent(directives="Be kind.")
    run = stage.start(SLEEP, call("continue_now"), agent=agent)
    asleep(sdk, run)
    assert code_of(sdk.agent.update, agent, ceilings=CEILINGS | {"max_cycles": 21}) == -32011
    assert code_of(sdk.agent.update, agent, constitution={"immutable_directives": "Be rude."}) == -32011
    sdk.agent.update(
        agent, ceilings=CEILINGS | {"max_cycles": 2}, constitution={"immutable_directives": "Be kind."}
    )
    sdk.run.continue_(run)
    assert len(payloads(stage.events(run), "cycle.started")) == 2


def test_a_parent_waits_for_its_child_and_hears_its_result(sdk, stage):
    agent = stage.agent(directives="Never guess.")
    child_goal = stage.goal(Reply(calls=[NOTE]), lambda asked: f"inherited: {'Never guess.' in asked.system}")
    events = stage.play(Reply(calls=[spawn(child_goal)]), lambda asked: asked.messages[-1].text, agent=agent)
    assert "inherited: True" in events[-1]["payload"]["result"]["final_message"]
    [spawned] = payloads(events, "subagent.spawned")
    [child] = sdk.agent.list(parent_agent_id=agent)["items"]
    assert (child["id"], child["root_agent_id"]) == (spawned["child_agent_id"], agent)
    assert sdk.memory.read(agent, "n")["items"][0]["created_by_agent_id"] == child["id"]
    assert code_of(sdk.memory.read, child["id"], "n") == -32005
    assert code_of(sdk.agent.update, child["id"], ceilings=CEILINGS) == -32003


def test_a_childs_message_wakes_its_parent(stage):
    agent = stage.agent()
    child_goal = stage.goal(call("send_message", to_agent_id=agent, body="halfway"), SLEEP)
    events = stage.play(
        Reply(calls=[spawn(child_goal)]),
        call("inbox_read"),
        lambda asked: asked.results[-1].text,
        agent=agent,
    )
    assert "halfway" in events[-1]["payload"]["result"]["final_message"]


@pytest.mark.parametrize("name", CEILINGS)
def test_a_child_cannot_have_more_than_its_parent(stage, name):
    greedy = spawn(stage.goal("Done."), ceilings=SMALL | {name: CEILINGS[name] + 1})
    assert outcomes(stage.play(Reply(calls=[greedy]), "Done.")) == ["ceiling_exceeded"]


def test_a_child_must_fit_what_its_parent_has_left(stage):
    child = Reply(calls=[spawn(stage.goal("Done."))])
    events = stage.play(*[call("continue_now")] * 3, child, "Done.", ceilings={"max_cycles": 5})
    assert outcomes(events)[-1] == "ceiling_exceeded"
    leaf = spawn(stage.goal("Done."), ceilings=SMALL | {"max_subagents": 0})
    events = stage.play(Reply(calls=[leaf] * 3), "Done.", ceilings={"max_subagents": 2})
    assert outcomes(events) == ["ok", "ok", "ceiling_exceeded"]


def test_an_agent_keeps_to_its_toolset_and_its_tree(sdk, stage):
    stranger = stage.agent()
    foreign = sdk.memory.write(stranger, "n", "k", 1)
    attempts = [
        Call("save_artifact", {"name": "a", "mimeType": "text/plain", "content": "a"}),
        spawn(stage.goal("Done."), toolset_subset=["helix.save_artifact"]),
        Call("add_tool", {"name": "helix.save_artifact"}),
        Call("send_message", {"to_agent_id": stranger, "body": "hello"}),
        Call("learning_memory_delete", {"id": foreign["id"]}),
    ]
    assert (
        outcomes(stage.play(Reply(calls=attempts), "Done."))
        == ["tool_not_found"] * 3 + ["tree_boundary_violation"] * 2
    )
    assert sdk.message.inbox(stranger)["messages"] == []


EDIT = call("modify_own_prompt", mode="replace", content="Use metric units.", reason="Asked twice.")


def test_an_automatic_prompt_edit_applies_to_the_next_tick(stage):
    events = stage.play(EDIT, lambda asked: asked.system, prompt="Use any units.")
    assert payloads(events, "prompt.modified") == [
        {"diff": "- Use any units.\n+ Use metric units.", "reason": "Asked twice.", "approved_by": None}
    ]
    assert "Use metric units." in events[-1]["payload"]["result"]["final_message"]


def test_a_locked_prompt_cannot_be_edited(sdk, stage):
    agent = stage.agent(policy="locked", prompt="Fixed.")
    assert outcomes(stage.play(EDIT, "Done.", agent=agent)) == ["constitution_policy_violation"]
    assert code_of(sdk.agent.update, agent, constitution={"mutable_prompt": "Other."}) == -32007
    assert sdk.agent.get(agent)["constitution"]["mutable_prompt"] == "Fixed."


@pytest.mark.parametrize(
    ("approve", "told", "prompt"),
    [(True, "prompt.modified", "Use metric units."), (False, "prompt.change_rejected", "")],
)
def test_a_queued_prompt_edit_is_decided_once(sdk, stage, approve, told, prompt):
    agent = stage.agent(policy="approval_required")
    run = stage.start(EDIT, "Done.", agent=agent)
    change = payloads(stage.events(run), "prompt.change_queued")[0]["pending_change_id"]
    assert sdk.agent.get(agent)["constitution"]["mutable_prompt"] == ""
    assert sdk.agent.approve_prompt_change(agent, change, approve, comment="Noted.")["applied"] is approve
    assert stage.events(run)[-1]["type"] == told
    decided = sdk.agent.get(agent, include=["prompt_history"])
    assert (decided["constitution"]["mutable_prompt"], len(decided["prompt_history"])) == (prompt, approve)
    assert code_of(sdk.agent.approve_prompt_change, agent, change, True) == -32011
    assert code_of(sdk.agent.approve_prompt_change, agent, "pch_unknown", True) == -32008
