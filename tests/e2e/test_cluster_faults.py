"""A cluster under kill -9, SIGSTOP, partitions, bad disks and clocks, and a restore of etcd.

HELIX_CLUSTER_FAULTS=100 makes the first test a long one, and HELIX_FIRST_SEED gives it other faults.
"""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
from network import APART, why_unavailable
from witness import Load, SlowSink, violations


@pytest.mark.timeout(0)
def test_faults_under_load_lose_nothing_and_repeat_nothing(tmp_path):
    if reason := why_unavailable():
        pytest.skip(f"network namespaces cannot be made here: {reason}")
    seed, count = os.environ.get("HELIX_FIRST_SEED", "1"), os.environ.get("HELIX_CLUSTER_FAULTS", "0")
    command = [*APART, sys.executable, Path(__file__).with_name("fault_run.py"), tmp_path, seed, count]
    assert subprocess.run(command, timeout=600 + 30 * int(count)).returncode == 0, f"logs are in {tmp_path}"


def test_each_check_fails_on_a_record_that_breaks_its_promise(helix):
    with SlowSink() as mail:
        load = Load(helix, mail, seed=1)
        load.start(helix.start(), [helix.api.url])
        load.finish()
    store, subjects = load.read_store(helix.api), [each.subject for each in mail.deliveries]
    assert list(violations(load.told, store, subjects)) == []
    run = subjects[0]

    def found(spoil=lambda store: None, subjects=subjects):
        spoil(spoilt := copy.deepcopy(store))
        return "\n".join(violations(load.told, spoilt, subjects))

    def without(kind):
        return lambda store: store.events[run].remove(next(e for e in store.events[run] if e["type"] == kind))

    assert "is lost" in found(without("tool.called")) and "has a gap" in found(without("tool.called"))
    assert "is changed" in found(lambda store: store.events[run][3]["payload"].update(other=1))
    assert "was decided 0 times" in found(without("hold.decided"))
    assert "skipped or repeated" in found(without("memory.written"))
    assert "has the endings []" in found(without("run.ended"))
    assert "'complete', 'complete'" in found(lambda store: store.events[run].append(store.events[run][-1]))
    assert "is stored as []" in found(lambda store: store.runs.pop())
    assert "'run_twin']" in found(lambda store: store.runs.append(store.runs[0] | {"id": "run_twin"}))
    assert "the write of" in found(lambda store: store.written.pop())
    assert "its one artifact" in found(lambda store: store.artifacts.popitem())
    assert "was sent 2 times" in found(subjects=[*subjects, run])
    assert "never arrived" in found(subjects=subjects[1:])
    assert "in no history" in found(subjects=[*subjects, "run_other"])

    first, _, third, *_ = store.events[run]
    load.saw(third, first["event_id"])
    load.saw(first | {"payload": {}}, None)
    assert "was streamed after" in found() and "two histories" in found()
