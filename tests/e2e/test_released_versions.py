"""What each released version left opens whole: its folder, stopped or killed, a backup and an export."""

import contextlib
import json
import shutil
import subprocess

import pytest
from harness import ROOT, Api, RpcError, eventually


def unpack(helix, version, mail):
    archive = ROOT / f"tests/fixtures/format1/{version}.tar.xz"
    subprocess.run(["tar", "-xf", archive, "-C", helix.folder, "--no-same-owner"], check=True)
    helix.configure(mail.toml())
    return json.loads((helix.folder / "facts.json").read_text())


@pytest.mark.parametrize("form", ["backup", "killed", "stopped"])
@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_it_opens_whole_and_its_runs_go_on(helix, mail, version, form):
    facts = unpack(helix, version, mail)
    events = facts["events"] | (facts["later_events"] if form != "backup" else {})
    events |= facts["last_events"] if form == "stopped" else {}
    if form == "backup":
        helix.json("restore", helix.folder / "backup")
    else:
        (helix.folder / form).rename(helix.data)
    assert helix.start().rpc("node.resume")["was_paused"] == (form == "backup")
    assert not (helix.data / "journal/FILLER").exists()
    api = helix.restart()

    assert helix.server_file()["public_key"] == facts["public_key"]
    assert helix.json("verify", helix.folder / "export.jsonl")["ok"]
    assert {run: Api(api.url, facts["reader_token"]).events(run) for run in events} == events
    for run in events:
        [artifact] = api.rpc("run.get", run_id=run)["result"]["artifact_ids"]
        assert helix.json("artifact", artifact[-8:])["content"].endswith(".")
    eventually(lambda: api.rpc("run.get", run_id=facts["sleeping"])["waiting_on"] != "pause")
    # From the day that its sleep ends, the run wakes by itself.
    with contextlib.suppress(RpcError):
        api.rpc("run.continue", run_id=facts["sleeping"])
    hold = api.until(facts["held"], "hold.queued", 2 if form == "backup" else 1)
    helix.json("approve", hold["hold_id"][-8:])
    assert [api.finish(facts[name])["state"] for name in ("sleeping", "held")] == ["complete"] * 2
    assert len(mail.deliveries) == 1


def spoil_filler_file(log):
    (log.parent / "FILLER").unlink()
    return "FILLER"


def spoil_a_sector_with_filler(log):
    data = log.read_bytes()
    log.write_bytes(data[:1024] + data[-512:] + data[1536:])
    return log.name


def spoil_a_header(log):
    log.write_bytes(bytes(7) + log.read_bytes()[7:])
    return log.name


def spoil_a_record(log):
    log.write_bytes(log.read_bytes().replace(b"After the backup", b"after the backup", 1))
    return log.name


def spoil_by_deleting(log):
    for each in log.parent.glob("*.log"):
        each.unlink()
    return ".log"


@pytest.mark.parametrize(
    "spoil",
    [spoil_filler_file, spoil_a_sector_with_filler, spoil_a_header, spoil_a_record, spoil_by_deleting],
)
def test_damage_to_a_log_with_filler_is_named_and_can_be_repaired(helix, mail, spoil):
    facts = unpack(helix, "0.2.0", mail)
    shutil.move(helix.folder / "killed", helix.data)
    name = spoil(max(helix.data.glob("journal/*.log")))
    refused = helix.cli("runs")
    assert refused.returncode == 1 and name in refused.stderr
    assert name in helix.json("repair")["damage"]
    events = facts["events"] | (facts["later_events"] if name == "FILLER" else {})
    api = helix.start()
    assert {run: api.events(run) for run in events} == events


def test_an_old_log_that_is_cut_short_opens_as_wound_back(helix, mail):
    facts = unpack(helix, "0.1.0", mail)
    shutil.move(helix.folder / "killed", helix.data)
    log = max(helix.data.glob("journal/*.log"))
    log.write_bytes(log.read_bytes()[:-20])
    assert helix.start().until(facts["held"], "run.rewound")["cause"] == "a log that was cut short"
