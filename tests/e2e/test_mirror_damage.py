"""What a mirror acknowledges is on disk, and a damaged one is rebuilt."""

import re

from missions import CURE, FIX, ORDERS, command


def spoil(path, change):
    data = path.read_bytes()
    path.unlink()
    path.write_bytes(change(data))


def test_missions_and_their_results_outlive_emptied_objects_and_a_rotten_pack(lab):
    lab.configure(command("good", FIX))
    lab.repo.write({"notes.txt": "Uncommitted"})
    first = lab.mission()
    [mirror] = lab.helix.data.glob("mirrors/*")
    for path in [*mirror.glob("objects/??/*"), mirror / "HEAD", mirror / "author"]:
        spoil(path, lambda data: b"")
    assert CURE in lab.cli("diff", first["run_id"]).stdout
    assert lab.repo.git("show", lab.mission()["branch"] + ":notes.txt") == "Uncommitted"

    # Only reading it shows this, so a job has to fail first.
    lab.cli("gc")
    for path in mirror.glob("objects/pack/*.pack"):
        spoil(path, lambda data: data[:40] + bytes(len(data) - 60) + data[-20:])
    assert CURE in lab.repo.git("show", f"{lab.mission()['branch']}:{ORDERS}")
    lab.repo.git("--git-dir", mirror, "fsck")


def test_every_object_and_ref_is_synced_with_the_folders_that_lead_to_it(lab):
    lab.configure(command("good", FIX))
    lab.repo.sh("git config core.fsync none; echo Uncommitted > notes.txt")
    trace = lab.helix.folder / "syncs"
    calls = "trace=fsync,fdatasync,link,linkat,rename,renameat,renameat2"
    lab.helix.start(["strace", "-D", "-f", "-y", "--seccomp-bpf", "-o", trace, "-e", calls])
    lab.mission()
    synced = set()
    for line in trace.read_text().splitlines():
        synced |= set(re.findall(r"sync\(\d+<([^>]+)>", line))
        if len(names := re.findall(r'"([^"]+)"', line)) == 2 and names[0] in synced:
            synced.add(names[1])
    [mirror] = lab.helix.data.glob("mirrors/*")
    files = [path for part in ("objects", "refs") for path in (mirror / part).rglob("*") if path.is_file()]
    needed = {each for path in files for each in (path, *path.parents) if each.is_relative_to(lab.helix.data)}
    assert (len(files) > 8, {str(path) for path in needed} - synced) == (True, set())
