"""What the record's commands do with a mission."""

import shutil

from export_verifier import verify
from harness import eventually
from missions import CURE, FIX, command
from mocks.web import MockServer


def test_a_mission_is_replayed_restored_and_removed_but_never_forked(lab, helix, tmp_path):
    lab.configure(command("fixer", FIX))
    run = lab.mission()["run_id"]
    refused = helix.cli("fork", run, "--at", 1)
    assert refused.returncode == 1 and "helix mission --from" in refused.stderr

    file = tmp_path / "mission.jsonl"
    summary = helix.json("export", run, "-o", file)
    assert summary["artifacts"] > 0 and verify(file.read_bytes(), summary["public_key"]) == summary["events"]
    helix.json("backup", tmp_path / "backup")
    helix.kill()
    shutil.rmtree(helix.data)
    story = helix.cli("replay", file).stdout
    assert all(words in story for words in ("fixer", "checkpoint", "verified"))
    assert helix.json("replay", file)["result"]["verdict"] == "verified"

    helix.json("restore", tmp_path / "backup")
    assert CURE in helix.cli("diff", run).stdout
    assert helix.json("gc", "--older-than", "0s")["records"]["missions"] == [run]
    assert helix.json("runs") == []


def test_a_missions_attempts_are_spans_of_its_trace(lab):
    with MockServer() as collector:
        lab.configure(command("fixer", FIX) + f'[telemetry]\notlp_endpoint = "{collector.url}"')
        lab.mission()
        [request] = eventually(lambda: collector.received)
    attempt, mission = request.json()["resourceSpans"][0]["scopeSpans"][0]["spans"]
    assert (attempt["name"], attempt["parentSpanId"]) == ("attempt fixer", mission["spanId"])
    assert {"key": "helix.verdict", "value": {"stringValue": "verified"}} in mission["attributes"]
