import pytest
from harness import agent_params
from mocks.model import call
from refusals import code_of


def kinds(entries):
    return sorted(entry["kind"] for entry in entries)


def test_an_unknown_subject_is_refused(sdk, subject):
    assert code_of(sdk.subject.read, subject) == code_of(sdk.subject.export, subject) == -32006
    assert code_of(sdk.subject.erase, subject, "redact") == -32006


def test_a_subject_is_read_and_exported_in_both_sdks_shapes(sdk, stage, subject):
    saving = call("save_artifact", name="a.txt", mimeType="text/plain", content="About them.")
    stage.play(saving, "Done.", subject_ids=[subject], tools=["helix.save_artifact"])
    read, exported = sdk.subject.read(subject), sdk.subject.export(subject)
    assert read["counts"] == {"agents": 0, "runs": 1, "artifacts": 1, "memory": 0, "messages": 0}
    assert (read["runs"], read["memory_records"]) == (read["records"]["runs"], [])
    assert read["runs"][0]["aepId"] == read["runs"][0]["id"]
    assert (exported["portable_format_version"], exported["artifacts"][0]["content"]) == ("1", "About them.")


@pytest.mark.parametrize(("mode", "fate"), [("redact", "redacted"), ("hard_delete", "deleted")])
def test_an_erasure_lists_what_it_did_and_leaves_the_subject(sdk, subject, mode, fate):
    agent = sdk.agent.create(**agent_params(), subject_ids=[subject])["id"]
    sdk.memory.write(agent, "n", "k", "private", subject_id=subject)
    manifest = sdk.subject.erase(subject, mode)
    assert {
        "subject_id",
        "mode",
        "deleted",
        "redacted",
        "stripped",
        "retained",
        "performed_at",
        "generated_at",
    } <= set(manifest)
    assert (kinds(manifest[fate]), manifest["retained"]) == (["agent", "memory"], [])
    assert set(sdk.subject.read(subject)["counts"].values()) == {0}
    values = [each["value"] for each in sdk.memory.read(agent, "n", key="k")["items"]]
    assert values == ([{"redacted": True}] if mode == "redact" else [])


def test_a_legal_hold_keeps_everything(sdk, stage, wire, subject):
    registered = wire.http.post("/api/me/subjects", json={"aepId": subject, "legalHold": True}).json()
    assert (registered["subject_id"], registered["legal_hold"]) == (subject, True)
    assert registered in wire.http.get("/api/me/subjects").json()
    sdk.memory.write(stage.agent(), "n", "k", "evidence", subject_id=subject)
    [kept] = sdk.subject.erase(subject, "hard_delete")["retained"]
    assert (kept["kind"], kept["reason"]) == ("subject", "legal_hold")
    assert sdk.subject.read(subject)["records"]["memory"][0]["value"] == "evidence"


def test_a_shared_record_only_loses_the_tag(sdk, subject):
    agent = sdk.agent.create(**agent_params(), subject_ids=[subject, subject + "b"])["id"]
    manifest = sdk.subject.erase(subject, "hard_delete")
    assert kinds(manifest["stripped"]) == kinds(manifest["retained"]) == ["agent"]
    assert sdk.agent.get(agent)["subject_ids"] == [subject + "b"]
