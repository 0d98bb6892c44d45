#!/usr/bin/env python3
"""Breaks one token in each of two published packages, and has Helix repair them with no model.

Usage: build/venv/bin/python scripts/third_party_missions.py [HELIX]

It downloads their source distributions with pip, so it is no part of scripts/test. Each becomes a repository
with a single commit, which leaves no history to revert to, and is judged by its own test suite.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Breakage:
    requirement: str
    path: str
    right: str
    wrong: str


BREAKAGES = [
    Breakage("toolz==1.0.0", "toolz/itertoolz.py", "d[item] += 1", "d[item] -= 1"),
    Breakage(
        "more-itertools==10.5.0",
        "more_itertools/more.py",
        "last(islice(iterable, n + 1)",
        "last(islice(iterable, n - 1)",
    ),
]


def broken_repository(breakage: Breakage, folder: Path) -> Path:
    download = ["download", "--quiet", "--no-deps", "--no-binary", breakage.requirement.split("=")[0]]
    subprocess.run(
        [sys.executable, "-m", "pip", *download, "--dest", folder, breakage.requirement], check=True
    )
    repo = folder / "source"
    repo.mkdir()
    archive = next(folder.glob("*.tar.gz"))
    subprocess.run(["tar", "-xf", archive, "--strip-components=1", "--no-same-owner"], cwd=repo, check=True)
    source = (repo / breakage.path).read_text()
    if source.count(breakage.right) != 1:
        sys.exit(f"{breakage.path} does not have exactly one `{breakage.right}`")
    (repo / breakage.path).write_text(source.replace(breakage.right, breakage.wrong))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Import"]):
        subprocess.run([*git, *arguments], cwd=repo, check=True)
    return repo


def is_repaired(helix: Path, breakage: Breakage, folder: Path) -> bool:
    repo = broken_repository(breakage, folder)
    env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8"}
    began = time.monotonic()
    mission = subprocess.run(
        [helix, "mission", "--json"], cwd=repo, env=env, stdout=subprocess.PIPE, text=True
    )
    seconds = time.monotonic() - began
    subprocess.run([helix, "stop"], env=env, capture_output=True)
    if mission.returncode != 0:
        print(f"{breakage.requirement}: not verified (exit {mission.returncode})")
        return False
    result = json.loads(mission.stdout)
    repaired = subprocess.check_output(
        ["git", "show", f"{result['commit']}:{breakage.path}"], cwd=repo, text=True
    )
    print(
        f"{breakage.requirement}: {result['verdict']} in {seconds:.0f} s, "
        + f"{len(result['fixed_tests'])} tests fixed, "
        + ("the original token restored" if breakage.right in repaired else "by another edit")
    )
    return True


def main() -> int:
    helix = Path(sys.argv[1] if len(sys.argv) > 1 else "build/helix").resolve()
    repaired = []
    for breakage in BREAKAGES:
        with tempfile.TemporaryDirectory() as folder:
            repaired.append(is_repaired(helix, breakage, Path(folder)))
    return 0 if all(repaired) else 1


if __name__ == "__main__":
    sys.exit(main())
