"""Breaks one token of a Python package at a time, and times a mission with no model on each break.

Usage: search_breaks.py SOURCE PACKAGE [--seed N] [--count N]

SOURCE is an unpacked source distribution whose pytest suite passes, and PACKAGE the folder in it to break.
Each break is the repository's only commit, so that `revert` cannot help. Breaks are drawn from Python's own
syntax tree, a kind at a time, and share no code with the search.
"""

import argparse
import ast
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HELIX = Path(__file__).resolve().parent.parent / "build/helix"
OPERATORS: dict[type[ast.AST], list[str]] = {
    ast.Lt: ["<", "<=", ">"],
    ast.LtE: ["<=", "<", ">="],
    ast.Gt: [">", ">=", "<"],
    ast.GtE: [">=", ">", "<"],
    ast.Eq: ["==", "!="],
    ast.NotEq: ["!=", "=="],
    ast.Is: ["is", "is not"],
    ast.IsNot: ["is not", "is"],
    ast.In: ["in", "not in"],
    ast.NotIn: ["not in", "in"],
    ast.Add: ["+", "-", "*"],
    ast.Sub: ["-", "+"],
    ast.Mult: ["*", "+", "//"],
    ast.FloorDiv: ["//", "*", "%"],
    ast.Mod: ["%", "//"],
    ast.And: ["and", "or"],
    ast.Or: ["or", "and"],
}


@dataclass
class Break:
    kind: str
    line: int
    start: int
    end: int | None
    choices: list[str]


def breaks_in(source: bytes) -> Iterator[Break]:
    lines = source.split(b"\n")

    def whole(kind: str, node: ast.expr, choices: list[str]) -> Break:
        return Break(kind, node.lineno, node.col_offset, node.end_col_offset, choices)

    def between(kind: str, left: ast.expr, right: ast.expr, operator: ast.AST) -> Iterator[Break]:
        if type(operator) in OPERATORS and left.end_lineno == right.lineno:
            old, *choices = OPERATORS[type(operator)]
            at = lines[right.lineno - 1].find(old.encode(), left.end_col_offset, right.col_offset)
            if at >= 0:
                yield Break(kind, right.lineno, at, at + len(old), choices)

    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare(left, [operator, *_], [right, *_]):
                yield from between("comparison", left, right, operator)
            case ast.BinOp(first, arithmetic, second) | ast.AugAssign(first, arithmetic, second):
                yield from between("arithmetic", first, second, arithmetic)
            case ast.BoolOp(logic, [left, right, *_]):
                yield from between("boolean", left, right, logic)
            case ast.UnaryOp(ast.Not()):
                yield Break("boolean", node.lineno, node.col_offset, node.col_offset + len("not "), [""])
            case ast.Constant(bool(truth)):
                yield whole("boolean", node, [str(not truth)])
            case ast.Constant(int(number)):
                yield whole("off by one", node, [str(number + 1), str(abs(number - 1))])
            case ast.Call(_, [left, right, *_]) if left.lineno == right.end_lineno:
                texts = [
                    lines[left.lineno - 1][each.col_offset : each.end_col_offset].decode()
                    for each in (right, left)
                ]
                yield Break(
                    "arguments", left.lineno, left.col_offset, right.end_col_offset, [", ".join(texts)]
                )
            case ast.FunctionDef():
                names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
                local = {each.id for each in names if isinstance(each.ctx, ast.Store)}
                local = (local | {each.arg for each in node.args.args}) - {"self"}
                for name in names:
                    if isinstance(name.ctx, ast.Load) and name.id in local and len(local) > 1:
                        yield whole("name", name, sorted(local - {name.id}))


def tests_notice(repo: Path) -> bool:
    """A break that no test notices, or that hangs the suite, is no use."""
    script = "ulimit -d 2000000; timeout 120 python3 -B -m pytest -xq -p no:cacheprovider"
    return subprocess.run(["sh", "-c", script], cwd=repo, capture_output=True).returncode in (1, 2)


def run_mission(repo: Path, scratch: Path) -> tuple[str, float]:
    commit = "git init -q && git add -A && git -c user.name=B -c user.email=b@example.com commit -qm Broken"
    subprocess.run(["sh", "-c", commit], cwd=repo, check=True)
    config = scratch / "helix.toml"
    config.write_text('[strategies.mutate]\nsearch = "mutate"\n')
    places = ["--data", str(scratch / "data"), "--config", str(config)]
    began = time.monotonic()
    mission = subprocess.run([HELIX, "mission", "--repo", repo, "--json", *places], capture_output=True)
    seconds = time.monotonic() - began
    subprocess.run([HELIX, "stop", *places], capture_output=True)
    return json.loads(mission.stdout or "{}").get("verdict", "error"), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("package")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=12)
    arguments = parser.parse_args()

    by_kind: defaultdict[str, list[tuple[Path, Break]]] = defaultdict(list)
    for file in sorted((arguments.source / arguments.package).rglob("*.py")):
        path = file.relative_to(arguments.source)
        for each in [] if "test" in str(path) else breaks_in(file.read_bytes()):
            by_kind[each.kind].append((path, each))

    chance = random.Random(arguments.seed)
    results: list[tuple[str, float]] = []
    while len(results) < arguments.count:
        path, chosen = chance.choice(by_kind[sorted(by_kind)[len(results) % len(by_kind)]])
        with tempfile.TemporaryDirectory() as scratch:
            repo = shutil.copytree(arguments.source, Path(scratch) / "repo")
            lines = (repo / path).read_bytes().split(b"\n")
            old = lines[chosen.line - 1]
            lines[chosen.line - 1] = (
                old[: chosen.start] + chance.choice(chosen.choices).encode() + old[chosen.end :]
            )
            (repo / path).write_bytes(b"\n".join(lines))
            if tests_notice(repo):
                results.append(run_mission(repo, Path(scratch)))
                verdict, seconds = results[-1]
                print(f"{verdict:<9}{seconds:6.0f} s  {chosen.kind:<11} {path}:{chosen.line}", flush=True)

    verified = sum(verdict == "verified" for verdict, _ in results)
    times = [seconds for _, seconds in results]
    print(f"{verified} of {len(results)} verified")
    print(f"median {statistics.median(times):.0f} s, longest {max(times):.0f} s")


if __name__ == "__main__":
    main()
