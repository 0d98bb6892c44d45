import contextlib
import shutil
import threading

import pytest
from harness import Api, Helix, calls, eventually, tool

LETTER = {"to": "pat@example.com", "subject": "Figures", "body": "They are up."}


@pytest.fixture
def other(helix, tmp_path):
    """Another machine, with the same configuration."""
    (tmp_path / "other").mkdir()
    with contextlib.closing(Helix(tmp_path / "other")) as instance:
        instance.config = helix.config
        yield instance


def test_a_restored_node_is_the_same_node_and_its_runs_go_on(helix, other, mail, tmp_path):
    ended = helix.play(tool("save_artifact", name="a.txt", content="kept"), "Done.", tools=["save_artifact"])
    held = helix.play(tool("send_email", **LETTER), "Sent.", tools=["send_email"])
    events = helix.api.events(ended)
    hold = helix.api.until(held, "hold.queued")["hold_id"]
    reader = helix.key("reader")
    helix.json("export", ended, "-o", tmp_path / "run.jsonl")
    helix.json("backup", "backup", cwd=tmp_path)
    later = helix.play("Done.")
    helix.kill()
    shutil.rmtree(helix.data)
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o700

    other.json("restore", tmp_path / "backup")
    api = other.start()
    assert Api(api.url, reader.token).events(ended) == events
    assert other.json("verify", tmp_path / "run.jsonl")["ok"]
    assert other.json("artifact", api.finish(ended)["result"]["artifact_ids"][0])["content"] == "kept"
    assert api.refusal("run.get", run_id=later).code == -32008
    api.rpc("node.resume")
    # It may have been approved since the backup, so the reviewer is asked anew.
    again = api.until(held, "hold.queued", reason="outcome_unknown")["hold_id"]
    assert api.refusal("hold.decide", hold_id=hold, decision="approve").code == -32011
    api.rpc("hold.decide", hold_id=again, decision="approve")
    assert (api.finish(held)["state"], len(mail.deliveries)) == ("complete", 1)


def test_a_backup_under_load_holds_all_that_was_acknowledged_before_it(helix, other, tmp_path):
    provider = helix.script(
        *(calls(("learning_memory_write", {"namespace": "n", "key": str(n), "value": n})) for n in range(10)),
        "Done.",
    )
    api = helix.start()
    agent, started, done = api.agent(provider), [], threading.Event()

    def load():
        while not done.is_set() and len(started) < 60:
            started.append(api.run(agent))

    thread = threading.Thread(target=load)
    thread.start()
    eventually(lambda: len(started) >= 5)
    before = list(started)
    api.rpc("node.backup", folder=str(tmp_path / "backup"))
    done.set()
    thread.join()
    helix.kill()
    other.json("restore", tmp_path / "backup")
    restored = other.start()
    restored.rpc("node.resume")
    assert {restored.finish(run)["state"] for run in before} == {"complete"}
    assert other.json("export", before[-1], "-o", tmp_path / "run.jsonl")["ended"]


def test_nothing_is_overwritten_in_either_direction(helix, tmp_path):
    assert "no data" in helix.cli("backup", tmp_path / "backup").stderr
    run = helix.play("Done.")
    helix.json("backup", tmp_path / "backup")
    assert "new or empty" in helix.cli("backup", tmp_path / "backup").stderr
    assert "inside the data folder" in helix.cli("backup", helix.data / "copy").stderr
    assert helix.key("all", "aep:*").refusal("node.backup", folder=str(tmp_path / "x")).code == -32001
    for _ in ("while it serves", "once it has stopped"):
        refused = helix.cli("restore", tmp_path / "backup")
        assert refused.returncode == 1 and "overwrites none" in refused.stderr
        helix.cli("stop")
    assert helix.start().finish(run)["state"] == "complete"


def test_a_damaged_or_unfinished_backup_is_refused_and_leaves_nothing(helix, other, tmp_path):
    helix.start()
    backup = tmp_path / "backup"
    helix.json("backup", backup)
    (backup / "node.key").write_text("another")
    assert "node.key is missing or altered" in other.cli("restore", backup).stderr
    (backup / "backup.json").unlink()
    assert "not a finished backup" in other.cli("restore", backup).stderr
    assert [path.name for path in other.data.iterdir()] == ["start.lock"]


def test_an_erasure_lists_the_backups_that_it_cannot_reach(helix, tmp_path):
    provider = helix.script("Done.")
    api = helix.start()
    api.finish(api.run(api.agent(provider), subject_ids=["sub_pat"]))
    helix.json("backup", tmp_path / "backup")
    manifest = helix.restart().rpc("subject.erase", subject_id="sub_pat")
    assert [(each["kind"], each["id"]) for each in manifest["retained"]] == [
        ("backup", str(tmp_path / "backup"))
    ]
