"""Every version must open, and go on with, a store that the first one wrote."""

import contextlib
import json
import shutil
import subprocess

import pytest
from harness import ROOT, Api, RpcError

FIXTURE = ROOT / "tests/fixtures/format1"
FACTS = json.loads((FIXTURE / "facts.json").read_text())


@pytest.fixture
def old(helix, mail):
    shutil.copytree(FIXTURE, helix.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("helix.toml"))
    helix.configure((FIXTURE / "helix.toml").read_text())
    return helix.start()


def test_its_history_key_memory_and_artifact_read_as_they_were_written(helix, old):
    assert helix.server_file()["public_key"] == FACTS["public_key"]
    assert Api(old.url, FACTS["auditor_token"]).events(FACTS["ended"]) == FACTS["ended_events"]
    assert FACTS["ended_run"].items() <= old.rpc("run.get", run_id=FACTS["ended"]).items()
    assert old.run(FACTS["agent"], "Report on rates.", idempotency_key="first") == FACTS["ended"]
    [record] = old.rpc("memory.read", tree_root_id=FACTS["agent"], namespace="notes")["items"]
    assert record["value"] == {"percent": 4}
    [artifact] = old.rpc("artifact.list", run_id=FACTS["ended"])["artifacts"]
    assert helix.json("artifact", artifact["id"])["content"] == "Rates rose.\n"


def test_its_runs_go_on_and_their_chains_still_verify(helix, old, mail, tmp_path):
    # From the day that its sleep ends, the run wakes by itself.
    with contextlib.suppress(RpcError):
        old.rpc("run.continue", run_id=FACTS["sleeping"])
    old.rpc("hold.decide", hold_id=FACTS["hold"], decision="approve")
    fork = helix.json("fork", FACTS["ended"], "--at", 5)["id"]
    for run, words in ((FACTS["sleeping"], "Awake."), (FACTS["held"], "Sent."), (fork, "Reported.")):
        assert old.finish(run)["result"]["final_message"] == words
        assert helix.json("export", run, "-o", tmp_path / "run.jsonl")["ended"]
    assert [each.subject for each in mail.deliveries] == ["Rates"]


def test_its_holds_runs_and_artifacts_are_found_by_their_short_ids(helix, old):
    assert helix.json("approve", FACTS["hold"][-8:])["id"] == FACTS["hold"]
    [artifact] = helix.json("show", FACTS["ended"][-8:])["result"]["artifact_ids"]
    assert helix.json("artifact", artifact[-8:])["content"] == "Rates rose.\n"


def test_its_erasure_stands_and_another_can_be_made(helix, old, tmp_path):
    assert old.rpc("run.get", run_id=FACTS["erased"])["goal"] == "[REDACTED]"
    then = helix.json("verify", FIXTURE / "erased.jsonl")
    now = helix.json("export", FACTS["erased"], "-o", tmp_path / "run.jsonl")
    assert then["erased_events"] == now["erased_events"] > 0
    manifest = old.rpc("subject.erase", subject_id="sub_kept", mode="hard_delete")
    assert [each["id"] for each in manifest["deleted"]] == [FACTS["sleeping"]]


def test_a_replica_that_crashed_with_filler_in_its_log_opens_whole(helix):
    helix.data.mkdir()
    subprocess.run(["tar", "-xf", FIXTURE / "crashed-replica.tar.xz", "-C", helix.data], check=True)
    helix.json("cluster", "detach")
    api = helix.start()
    [run] = api.rpc("run.list")["items"]
    assert (run["goal"], api.finish(run["id"])["result"]["final_message"]) == ("Outlive a crash.", "Kept.")
