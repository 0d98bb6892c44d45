"""A damaged data folder has all that was acknowledged, or is refused by name and can then be repaired.

HELIX_DAMAGE_TRIALS=2000 makes the first test a long one, and HELIX_FIRST_SEED repeats a trial.
"""

import json
import os
import random
import shutil
from collections import Counter

import pytest
from harness import eventually, payloads, tool

ALLOW_MAIL = '[[policy]]\ntool = "helix.send_email"\naction = "allow"'
NAP = tool("sleep", duration_seconds=500)
SEND = tool("send_email", to="pat@example.com", subject="Once", body="b")
SECTOR = 512


def use_folder(helix, end):
    """Runs sleep through one stop and mail after it. Returns the agent, and all that was acknowledged."""
    chance = random.Random(1)
    helix.configure(ALLOW_MAIL)
    provider = helix.script(NAP, SEND, "Done.")
    agent = helix.start().agent(provider, tools=["send_email"])
    events, memory, asleep = {}, {}, []
    for sitting in range(3):
        api = helix.api
        for key in (f"{sitting}.{n}" for n in range(40)):
            memory[key] = chance.randbytes(chance.randrange(600)).hex()
            api.rpc("memory.write", tree_root_id=agent, namespace="n", key=key, value=memory[key])
            if key.endswith("5") and asleep:
                run = asleep.pop()
                api.rpc("run.continue", run_id=run)
                events[run] = api.events(run)
        if sitting < 2:
            asleep = [api.run(agent) for _ in range(4)]
            for run in asleep:
                api.until(run, "run.waiting")
            helix.stop()
            helix.start()
    end()
    return agent, events, memory


def damage(folder, chance):
    """Spoils one file, and returns it."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    file = chance.choices(files, [8 if path.suffix in (".log", ".sst") else 1 for path in files])[0]
    data = bytearray(file.read_bytes())
    at = chance.randrange(len(data) or 1)
    # Ends hold footers, indexes and the newest records.
    at = chance.choice([at, at, max(0, len(data) - 1 - at % 2000)])
    kind = chance.choice(["flip", "zero", "cut", "delete"]) if data else "delete"
    if kind == "flip":
        data[at] ^= 1 << chance.randrange(8)
    elif kind == "zero":
        at -= at % SECTOR
        data[at : at + SECTOR] = bytes(len(data[at : at + SECTOR]))
    elif kind == "cut":
        del data[at:]
    file.unlink() if kind == "delete" else file.write_bytes(data)
    return file


def refusal_to_start(helix):
    helix.log.write_text("")
    try:
        helix.start()
    except AssertionError:
        helix.process = None
        return helix.log.read_text()


def memory_of(api, agent):
    return {
        each["key"]: each["value"]
        for each in api.rpc("memory.read", tree_root_id=agent, namespace="n", limit=200)["items"]
    }


def go_as_far_as_runs_can(api):
    api.rpc("node.resume")

    def all_wait_for_a_reviewer():
        live = [run for run in api.rpc("run.list")["items"] if run["state"] in ("running", "sleeping")]
        for run in live:
            if run["waiting_on"] == "timer":
                api.rpc("run.continue", run_id=run["id"])
        return all(run["waiting_on"] == "hold" for run in live)

    eventually(all_wait_for_a_reviewer)


@pytest.mark.timeout(0)
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_random_damage_is_never_silent_and_repeats_no_mail(helix, mail, tmp_path, end):
    agent, events, memory = use_folder(helix, getattr(helix, end))
    assert len(mail.deliveries) == len(events) == 8
    whole = shutil.copytree(helix.data, tmp_path / "whole")
    first, outcomes = int(os.environ.get("HELIX_FIRST_SEED", "0")), Counter()
    for seed in range(first, first + int(os.environ.get("HELIX_DAMAGE_TRIALS", "24")) // 2):
        shutil.rmtree(helix.data)
        shutil.copytree(whole, helix.data)
        file = damage(helix.data, random.Random(seed))
        refusal = refusal_to_start(helix)
        if not refusal:
            outcomes["whole"] += 1
            assert {run: helix.api.events(run) for run in events} == events, seed
            assert memory_of(helix.api, agent) == memory, seed
        elif file.parent == helix.data:
            outcomes["refused for a secret"] += 1
            assert file.name in refusal, seed
            continue
        else:
            outcomes["refused, and repaired"] += 1
            assert file.name in refusal and "helix repair" in refusal, seed
            repaired = helix.cli("repair")
            assert repaired.returncode == 0, (seed, repaired.stderr)
            go_as_far_as_runs_can(helix.start())
        helix.kill()
        assert len(mail.deliveries) == len(events), seed
    print(end, dict(outcomes))


def test_a_repair_says_what_is_lost_keeps_the_bytes_and_holds_the_mail_that_went(helix, mail):
    helix.configure(ALLOW_MAIL)
    run = helix.play(NAP, SEND, "Done.", tools=["send_email"], subject_ids=["sub_pat"])
    helix.api.until(run, "run.waiting")
    [log] = helix.data.glob("journal/*.log")
    asleep = log.stat().st_size
    helix.api.rpc("run.continue", run_id=run)
    helix.api.finish(run)
    helix.kill()
    assert "left as it was" in helix.cli("repair").stdout
    spoiled = log.read_bytes()[:asleep] + bytes(7) + log.read_bytes()[asleep + 7 :]
    log.write_bytes(spoiled)
    refused = helix.cli("runs")
    assert refused.returncode == 1 and str(log) in refused.stderr

    repair = helix.json("repair")
    assert repair["lost_writes"] > 0 and str(log) in repair["damage"] and not repair["broken_streams"]
    assert (helix.data / repair["kept_in"] / log.name).read_bytes() == spoiled
    api = helix.start()
    go_as_far_as_runs_can(api)
    [hold] = helix.json("holds")
    assert (hold["reason"], hold["rewound_by"]) == ("outcome_unknown", "a repair")
    helix.json("mark-done", hold["id"])
    assert (api.finish(run)["state"], len(mail.deliveries)) == ("complete", 1)
    assert repair["kept_in"] in json.dumps(api.rpc("subject.erase", subject_id="sub_pat")["retained"])


def test_a_live_run_whose_events_a_bad_table_held_goes_on_from_the_last_whole_one(helix, mail):
    chance = random.Random(3)
    notes = [
        tool("learning_memory_write", namespace="n", key=str(n), value=chance.randbytes(3000).hex())
        for n in range(20)
    ]
    run = helix.play(*notes, NAP, "Done.")
    helix.api.until(run, "run.waiting")
    helix.stop()
    [table] = helix.data.glob("journal/*.sst")
    data = bytearray(table.read_bytes())
    data[data.index(f"e/{run}/".encode()) + 40_000] ^= 1
    table.write_bytes(data)
    [broken] = helix.json("repair")["broken_streams"]
    assert broken["id"] == run and broken["whole_events"] > 0
    api = helix.start()
    go_as_far_as_runs_can(api)
    assert len(payloads(api.events(run), "memory.written")) == 20
    assert helix.json("export", run, "-o", helix.folder / "run.jsonl")["ended"]


def test_a_repair_removes_and_names_a_run_and_an_artifact_of_which_nothing_is_left(helix, mail):
    content = random.Random(5).randbytes(20_000).hex()
    ended = helix.play(tool("save_artifact", name="a.txt", content=content), "Done.", tools=["save_artifact"])
    [artifact] = helix.api.finish(ended)["result"]["artifact_ids"]
    held = helix.play(
        tool("send_email", to="pat@example.com", subject="s", body="b"), tools=["send_email"], prompt=content
    )
    helix.api.until(held, "hold.queued")
    helix.stop()
    [table] = helix.data.glob("journal/*.sst")
    data = bytearray(table.read_bytes())
    data[100] ^= 1
    data[data.rindex(content[:40].encode(), 0, data.index(b"t/agent/"))] ^= 1
    table.write_bytes(data)
    repair = helix.json("repair")
    assert repair["lost_artifacts"] == [f"{artifact} of {ended}"]
    assert (held, "it is removed, with its holds") in [
        (each["id"], each["fate"]) for each in repair["broken_streams"]
    ]
    assert helix.json("holds") == []
    assert helix.json("show", ended)["state"] == "complete"
    assert "there is no artifact" in helix.cli("artifact", artifact).stderr


@pytest.mark.parametrize("part", ["journal", "node.key"])
def test_a_folder_that_has_lost_a_whole_part_is_not_taken_for_a_new_one(helix, api, part):
    helix.stop()
    (helix.data / part).rename(helix.folder / part)
    assert f"{helix.data / part} is missing" in refusal_to_start(helix)
    shutil.rmtree(helix.data / "journal") if part == "journal" else None
    (helix.folder / part).rename(helix.data / part)
    assert helix.start().rpc("run.list")["items"] == []
