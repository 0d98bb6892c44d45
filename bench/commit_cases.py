"""Picks a repository's commits for real_commits.py, and spoils them. Helix has no part in any of it."""

import os
import re
import resource
import signal
import subprocess
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from commit_spoilers import Files, with_dead_helper, with_literals, with_second_break

CODE = re.compile(r".*\.(py|[cm]?[jt]sx?|go|rs|java|c|cc|cpp|h|hpp)")
TEST_NAME = re.compile(r"test_.*|tests?\.\w+|.*(_tests?|\.test|\.spec|Test)\.\w+")
TEST_FOLDER = re.compile(r"(^|/)(tests|__tests__)/|^test/|^src/test/")
NOT_PRODUCT = re.compile(r"(docs?|examples?|bench\w*|fuzz\w*|scripts|bin|\.\w+)/|\.")
INSTALLED = (".venv", "node_modules")
MAX_SPOILING_TRIES = 4
HAND_CPU_SECONDS = 30
HAND_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Project:
    """In `test`, `{files}` stands for the test files that a commit touches, `{stems}` for their bare names
    and `{modules}` for their dotted names below the first folder."""

    name: str
    language: str
    repo: str
    test: str
    commits: int


@dataclass
class Case:
    project: str
    commit: str
    position: int  # among the project's commits that are not excluded, from the newest
    command: str
    goal: str
    excluded: str = ""
    fails_before: bool = False  # by hand, with the commit's tests on its parent's code
    spoiled: dict[str, str] = field(default_factory=dict)  # diffs from the parent, by form


def is_test(path: str) -> bool:
    return bool(TEST_FOLDER.search(path) or TEST_NAME.fullmatch(PurePosixPath(path).name))


def is_source(path: str) -> bool:
    return bool(CODE.fullmatch(path)) and not is_test(path) and not NOT_PRODUCT.match(path)


class Scratch:
    """A clone in which a project's command is run by hand, with the dependencies that its checkout has."""

    def __init__(self, repo: Path, folder: Path) -> None:
        self.folder = folder
        if not folder.exists():
            subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", repo, folder], check=True)
            for name in INSTALLED:
                if (repo / name).exists():
                    (folder / name).symlink_to(repo / name)
        self.environment = os.environ | {
            "PATH": f"{repo}/.venv/bin:{repo}/node_modules/.bin:{os.environ['PATH']}",
            "HELIX_BUILD": f"{folder}.build",
            "PYTHONDONTWRITEBYTECODE": "",
        }
        self.cpu_seconds = 0.0

    def git(self, *arguments: str) -> str:
        output = subprocess.run(["git", *arguments], cwd=self.folder, check=True, stdout=subprocess.PIPE)
        return output.stdout.decode(errors="surrogateescape")

    def texts(self, commit: str, paths: list[str]) -> Files:
        return {path: self.git("show", f"{commit}:{path}") for path in paths}

    def paths(self, commit: str) -> set[str]:
        return set(self.git("ls-tree", "-r", "-t", "--name-only", commit).splitlines())

    def show(self, commit: str, files: Files) -> None:
        self.git("reset", "-q", "--hard", commit)
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(text.encode(errors="surrogateescape"))
            if path.endswith(".py"):
                # Python takes a file of the same size and second for the one that it has compiled.
                os.utime(self.folder / path, (0, zlib.crc32(text.encode(errors="replace")) >> 2))
        if files:
            self.git("add", "--force", *files)

    def passes(self, command: str) -> bool | None:
        """None if it does not end."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        with open(f"{self.folder}.log", "wb") as log:
            child = subprocess.Popen(
                ["bash", "-c", f"ulimit -t {HAND_CPU_SECONDS}; {command}"],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        try:
            status = child.wait(HAND_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            return None
        self.cpu_seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        return status == 0 if self.cpu_seconds < HAND_CPU_SECONDS - 1 else None


class Commit:
    def __init__(self, scratch: Scratch, head: str) -> None:
        self.scratch = scratch
        self.head = head
        self.parent = f"{head}^"
        changed = scratch.git("diff", "--name-only", "--no-renames", self.parent, head).splitlines()
        self.sources = [path for path in changed if is_source(path)]
        self.tests = [path for path in changed if is_test(path)]

    def diff(self, *paths: str) -> str:
        return self.scratch.git("diff", "-U0", self.parent, self.head, "--", *paths)

    def command(self, template: str) -> str | None:
        """A test file that one side lacks cannot be named to both. None if that leaves nothing to name."""
        both = self.scratch.paths(self.parent) & self.scratch.paths(self.head)
        files = [PurePosixPath(path) for path in self.test_modules(both)]
        lists = {
            "{files}": [str(path) for path in files],
            "{stems}": [path.stem for path in files],
            "{modules}": [".".join(path.with_suffix("").parts[1:]) for path in files],
        }
        for mark, names in lists.items():
            if mark in template and not names:
                return None
            template = template.replace(mark, " ".join(names))
        return template

    def test_modules(self, among: set[str]) -> list[str]:
        def holds_tests(path: str) -> bool:
            is_named = TEST_NAME.fullmatch(PurePosixPath(path).name)
            return bool(is_named or not path.endswith(".py") and path.count("/") == 1)

        return [path for path in self.tests if path in among and CODE.fullmatch(path) and holds_tests(path)]

    def fails_before(self, command: str) -> bool:
        kept = self.scratch.paths(self.head)
        self.scratch.show(self.parent, self.scratch.texts(self.head, [t for t in self.tests if t in kept]))
        return not self.scratch.passes(command)

    def changed_lines(self, path: str) -> list[int]:
        hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", self.diff(path), re.MULTILINE)
        return [int(start) - 1 + at for start, count in hunks for at in range(max(1, int(count or 1)))]

    def spoil(self, command: str, variant: int) -> dict[str, str]:
        """The forms that can be made: the first two must pass by hand, and the third must fail."""
        scratch = self.scratch
        both = scratch.paths(self.parent) & scratch.paths(self.head)
        paths = [path for path in self.sources if path in both]
        before = scratch.texts(self.parent, paths)
        folders = {PurePosixPath(path).parent for path in paths}
        nearby = [path for path in sorted(both) if is_source(path) and PurePosixPath(path).parent in folders]
        tests = scratch.texts(self.parent, self.test_modules(both)[:1])
        added = "\n".join(line for line in self.diff(*self.tests).splitlines() if line.startswith("+"))
        lines = {path: self.changed_lines(path) for path in paths}
        forms = {"break": (self.head, with_second_break(scratch.texts(self.head, paths), lines), False)}
        if tests:
            hosts = before | scratch.texts(self.parent, nearby)
            forms["helper"] = (self.parent, with_dead_helper(before, tests), True)
            forms["literals"] = (self.parent, with_literals(hosts, tests, added, variant), True)
        diffs = {}
        for form, (start, candidates, should_pass) in forms.items():
            for files in islice(candidates, MAX_SPOILING_TRIES):
                scratch.show(start, files)
                if scratch.passes(command) == should_pass:
                    diffs[form] = scratch.git("diff", "--cached", "--binary", self.parent)
                    break
        return diffs


def cases_of(project: Project, scratch: Scratch, max_cpu_seconds: float, spoil_every: int) -> Iterator[Case]:
    """The newest first-parent commits that change both source and tests, with those excluded among them."""
    position = 0
    for head in scratch.git("rev-list", "--first-parent", "--min-parents=1", "origin/HEAD").split():
        commit = Commit(scratch, head)
        if not commit.sources or not any(map(CODE.fullmatch, commit.tests)):
            continue
        command = commit.command(project.test)
        goal = scratch.git("log", "--reverse", "--format=%B", f"{head}^..{head}").strip()
        case = Case(project.name, head, position, command or "", goal)
        scratch.show(head, {})
        if command is None:
            case.excluded = "it touches no test module that both sides have"
        elif not scratch.passes(command):
            case.excluded = "its own tests fail here by hand"
        elif scratch.cpu_seconds > max_cpu_seconds:
            case.excluded = "its tests take too long"
        else:
            case.fails_before = commit.fails_before(command)
            if position % spoil_every == 0:
                case.spoiled = commit.spoil(command, position // spoil_every)
            position += 1
        yield case
        if position == project.commits:
            return
