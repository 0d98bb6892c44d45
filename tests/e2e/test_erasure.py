"""Erased text leaves every answer, and the bytes on disk."""

import json
import secrets

import pytest
from harness import calls, payloads, tool

SUBJECT = "sub_pat"


def marker():
    """Random, so that compression cannot hide it in a file."""
    return secrets.token_hex(12)


def everything(api):
    """What the server says of all that it still has."""
    answers = [api.rpc(f"{kind}.list") for kind in ("agent", "run", "artifact", "hold", "message")]
    for agent in answers[0]["items"]:
        answers.append(
            api.rpc("agent.get", agent_id=agent["id"], include=["prompt_history", "pending_prompt_changes"])
        )
    answers += [api.events(run["id"]) for run in answers[1]["items"]]
    answers += [api.http.get(f"/aep/v1/artifacts/{each['id']}/bytes").text for each in answers[2]["items"]]
    return json.dumps([*answers, api.rpc("subject.export", subject_id=SUBJECT)])


@pytest.mark.parametrize("mode", ["redact", "hard_delete"])
def test_all_that_a_tagged_run_wrote_is_erased_and_the_rest_is_kept(helix, mail, mode):
    private, public = marker(), marker()
    work = calls(
        ("learning_memory_write", {"namespace": private, "key": private, "value": private}),
        ("learning_memory_write", {"namespace": "n", "key": "old", "value": private}),
        ("learning_memory_delete", {"namespace": "n"}),
        ("save_artifact", {"name": private, "mimeType": "text/plain", "content": private}),
        ("modify_own_prompt", {"content": private, "reason": private}),
        ("send_message", {"to_agent_id": "parent", "body": private}),
        ("spawn_subagent", {"name": private, "initial_goal": private, "ceilings": {"max_subagents": 0}}),
        ("send_email", {"to": "pat@example.com", "subject": private, "body": private}),
        text=private,
    )
    provider = helix.script(work, tool("sleep", duration_seconds=500))
    api = helix.start()
    api.http.post("/api/me/subjects", json={"aepId": SUBJECT, "metadata": {"name": private}})
    agent = api.agent(provider, tools=["save_artifact", "send_email"], policy="approval_required")
    run = api.run(agent, private, inputs={"name": private}, subject_ids=[SUBJECT])
    api.until(run, "hold.queued")
    child = api.until(run, "subagent.spawned")["child_run_id"]
    api.until(child, "run.waiting")
    assert api.rpc("run.get", run_id=child)["subject_ids"] == [SUBJECT]
    api.rpc("memory.write", tree_root_id=agent, namespace="kept", key="k", value=public)
    api = helix.restart()  # moves the first writes from the log into a table file
    api.rpc("run.say", run_id=run, text=private)
    assert api.rpc("memory.search", tree_root_id=agent, namespace=private, query=private)["items"]
    assert private.encode() in helix.stored_bytes()

    manifest = api.rpc("subject.erase", subject_id=SUBJECT, mode=mode)
    erased = {entry["id"] for entry in manifest["redacted" if mode == "redact" else "deleted"]}
    assert ({run, child} <= erased, manifest["retained"]) == (True, [])
    assert private.encode() not in helix.stored_bytes()
    assert api.rpc("memory.search", tree_root_id=agent, namespace=private, query=private)["items"] == []
    for _ in range(2):
        assert private not in everything(api)
        assert api.rpc("memory.read", tree_root_id=agent, namespace="kept")["items"][0]["value"] == public
        api = helix.restart()
    assert mail.deliveries == []
    if mode == "hard_delete":
        assert api.refusal("run.get", run_id=run).code == -32008
        assert api.http.get(f"/aep/v1/runs/{run}/events").status_code == 404
    else:
        events = api.events(run)
        assert payloads(events, "run.ended")[0]["state"] == "cancelled"
        assert payloads(events, "hold.queued")[0]["tool_name"] == "helix.send_email"
        assert (events[-1]["type"], events[-1]["payload"]["erasure_id"]) == (
            "content.erased",
            manifest["erasure_id"],
        )


def test_an_untagged_run_that_read_the_subjects_memory_loses_its_content(helix):
    private, other = marker(), marker()
    provider = helix.script(tool("learning_memory_read", namespace="people"), private)
    api = helix.start()
    agent = api.agent(provider, metadata={"helix": {"share_memory": True}})
    api.rpc("memory.write", tree_root_id=agent, namespace="people", key="a", value=private)
    api.rpc(
        "memory.write",
        tree_root_id=agent,
        namespace="people",
        key="a",
        value=private + " " * 50_000,
        subject_id=SUBJECT,
    )
    api.rpc(
        "memory.write", tree_root_id=agent, namespace="people", key="b", value=other, subject_id="sub_other"
    )
    run = api.finish(api.run(agent, "Look everyone up."))["id"]
    api.rpc("subject.erase", subject_id=SUBJECT, mode="hard_delete")
    assert private.encode() not in helix.stored_bytes()
    assert api.rpc("run.get", run_id=run)["goal"] == "Look everyone up."
    assert [
        each["value"] for each in api.rpc("memory.read", tree_root_id=agent, namespace="people")["items"]
    ] == [other]


def test_a_shared_run_goes_on_until_its_last_subject_is_erased(helix):
    private = marker()
    provider = helix.script(tool("sleep", duration_seconds=500))
    api = helix.start()
    run = api.run(api.agent(provider), private, subject_ids=[SUBJECT, "sub_other"])
    [kept] = api.rpc("subject.erase", subject_id=SUBJECT, mode="redact")["retained"]
    assert (kept["id"], kept["reason"]) == (run, "shared_with_other_subjects")
    api = helix.restart()
    shared = api.rpc("run.pause", run_id=run)
    assert (shared["subject_ids"], shared["goal"]) == (["sub_other"], private)
    api.rpc("subject.erase", subject_id="sub_other", mode="redact")
    assert private.encode() not in helix.stored_bytes()


def test_a_tagged_agents_prompt_leaves_the_runs_that_recorded_it(helix):
    private = marker()
    provider = helix.script("Done.")
    api = helix.start()
    agent = api.agent(
        provider, prompt=private, directives=private, subject_ids=[SUBJECT], metadata={"a": private}
    )
    api.rpc("agent.update", agent_id=agent, constitution={"mutable_prompt": "Other."})
    for tags in ([], ["sub_other"]):
        api.finish(api.run(agent, subject_ids=tags))
    api.rpc("subject.erase", subject_id=SUBJECT, mode="redact")
    assert private.encode() not in helix.stored_bytes()
    assert api.rpc("agent.get", agent_id=agent)["name"] == "[REDACTED]"


def test_a_hard_delete_removes_what_a_redaction_kept(helix):
    provider = helix.script(tool("learning_memory_write", namespace="n", key="k", value=1), "Done.")
    api = helix.start()
    agent = api.agent(provider, subject_ids=[SUBJECT])
    api.finish(api.run(agent))
    redacted = api.rpc("subject.erase", subject_id=SUBJECT, mode="redact")["redacted"]
    assert [entry["kind"] for entry in redacted] == ["agent", "memory", "run"]
    assert api.rpc("subject.erase", subject_id=SUBJECT, mode="hard_delete")["deleted"] == redacted
    assert api.rpc("run.list")["items"] == api.rpc("agent.list")["items"] == []
    assert api.rpc("memory.read", tree_root_id=agent, namespace="n")["items"] == []
