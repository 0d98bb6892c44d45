import random

import pytest
from harness import calls, payloads, tool

LETTER = {"to": "pat@example.com", "subject": "Figures", "body": "They are up."}
SEND = tool("send_email", **LETTER)
ALLOW_MAIL = '[[policy]]\ntool = "send_email"\naction = "allow"'
TOOLS = ["send_email", "ask_person", "spawn_subagent"]
NOTE = ("learning_memory_write", {"namespace": "n", "key": "k", "value": 1})


def first(events, kind):
    return next(event["event_id"] for event in events if event["type"] == kind)


def own(events):
    return [event for event in events if not event["payload"].get("inherited")]


def own_hold(api, run):
    return next(each for each in api.stream(run) if own([each]) and each["type"] == "hold.queued")["payload"]


def drive(api, run, decide):
    """The run's events, with each of its own holds decided."""
    events = []
    for event in api.stream(run):
        events.append(event)
        if own([event]) and event["type"] == "hold.queued":
            api.rpc("hold.decide", hold_id=event["payload"]["hold_id"], decision=decide(event["payload"]))
    return events


def test_a_fork_is_a_new_run_that_keeps_the_past_and_leaves_its_source_alone(helix):
    run = helix.play(calls(NOTE), calls(NOTE, text="Again."), "Done.")
    api = helix.api
    before = api.events(run)
    at = first(before, "tool.returned")
    fork = helix.json("fork", run, "--at", at)
    assert fork["id"] != run and fork["forked_from"] == run
    events = api.events(fork["id"])
    kept = int(at[-10:])
    assert [(each["type"], each["emitted_at"]) for each in events[:kept]] == [
        (each["type"], each["emitted_at"]) for each in before[:kept]
    ]
    assert own(events) == events[kept:]
    assert events[kept]["payload"] == {
        "source_run_id": run,
        "source_event_id": at,
        "by": "owner",
        "left_children": [],
    }
    assert [each["tick"] for each in payloads(own(events), "model.reasoned")] == [2, 3]
    assert api.finish(fork["id"])["result"]["final_message"] == "Done."
    assert api.events(run) == before


def test_a_fork_asks_again_even_where_policy_allows_and_after_a_restart(helix, mail):
    helix.configure(ALLOW_MAIL)
    run = helix.play(SEND, "Sent.", tools=TOOLS)
    events = helix.api.events(run)
    fork = helix.api.rpc("run.fork", run_id=run, event_id=first(events, "tool.started"))["id"]
    hold = own_hold(helix.api, fork)
    assert run in hold["reason"]
    api = helix.restart()
    assert (api.rpc("run.get", run_id=fork)["waiting_on"], len(mail.deliveries)) == ("hold", 1)
    api.rpc("hold.decide", hold_id=hold["hold_id"], decision="approve")
    assert api.finish(fork)["state"] == "complete"
    assert len(mail.deliveries) == 2


def test_the_children_of_a_fork_ask_too(helix, mail):
    helix.configure(ALLOW_MAIL)
    spawn = ("spawn_subagent", {"name": "aide", "initial_goal": "Help.", "toolset_subset": ["send_email"]})
    run = helix.play(
        calls(spawn, ("send_email", LETTER)), "Done.", "Done.", tools=TOOLS, ceilings={"max_subagents": 1}
    )
    api = helix.api
    fork = api.rpc("run.fork", run_id=run, event_id=first(api.events(run), "run.started"))["id"]
    child = api.until(fork, "subagent.spawned")["child_run_id"]
    assert api.until(child, "tool.called", tool_name="helix.send_email")["rule"] == "fork"
    assert len(mail.deliveries) == 2


def test_a_hold_of_the_source_is_decided_apart_from_the_forks(helix, mail):
    run = helix.play(SEND, "Done.", tools=TOOLS)
    api = helix.api
    api.until(run, "run.waiting")
    original = own_hold(api, run)["hold_id"]
    fork = api.rpc("run.fork", run_id=run, event_id=api.rpc("run.get", run_id=run)["last_event_id"])["id"]
    api.rpc("hold.decide", hold_id=own_hold(api, fork)["hold_id"], decision="reject")
    api.finish(fork)
    assert (api.rpc("hold.get", hold_id=original)["state"], mail.deliveries) == ("pending", [])


def test_a_fork_at_the_end_ends_alike_unless_it_is_told_more(helix):
    run = helix.play("First answer.", "Second answer.")
    last = helix.api.events(run)[-1]["event_id"]
    assert helix.json("fork", run, "--at", last, "--follow")["result"]["final_message"] == "First answer."
    told = helix.json("fork", run, "--at", int(last[-10:]), "--say", "Once more.", "--follow")
    assert told["result"]["final_message"] == "Second answer."


def test_a_fork_of_a_sleeping_run_sleeps_until_the_same_time(helix):
    run = helix.play(tool("sleep", duration_seconds=300), "Awake.")
    api = helix.api
    until = api.until(run, "run.waiting")["until"]
    fork = api.rpc("run.fork", run_id=run, event_id=api.rpc("run.get", run_id=run)["last_event_id"])
    assert (fork["waiting_on"], fork["wake_at"]) == ("timer", until)
    api.rpc("run.continue", run_id=fork["id"])
    assert api.finish(fork["id"])["state"] == "complete"
    assert api.rpc("run.get", run_id=run)["state"] == "sleeping"


def test_a_fork_follows_the_rules_that_its_agent_has_now(helix, mail):
    helix.configure(ALLOW_MAIL)
    run = helix.play(SEND, "Done.", tools=TOOLS)
    api = helix.api
    at = first(api.events(run), "tool.called")
    strict = {"helix": {"policy": [{"tool": "send_email", "action": "deny"}]}}
    api.rpc("agent.update", agent_id=api.finish(run)["agent_id"], metadata=strict)
    events = own(api.events(api.rpc("run.fork", run_id=run, event_id=at)["id"]))
    assert [each["rule"] for each in payloads(events, "tool.called")] == ["agent.policy[1]"]


def test_erasure_reaches_a_fork_and_an_erased_run_is_not_forked(helix):
    provider = helix.script("Noted: zebra-stripe-secret.")
    api = helix.start()
    run = api.run(api.agent(provider), "About zebra-stripe-secret.", subject_ids=["sub_pat"])
    last = api.events(run)[-1]["event_id"]
    fork = api.finish(api.rpc("run.fork", run_id=run, event_id=last)["id"])
    assert fork["subject_ids"] == ["sub_pat"]
    manifest = api.rpc("subject.erase", subject_id="sub_pat", mode="redact")
    assert {run, fork["id"]} <= {each["id"] for each in manifest["redacted"]}
    assert "zebra" not in str(api.events(fork["id"]))
    assert b"zebra-stripe" not in helix.stored_bytes()
    assert "erased" in api.refusal("run.fork", run_id=run, event_id=last).message


def test_what_cannot_be_forked_is_refused_by_name(helix):
    run, other = helix.play("Done."), helix.play("Done.")
    api = helix.api
    at = api.events(run)[0]["event_id"]
    for wrong in (api.events(other)[0]["event_id"], at[:-10] + "0000000099", at[:-10] + "0" * 10, ""):
        assert "is not an event of" in api.refusal("run.fork", run_id=run, event_id=wrong).message
    assert api.refusal("run.fork", run_id="run_none", event_id=at).code == -32008
    assert helix.key("reader").refusal("run.fork", run_id=run, event_id=at).code == -32001
    api.rpc("agent.archive", agent_id=api.finish(run)["agent_id"])
    assert "is archived" in api.refusal("run.fork", run_id=run, event_id=at).message


def random_script(chance):
    moves = [
        NOTE,
        ("send_email", LETTER),
        ("send_email", LETTER | {"subject": "Allowed"}),
        ("send_email", LETTER | {"subject": "Denied"}),
        ("ask_person", {"question": "Go on?"}),
        ("no_such_tool", {}),
        ("spawn_subagent", {"name": "aide", "initial_goal": "Help."}),
        ("sleep", {"duration_seconds": 0.01}),
    ]
    chance.shuffle(moves)
    cuts = [0, *sorted(chance.sample(range(1, len(moves)), 3)), len(moves)]
    return [calls(*moves[start:end]) for start, end in zip(cuts, cuts[1:], strict=False)] + ["Done."] * 4


@pytest.mark.parametrize("seed", range(2))
def test_a_fork_at_any_event_is_a_sound_run(helix, mail, seed):
    chance = random.Random(seed)
    helix.configure(
        '[[policy]]\ntool = "send_email"\nargs.subject = "Allowed"\naction = "allow"',
        '[[policy]]\ntool = "send_email"\nargs.subject = "Denied"\naction = "deny"',
    )
    provider = helix.script(*random_script(chance), extra="usd_per_mtok = { input = 1, output = 1 }")
    api = helix.start()
    run = api.run(api.agent(provider, tools=TOOLS, ceilings={"max_subagents": 1}))
    source = drive(api, run, lambda _: "approve")
    assert {"hold.queued", "tool.started", "run.waiting"} <= {each["type"] for each in source}

    approved = []

    def decide(hold):
        decision = chance.choice(["approve", "reject"])
        if decision == "approve" and hold["tool_name"] == "helix.send_email":
            approved.append(hold["args"]["subject"])
        return decision

    mail.deliveries.clear()
    points = [event["event_id"] for event in source]
    forks_of_forks = 10
    while points:
        at = points.pop(0)
        fork = api.rpc("run.fork", run_id=f"run_{at[4:-11]}", event_id=at)["id"]
        events = drive(api, fork, decide)
        assert [int(each["event_id"][-10:]) for each in events] == list(range(1, len(events) + 1)), at
        assert [each["state"] for each in payloads(events, "run.ended")] == ["complete"], at
        asked = [
            f"call_{reply['tick']}_{number}"
            for reply in payloads(events, "model.reasoned")
            for number in range(1, len(reply["tool_calls"]) + 1)
        ]
        assert [each["call_id"] for each in payloads(events, "tool.returned")] == asked, at
        assert len(payloads(events, "cycle.started")) == len(payloads(events, "cycle.ended")), at
        assert [each.subject for each in mail.deliveries] == approved, at
        if forks_of_forks and chance.random() < 0.3:
            forks_of_forks -= 1
            points.append(chance.choice(events)["event_id"])
    assert "Denied" not in approved and "Allowed" in approved
    assert api.rpc("hold.list", state="pending")["holds"] == []
    assert api.events(run) == source
