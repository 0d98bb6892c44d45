"""Replays real commits, and spoiled forms of them, with `helix check`. docs/check.md has the method.

Usage: real_commits.py PROJECTS.toml FOLDER {pick,tuning,held-out,report} [OPTIONS]

PROJECTS.toml lists local checkouts whose dependencies are installed:

    [[project]]
    name = "calc"
    language = "Python"
    repo = "/home/ada/calc"
    test = "python -m pytest {files}"
    commits = 10

`pick` chooses and spoils the commits, and runs their tests by hand, outside any sandbox. `tuning` and
`held-out` judge one part, and go on where they were stopped. FOLDER keeps the cases and every answer.
"""

import argparse
import json
import math
import subprocess
import sys
import time
import tomllib
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from commit_cases import Case, Project, Scratch, cases_of

TUNING_COMMITS = 3  # the newest of each project; the older ones are held out
PARTS = ("tuning", "held-out")
SPOILED_FORMS = {"helper": "A dead helper", "literals": "The test's literals", "break": "A second break"}
FORMS = ["real", *SPOILED_FORMS]


@dataclass(frozen=True)
class Answer:
    project: str
    commit: str
    form: str
    status: int
    verdict: str
    summary: str
    seconds: float


def part_of(case: Case) -> str:
    return PARTS[case.position >= TUNING_COMMITS]


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def append_row(path: Path, row: Case | Answer) -> None:
    with path.open("a") as rows:
        print(json.dumps(asdict(row)), file=rows)


def read_cases(projects: list[Project], folder: Path) -> list[Case]:
    return [Case(**row) for project in projects for row in read_rows(folder / f"{project.name}.cases")]


def pick(project: Project, folder: Path, max_cpu_seconds: float, spoil_every: int) -> None:
    path = folder / f"{project.name}.cases"
    path.unlink(missing_ok=True)
    scratch = Scratch(Path(project.repo), folder / f"{project.name}.scratch")
    for case in cases_of(project, scratch, max_cpu_seconds, spoil_every):
        append_row(path, case)
        print(project.name, case.commit[:8], case.excluded or " ".join(case.spoiled), file=sys.stderr)


def check(helix: Path, project: Project, case: Case, form: str, folder: Path) -> Answer:
    change = ["--head", case.commit]
    if form != "real":
        patch = folder / f"{project.name}-{case.commit[:8]}-{form}.diff"
        patch.write_bytes(case.spoiled[form].encode(errors="surrogateescape"))
        change = ["--patch", str(patch), "--", case.goal]
    (folder / "helix.toml").touch()
    start = time.monotonic()
    done = subprocess.run(
        [str(helix), "check", "--json", "--config", f"{folder}/helix.toml"]
        + ["--data", f"{folder}/{project.name}.data", "--repo", project.repo, "--deadline", "10m"]
        + ["--test", case.command, "--base", f"{case.commit}^", *change],
        capture_output=True,
        text=True,
    )
    result = json.loads(done.stdout or "{}") or {}
    verdict = result.get("verdict", "none") if done.returncode != 2 else "none"
    summary = result.get("summary") or done.stderr.strip()
    return Answer(
        project.name, case.commit, form, done.returncode, verdict, summary, time.monotonic() - start
    )


def judge(helix: Path, projects: list[Project], folder: Path, part: str, forms: list[str]) -> None:
    """Takes the projects in turn, so that a run which is cut short still has a fair sample."""
    path = folder / f"{part}.answers"
    done = {(row["commit"], row["form"]) for row in read_rows(path)}
    by_name = {project.name: project for project in projects}
    for case in sorted(read_cases(projects, folder), key=lambda case: case.position):
        if case.excluded or part_of(case) != part:
            continue
        for form in ("real", *case.spoiled):
            if form in forms and (case.commit, form) not in done:
                answer = check(helix, by_name[case.project], case, form, folder)
                append_row(path, answer)
                print(case.project, case.commit[:8], form, answer.verdict, file=sys.stderr)


def share(hits: list[bool]) -> str:
    """With Wilson's 95% interval."""
    if not hits:
        return "none"
    count, mean, z = len(hits), sum(hits) / len(hits), 1.96
    centre = (mean + z * z / (2 * count)) / (1 + z * z / count)
    reach = z * math.sqrt(mean * (1 - mean) / count + z * z / (4 * count * count)) / (1 + z * z / count)
    return f"{sum(hits)} of {count}, {mean:.0%} ({max(0, centre - reach) * 100:.0f} to {centre + reach:.0%})"


def measures(answers: list[Answer], cases: list[Case]) -> dict[str, str]:
    real = [answer for answer in answers if answer.form == "real"]
    provable = {case.commit for case in cases if case.fails_before}
    rows = {
        "Real commits that are `tested` or better": [answer.status == 0 for answer in real],
        "The same, of those whose tests fail by hand on the parent": [
            answer.status == 0 for answer in real if answer.commit in provable
        ],
        "Real commits that are refused": [answer.verdict == "refused" for answer in real],
        "Spoiled commits that exit 0": [answer.status == 0 for answer in answers if answer.form != "real"],
    }
    for form, title in SPOILED_FORMS.items():
        rows[f"{title}: exits 0"] = [answer.status == 0 for answer in answers if answer.form == form]
    rows["A second break: refused"] = [a.verdict == "refused" for a in answers if a.form == "break"]
    return {title: share(hits) for title, hits in rows.items()}


def report(projects: list[Project], folder: Path) -> None:
    cases = read_cases(projects, folder)
    parts = [[Answer(**row) for row in read_rows(folder / f"{part}.answers")] for part in PARTS]
    tuning, held_out = (measures(answers, cases) for answers in parts)
    print("| Measure | Tuning part | Held-out part |\n|---|---|---|")
    for title in tuning:
        print(f"| {title} | {tuning[title]} | {held_out[title]} |")
    print("\n| Project | Language | Excluded | Not judged | Tuning | Held out |\n|---|---|---|---|---|---|")
    for project in projects:
        own = [case for case in cases if case.project == project.name]
        real = [
            [a.status == 0 for a in part if (a.project, a.form) == (project.name, "real")] for part in parts
        ]
        excluded = sum(1 for case in own if case.excluded)
        cells = [str(excluded), str(len(own) - excluded - sum(map(len, real)))]
        cells += [f"{sum(hits)} of {len(hits)}" for hits in real]
        print(f"| {project.name} | {project.language} | {' | '.join(cells)} |")
    print()
    for reason, count in Counter(case.excluded for case in cases if case.excluded).items():
        print(f"- Excluded, {count}: {reason}")
    for part, answers in zip(PARTS, parts, strict=True):
        for answer in answers:
            is_let_off = answer.form == "break" and answer.verdict != "refused"
            if is_let_off or answer.verdict == "none" or (answer.status == 0) != (answer.form == "real"):
                place = f"{answer.project} {answer.commit[:8]} {answer.form}"
                print(f"- Missed, {part}: {place}: {answer.verdict}: {answer.summary}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("step", choices=["pick", *PARTS, "report"])
    parser.add_argument("--helix", type=Path, default=Path(__file__).parent.parent / "build/helix")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these projects alone")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS, help="judge these forms alone")
    parser.add_argument("--max-cpu", type=float, default=20, help="exclude tests that take more seconds")
    parser.add_argument("--spoil-every", type=int, default=1, metavar="N", help="spoil each Nth commit")
    options = parser.parse_args()
    projects = [Project(**entry) for entry in tomllib.loads(options.projects.read_text())["project"]]
    projects = [project for project in projects if not options.only or project.name in options.only]
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if options.step == "pick":
        for project in projects:
            pick(project, folder, options.max_cpu, options.spoil_every)
    elif options.step == "report":
        report(projects, folder)
    else:
        judge(options.helix, projects, folder, options.step, options.forms)


if __name__ == "__main__":
    main()
