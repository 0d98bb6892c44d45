"""What one run is told, or learns of its subjects, does not reach the agent's other runs."""

import json

import pytest
from harness import answers, payloads, tool
from mocks.model import MockModel, call

NAP = tool("sleep", duration_seconds=600)


def follow_goal(request):
    """Makes the calls that its goal lists, as [name, arguments] pairs."""
    steps = [call(name, **arguments) for name, arguments in json.loads(request.messages[0].text)]
    return [*steps, "Done."][request.turn]


class Desk:
    def __init__(self, api, **options):
        self.api, self.agent = api, api.agent(**options)

    def start(self, tags, *steps):
        return self.api.run(self.agent, json.dumps(steps), subject_ids=tags)

    def does(self, tags, *steps):
        return [json.loads(text) for _, text in answers(self.api, self.start(tags, *steps))]

    def recalls(self, tags):
        """The values that a run finds by key, by namespace and by search."""
        found = self.does(
            tags,
            ("learning_memory_read", {"namespace": "n", "key": "card"}),
            ("learning_memory_read", {"namespace": "n"}),
            ("learning_memory_search", {"namespace": "n", "query": "card"}),
        )
        return [sorted(record["value"] for record in each["records"]) for each in found]


def note(value, **more):
    return "learning_memory_write", {"namespace": "n", "key": "card", "value": value, **more}


@pytest.fixture
def served(helix):
    with MockModel(follow_goal) as model:
        helix.configure(model.toml())
        yield helix.start()


def test_a_subjects_memory_is_read_replaced_and_deleted_only_by_runs_with_that_tag(served):
    desk = Desk(served)
    [ada] = desk.does(["ada"], note("of ada"))
    assert desk.recalls([]) == desk.recalls(["bob"]) == [[], [], []]
    desk.does(["bob"], note("old"), note("of bob"))
    wipes = [("learning_memory_delete", each) for each in ({"id": ada["id"]}, {"namespace": "n"})]
    assert desk.does([], *wipes) == [{"deleted": 0}] * 2
    assert desk.recalls(["ada"]) == [["of ada"]] * 3
    assert desk.recalls(["bob"]) == [["of bob"]] * 3

    desk.does([], note("shared"))
    assert desk.recalls(["eve"]) == [["shared"]] * 3
    assert desk.recalls(["bob"]) == [["of bob"], ["of bob", "shared"], ["of bob", "shared"]]
    place = {"tree_root_id": desk.agent, "namespace": "n"}
    assert len(served.rpc("memory.read", **place)["items"]) == 3
    assert served.rpc("memory.read", **place, key="card", subject_id="bob")["items"][0]["value"] == "of bob"
    served.rpc("subject.erase", subject_id="bob", mode="hard_delete")
    assert desk.recalls(["ada"])[0] == ["of ada"]
    assert served.rpc("memory.delete", **place, key="card") == {"deleted": 2}


def test_naming_another_subject_neither_shows_their_memory_nor_hands_them_ones_own(served):
    desk = Desk(served)
    desk.does(["bob"], note("of bob"))
    written, read = desk.does(
        ["ada"],
        note("of ada", subject_id="bob"),
        ("learning_memory_read", {"namespace": "n", "subject_id": "bob"}),
    )
    assert ("note" in written, read["records"]) == (True, [])
    assert desk.recalls(["bob"]) == [["of bob"]] * 3


def test_an_agent_that_is_set_to_share_has_one_memory(served):
    desk = Desk(served, metadata={"helix": {"share_memory": True}})
    desk.does(["ada"], note("of ada"))
    assert desk.recalls([]) == [["of ada"]] * 3


def test_a_key_cannot_make_anothers_agent_share(helix, api):
    change = {"agent_id": api.agent(), "metadata": {"helix": {"share_memory": True}}}
    assert helix.key("editor", "agent.write").refusal("agent.update", **change).code == -32001


def test_a_tagged_runs_message_and_prompt_edit_do_not_reach_other_runs(served):
    desk = Desk(served)
    edit = ("modify_own_prompt", {"content": "Ada's card is 4242.", "reason": "To remember."})
    _, edited = desk.does(["ada"], ("send_message", {"to_agent_id": desk.agent, "body": "4242"}), edit)
    assert (
        edited["queued"]
        and served.rpc("agent.get", agent_id=desk.agent)["constitution"]["mutable_prompt"] == ""
    )
    assert desk.does([], ("inbox_read", {})) == desk.does(["bob"], ("inbox_read", {})) == [{"messages": []}]
    assert desk.does(["ada"], ("inbox_read", {}))[0]["messages"][0]["body"] == "4242"


def test_a_message_for_one_run_wakes_and_is_read_by_that_run_alone(helix):
    provider = helix.script(NAP, tool("inbox_read"), NAP, "Done.")
    api = helix.start()
    agent = api.agent(provider)
    first, second = api.run(agent), api.run(agent, subject_ids=["bob"])
    for run in (first, second):
        api.until(run, "run.waiting")
    api.rpc("run.pause", run_id=second)
    sent = api.rpc("message.send", to_agent_id=agent, run_id=second, body="for the second")
    assert (sent["run_id"], sent["subject_ids"]) == (second, ["bob"])
    assert api.rpc("message.inbox", agent_id=agent, run_id=first)["messages"] == []
    assert api.rpc("message.list", run_id=second)["messages"] == [sent]

    api = helix.restart()
    for run in (first, second):
        api.rpc("run.continue", run_id=run)
        api.until(run, "run.waiting", count=2)
        api.rpc("run.cancel", run_id=run)
    assert payloads(api.events(first), "message.arrived") == []
    assert ["for the second" in answers(api, run)[1][1] for run in (first, second)] == [False, True]
    assert api.refusal("message.send", to_agent_id=agent, run_id=second, body=1).code == -32011
    assert api.refusal("message.send", to_agent_id=api.agent(provider), run_id=first, body=1).code == -32602


def test_a_child_writes_to_the_run_that_started_it(served):
    desk = Desk(served)
    other = desk.start([], ("sleep", {"duration_seconds": 600}))
    served.until(other, "run.waiting")
    goal = json.dumps([("send_message", {"to_agent_id": "parent", "body": "mine"})])
    _, inbox = desk.does([], ("spawn_subagent", {"name": "c", "initial_goal": goal}), ("inbox_read", {}))
    assert [each["body"] for each in inbox["messages"]] == ["mine"]
    served.rpc("run.cancel", run_id=other)
    assert payloads(served.events(other), "message.arrived") == []


def test_memory_and_message_methods_refuse_what_they_would_drop(api):
    agent = api.agent()
    place = {"tree_root_id": agent, "namespace": "n"}
    record = api.rpc("memory.write", **place, key="k", value=1)
    for method, params, extra in [
        ("memory.write", place | {"key": "k", "value": 2}, "subject_ids"),
        ("memory.read", place, "prefix"),
        ("memory.search", place | {"query": "k"}, "filter"),
        ("memory.delete", {"tree_root_id": agent}, "namespce"),
        ("message.send", {"to_agent_id": agent, "body": 1}, "from_agent_id"),
        ("message.inbox", {"agent_id": agent}, "mark_read"),
        ("message.list", {}, "subject_id"),
    ]:
        assert extra in api.refusal(method, **params, **{extra: "x"}).message
    assert api.rpc("memory.delete", id=record["id"], subject_id="someone") == {"deleted": 0}
    assert api.rpc("memory.read", **place, prefix=None)["items"] == [record]


def test_erasing_one_subject_opens_their_shared_memory_to_no_further_run(served):
    desk = Desk(served)
    desk.does(["ada", "bo"], note("the card of both"))
    served.rpc("subject.erase", subject_id="ada")
    assert desk.recalls(["bo"]) == [[], [], []]
    [kept] = served.rpc("memory.read", tree_root_id=desk.agent, namespace="n")["items"]
    assert (kept["subject_ids"], kept["lost_a_tag"]) == (["bo"], True)
