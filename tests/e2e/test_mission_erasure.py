"""An erased mission leaves no byte in the data folder, and what it delivered is listed."""

import contextlib
import fcntl
import os
import threading
import uuid

import httpx
from harness import eventually
from missions import BUG, CURE, FIX, Team, command, edit, processes_with, strategies, write
from mocks.github import MockGitHub
from mocks.model import MockModel, call
from traces import marker, traces

SUBJECT = "cust-1042"
#: Copies the goal to a committed file, an ignored one, the sandbox's home and a dependency folder.
SPREAD = 'echo "$HELIX_PROMPT" | tee -a notes.txt x.pyc ~/x node_modules/x >/dev/null'


def erase(lab):
    return lab.api.rpc("subject.erase", subject_id=SUBJECT, mode="hard_delete")


def test_a_published_mission_goes_and_its_branches_are_listed(lab, tmp_path):
    private, remote = marker(), tmp_path / "acme/shop.git"
    lab.repo.sh(f"git init -q --bare {remote}; git remote add origin {remote}; git push -qu origin main")
    lab.repo.write({"node_modules/a": ""})
    with MockGitHub() as github:
        lab.env |= github.env
        lab.configure(
            command("good", f"{SPREAD}; {FIX}") + '[[policy]]\ntool = "helix.publish"\naction = "allow"\n'
        )
        other = lab.mission("Another's")
        lab.repo.write({f"tests/test_{private}.py": f"def test_{private}():\n    pass\n"})
        result = lab.mission(private, "--publish", "--subject", SUBJECT)
    follower = lab.mission("Go on", "--from", result["run_id"])
    assert traces(lab.helix.data / "mirrors", private)

    manifest = erase(lab)
    assert traces(lab.helix.data, private) == []
    assert private not in lab.helix.log.read_text()
    listed = {entry["id"]: (entry["kind"], entry["location"]) for entry in manifest["retained"]}
    pattern, second = ("helix*" + each["branch"][-6:] for each in (result, follower))
    assert listed == {
        pattern: ("branch", str(lab.repo.path)),
        second: ("branch", str(lab.repo.path)),
        f"refs/heads/{pattern}": ("pushed_branch", str(remote)),
        result["pull_request_url"]: ("pull_request", str(remote)),
    }
    assert lab.repo.git("branch", "--list", pattern) == result["branch"]
    assert CURE in lab.cli("diff", other["run_id"]).stdout
    assert lab.mission()["verdict"] == "verified"


def test_a_models_edits_and_its_running_command_go_too(lab):
    private, nap = marker(), f"500.{uuid.uuid4().int % 10**9}"
    steps = [
        write("draft.txt", private),
        call("shell", command="rm draft.txt"),
        edit(BUG, CURE),
        call("shell", command=f"echo {private} | tee late.txt ~/x /tmp/x; sleep {nap}"),
    ]
    with MockModel(Team(lambda request: steps)) as model:
        lab.configure(model.toml("main", "anthropic") + strategies("fast"))
        lab.detach("Mend it", "--subject", SUBJECT)
        eventually(lambda: processes_with(nap))
        assert erase(lab)["retained"] == []
    assert (traces(lab.helix.data, private), processes_with(nap)) == ([], [])


def test_an_erasure_that_a_crash_cuts_short_is_finished_with_its_whole_manifest(lab):
    private = marker()
    lab.repo.write({"node_modules/a": ""})
    lab.configure(command("good", f"{SPREAD}; {FIX}"))
    run_id = lab.mission(private, "--subject", SUBJECT)["run_id"]
    # As a mission that is committing would, this keeps the erasure waiting at the mirror.
    [objects] = lab.helix.data.glob("mirrors/*/objects")
    writer = os.open(objects, os.O_RDONLY)
    fcntl.flock(writer, fcntl.LOCK_SH)

    def in_vain():
        with contextlib.suppress(httpx.HTTPError):
            erase(lab)

    caller = threading.Thread(target=in_vain)
    caller.start()
    eventually((lab.helix.data / "erased" / run_id).exists)
    lab.crash()
    caller.join()
    os.close(writer)
    assert traces(lab.helix.data, private)

    # Erasures take turns, so the first is over when the second answers.
    lab.api.http.post("/api/me/subjects", json={"aepId": "sub_next"})
    lab.api.rpc("subject.erase", subject_id="sub_next")
    assert traces(lab.helix.data, private) == []
    # This finds the mission through the first one's manifest.
    assert [entry["kind"] for entry in erase(lab)["retained"]] == ["branch"]
