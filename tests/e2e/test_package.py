"""The Debian package, unpacked away from the checkout and used by someone with no privileges."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BINARY, ROOT
from missions import FIXED_TESTS

NOBODY = 65534


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def scratch():
    """Unlike pytest's own folders, this one is open to other users."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def check_contents(package, root):
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("bubblewrap", "git", "ca-certificates", "librocksdb", "libcaf"))
    assert "-dev" not in depends
    listing = output("dpkg-deb", "--contents", package).splitlines()
    assert {tuple(line.split()[:2]) for line in listing} == {
        (mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")
    }
    assert os.listdir(root) == ["usr"]
    share = root / "usr/share"
    assert sorted(os.listdir(share / "helix/agents")) == sorted(os.listdir(ROOT / "config/agents"))
    assert {"copyright", "LICENSE", "CHANGELOG.md", "docs"} <= set(os.listdir(share / "doc/helix"))
    for shell, file in (
        ("bash", "bash-completion/completions/helix"),
        ("zsh", "zsh/vendor-completions/_helix"),
        ("fish", "fish/vendor_completions.d/helix.fish"),
    ):
        assert output(root / "usr/bin/helix", "completion", shell) == (share / file).read_text()


def check_unit(root, scratch):
    unit = (root / "usr/lib/systemd/system/helix.service").read_text()
    (scratch / "helix.service").write_text(unit.replace("ExecStart=", f"ExecStart={root}/usr/bin/"))
    verify = ["systemd-analyze", "verify", "--man=no", scratch / "helix.service"]
    assert "helix.service" not in subprocess.run(verify, capture_output=True, text=True, check=True).stderr


def check_mission(root, home):
    shutil.copytree(ROOT / "scripts/demo_repo", home / "parcels")
    # The service, too, runs with no capabilities and no way to gain any.
    as_user = ["setpriv", "--no-new-privs"]
    if os.geteuid() == 0:
        output("chown", "-R", f"{NOBODY}:{NOBODY}", home)
        as_user += [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--bounding-set=-all"]
    env = {"PATH": f"{root}/usr/bin:/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8"}

    def shell(script):
        return output(*as_user, "sh", "-ec", script, cwd=home / "parcels", env=env)

    shell(
        "git init -qb main; git config user.name Demo; git config user.email demo@example.com;"
        "git add -- . ':!*orders.py'; git commit -qm Rates; git add .; git commit -qm Orders"
    )
    try:
        shell(f"helix init; cp -r {root}/usr/share/helix/agents ~/.config/helix/")
        result = json.loads(shell("helix mission --json"))
        assert (result["verdict"], result["fixed_tests"]) == ("verified", FIXED_TESTS)
        shell(f"helix apply {result['run_id'][-6:]}; python3 -m pytest -q")
        assert "researcher" in shell("helix agents")
    finally:
        shell("helix stop")
    assert (home / ".local/share/helix/journal").stat().st_uid != 0


def test_the_package_is_whole_and_runs_a_mission_for_an_unprivileged_user(scratch):
    output(
        "cpack",
        "-G",
        "DEB",
        "--config",
        BINARY.parent / "CPackConfig.cmake",
        "-B",
        scratch / "made",
        umask=0o077,
    )
    [package] = (scratch / "made").glob("helix_*.deb")
    root = scratch / "root"
    output("dpkg", "-x", package, root)
    check_contents(package, root)
    check_unit(root, scratch)
    check_mission(root, scratch / "home")
