import json
import random

import pytest
from cryptography.exceptions import InvalidSignature
from export_verifier import verify
from harness import Helix, calls, tool

SPAWN = ("spawn_subagent", {"name": "aide", "initial_goal": "Help."})
SAVE = ("save_artifact", {"name": "notes.txt", "content": "zebra é " * 40_000})


def family(helix, **params):
    """An ended run with a child, and an artifact of two pieces each."""
    provider = helix.script(calls(SPAWN, SAVE, text='Quote " and \x1b[2J.'), "Done.", "Done.")
    api = helix.api if helix.process else helix.start()
    run = api.run(
        api.agent(provider, tools=["spawn_subagent", "save_artifact"], ceilings={"max_subagents": 1}),
        "Zebras.",
        **params,
    )
    assert api.finish(run)["state"] == "complete"
    return run


def export(helix, run):
    file = helix.folder / f"{run}.jsonl"
    return file, helix.json("export", run, "-o", file)


def test_an_export_holds_the_run_its_child_and_artifacts_and_needs_no_server(helix):
    run = family(helix)
    events, ended = helix.api.events(run), helix.api.finish(run)
    file, summary = export(helix, run)
    key = helix.server_file()["public_key"]
    helix.kill()
    assert (summary["runs"], summary["artifacts"], summary["ended"]) == (2, 1, True)
    assert file.stat().st_mode & 0o777 == 0o600
    lines = [json.loads(line) for line in file.read_bytes().splitlines()]
    mine = [line for line in lines if "event_id" in line and line["run_id"] == run]
    assert [{name: line[name] for name in events[0]} for line in mine] == events
    assert verify(file.read_bytes(), key) == summary["events"]
    assert helix.json("verify", file)["ok"]

    replayed = helix.json("replay", file)
    del ended["last_event_id"]
    del ended["total_cost_usd"]  # the tree's account, which is no part of the run's fold
    assert ended.items() <= replayed.items()
    assert [each["role"] for each in replayed["conversation"]][:4] == ["user", "assistant", "tool", "tool"]
    assert [each["state"] for each in replayed["children"]] == ["complete"]
    story = helix.cli("replay", file).stdout
    assert "save_artifact" in story and story.endswith("Done.\n") and "\x1b" not in story
    assert helix.server_file()["public_key"] == key and helix.process is None


def test_verify_trusts_the_folders_own_key_or_the_one_named(helix, tmp_path):
    file, summary = export(helix, helix.play("Done."))
    (tmp_path / "elsewhere").mkdir()
    other = Helix(tmp_path / "elsewhere")
    refused = other.cli("verify", file)
    assert refused.returncode == 1 and "--key" in refused.stderr
    assert other.cli("verify", file, "--key", summary["public_key"]).returncode == 0
    assert helix.cli("verify", file, "--key", "A" * 43 + "=").returncode == 1
    assert other.json("replay", file)["trusted"] is False
    assert other.cli("verify", tmp_path / "missing").returncode == 1
    assert not other.data.exists()


def test_any_change_fails_both_verifiers(helix):
    file, summary = export(helix, family(helix))
    lines = file.read_bytes().splitlines(keepends=True)
    chance = random.Random(7)
    for round_ in range(40):
        changed, at = list(lines), chance.randrange(len(lines) - 1)
        match round_ % 5:
            case 0:
                del changed[at]
            case 1:
                changed[at], changed[at + 1] = changed[at + 1], changed[at]
            case 2:
                changed.insert(at, chance.choice(lines))
            case 3:
                del changed[at + 1 :]
            case 4:
                line = bytearray(changed[at])
                line[chance.randrange(len(line))] ^= 1
                changed[at] = bytes(line)
        file.write_bytes(b"".join(changed))
        done = helix.cli("verify", file, "--json")
        assert (done.returncode, json.loads(done.stdout)["ok"]) == (1, False), (round_, at)
        with pytest.raises((AssertionError, KeyError, ValueError, InvalidSignature)):
            verify(file.read_bytes(), summary["public_key"])
    assert helix.cli("replay", file).returncode == 1


def test_a_lawful_erasure_verifies_and_continues_the_same_chain(helix):
    run = family(helix, subject_ids=["sub_pat"])
    file, _ = export(helix, run)
    before = file.read_bytes()
    helix.api.rpc("subject.erase", subject_id="sub_pat", mode="redact")
    file, summary = export(helix, run)
    assert b"Zebras" in before and b"ebra" not in file.read_bytes()
    assert helix.json("verify", file)["erased_events"] > 0
    assert verify(file.read_bytes(), summary["public_key"]) == summary["events"]
    replayed = helix.json("replay", file)
    assert (replayed["erased"], replayed["state"], replayed["conversation"]) == (True, "complete", [])
    assert "(erased)" in helix.cli("replay", file).stdout


def test_a_live_run_a_deleted_artifact_and_a_fork_are_exported_as_they_stand(helix):
    run = helix.play(calls(SAVE), tool("ask_person", question="Well?"), tools=["ask_person", "save_artifact"])
    api = helix.api
    api.until(run, "run.waiting")
    artifact = api.until(run, "artifact.created")["artifact_id"]
    api.rpc("artifact.delete", artifact_id=artifact)
    file, summary = export(helix, run)
    assert (summary["ended"], summary["gone"]) == (False, [artifact])
    verify(file.read_bytes(), summary["public_key"])
    assert [each["args"] for each in helix.json("replay", file)["pending_holds"]] == [{"question": "Well?"}]

    fork = api.rpc("run.fork", run_id=run, event_id=api.rpc("run.get", run_id=run)["last_event_id"])["id"]
    file, summary = export(helix, fork)
    assert (summary["runs"], summary["gone"]) == (1, [])
    verify(file.read_bytes(), summary["public_key"])
    assert helix.json("replay", file)["forked_from"] == run


def test_the_route_needs_a_key_that_may_read_events_and_a_failure_leaves_no_file(helix):
    run = helix.play("Done.")
    path = f"/aep/v1/runs/{run}/export"
    assert helix.api.http.get(path, headers={"Authorization": ""}).status_code == 401
    assert helix.key("lister", "run.read").http.get(path).status_code == 403
    assert helix.api.http.get("/aep/v1/runs/run_none/export").status_code == 404
    assert verify(helix.key("auditor").http.get(path).content, helix.server_file()["public_key"]) > 0
    out = helix.folder / "out"
    failed = helix.cli("export", "run_none", "-o", out / "run.jsonl")
    assert failed.returncode == 1 and "there is no run" in failed.stderr
    assert list(out.glob("*")) == []
