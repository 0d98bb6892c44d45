"""Erased text leaves every answer, and the bytes on disk."""

import json
import tarfile

import pytest
from harness import ROOT, calls, payloads, tool
from traces import marker, traces

SUBJECT = "sub_pat"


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


def register(api, **fields):
    return api.http.post("/api/me/subjects", json=fields)


def kept(manifest):
    return sorted((entry["kind"], entry["reason"]) for entry in manifest["retained"])


@pytest.mark.parametrize("subject", ["cust-1042", "pat@example.com", " Größe/ü ", "x" * 256])
def test_any_id_that_can_be_a_tag_can_be_registered_held_and_erased(helix, subject):
    private = marker()
    helix.configure(f'[agents.clerk]\nprovider = "{helix.script("Done.")}"')
    api = helix.start()
    helix.json("run", "clerk", "Evidence", "--subject", subject)
    held = register(api, aepId=subject, legalHold=True, metadata={"name": private}).json()
    assert (held["subject_id"], held["aepId"], held["misplaced"]) == (subject, subject, False)
    assert kept(api.rpc("subject.erase", subject_id=subject, mode="hard_delete")) == [
        ("subject", "legal_hold")
    ]
    assert api.rpc("subject.read", subject_id=subject)["runs"][0]["goal"] == "Evidence"
    assert register(api, **held | {"legal_hold": False}).json()["legal_hold"] is False
    assert len(api.rpc("subject.erase", subject_id=subject, mode="hard_delete")["deleted"]) == 1
    assert traces(helix.data, private) == []


def test_a_registration_that_would_land_elsewhere_or_hold_nothing_is_refused(api):
    for fields in (
        {"aepId": ""},
        {"aepId": "x" * 257},
        {"aepId": 1042},
        {"subjectId": "cust-1042"},
        {"aepId": "cust-1042", "legalhold": True},
        {"aepId": "cust-1042", "subject_id": "cust-7"},
    ):
        assert register(api, **fields).status_code == 400, fields
    assert api.http.get("/api/me/subjects").json() == []
    # An id that Helix is asked to make is no misplaced one, and holds nobody else.
    assert register(api, legalHold=True).json()["misplaced"] is False
    register(api, aepId="cust-1042")
    assert api.rpc("subject.erase", subject_id="cust-1042")["retained"] == []


@pytest.fixture
def old(helix):
    with tarfile.open(ROOT / "tests/fixtures/format1/subjects.tar.xz") as archive:
        archive.extractall(helix.folder)
    return helix.start()


def test_a_hold_that_was_misplaced_keeps_whatever_it_may_have_meant(helix, old):
    [stray] = (each for each in old.http.get("/api/me/subjects").json() if each["legal_hold"])
    assert stray["misplaced"]
    [hold] = old.rpc("subject.erase", subject_id="cust-1042", mode="hard_delete")["retained"]
    assert (hold["id"], hold["reason"]) == (stray["id"], "misplaced_legal_hold")
    assert helix.json("gc", "--older-than", "0s")["records"]["kept_for_legal_hold"] == 1
    old.initialize()
    assert old.rpc("subject.read", subject_id="cust-1042")["runs"][0]["goal"] == "Evidence"

    register(old, aepId=stray["id"], legalHold=False)
    assert traces(helix.data, "c41d8e6f20b7a953")
    manifest = old.rpc("subject.erase", subject_id="cust-1042", mode="hard_delete")
    assert (len(manifest["deleted"]), kept(manifest)) == (1, [("registrations", "may_be_the_subjects")])
    assert traces(helix.data, "c41d8e6f20b7a953") == []


def test_a_hold_that_only_looks_misplaced_can_be_confirmed(old):
    [stray] = (each for each in old.http.get("/api/me/subjects").json() if each["legal_hold"])
    assert register(old, aepId=stray["id"], legalHold=True).json()["misplaced"] is False
    assert old.rpc("subject.erase", subject_id="cust-1042")["redacted"]


def test_erasing_again_takes_the_missions_that_an_older_version_left(helix, old):
    assert traces(helix.data, "7f3a9c1e5b8d2046")
    assert kept(old.rpc("subject.erase", subject_id="sub_old")) == [("branch", "delivered")] * 2
    assert traces(helix.data, "7f3a9c1e5b8d2046") == []


@pytest.mark.parametrize("mode", ["redact", "hard_delete"])
def test_untagged_memory_goes_with_the_agent_whose_tree_it_is_in(helix, api, mode):
    # Compression may fold a last digit into the text after it, so what must be found ends otherwise.
    private, held = marker(), f"{marker()}x"
    agent = api.agent(subject_ids=[SUBJECT])
    register(api, aepId="sub_held", legalHold=True)
    for key, value, subject in [
        ("a", private, None),
        ("b", private, None),
        ("b", "Other's", "sub_other"),
        ("c", held, "sub_held"),
        ("c", private, SUBJECT),
    ]:
        api.rpc("memory.write", tree_root_id=agent, namespace="n", key=key, value=value, subject_id=subject)
    api.rpc("subject.erase", subject_id=SUBJECT, mode=mode)
    assert (traces(helix.data, private), bool(traces(helix.data, held))) == ([], True)
    assert api.rpc("subject.read", subject_id="sub_other")["memory_records"][0]["value"] == "Other's"


def test_what_a_run_made_after_it_saw_the_subject_is_erased_or_listed(helix):
    private = marker()
    provider = helix.script(
        calls(
            ("learning_memory_write", {"namespace": "n", "key": "a", "value": 1, "subject_id": SUBJECT}),
            ("learning_memory_write", {"namespace": "n", "key": "copy", "value": 2}),
            ("learning_memory_write", {"namespace": "gone", "key": "copy", "value": private}),
            ("learning_memory_delete", {"namespace": "gone"}),
            ("modify_own_prompt", {"content": "Mind Pat.", "reason": "Why not"}),
            ("spawn_subagent", {"name": private, "initial_goal": private, "ceilings": {"max_subagents": 0}}),
        ),
        tool("sleep", duration_seconds=500),
    )
    api = helix.start()
    run = api.run(api.agent(provider), "Look around.")
    api.until(api.until(run, "subagent.spawned")["child_run_id"], "run.waiting")
    manifest = api.rpc("subject.erase", subject_id=SUBJECT, mode="redact")
    assert kept(manifest) == [
        ("agent", "prompt_edited_by_an_erased_run"),
        ("memory", "made_by_a_run_that_saw_the_subject"),
    ]
    assert traces(helix.data, private) == []
