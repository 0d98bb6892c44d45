"""Runs missions on third-party projects, to check that verdicts are right on code nobody wrote for Helix.

Usage: real_projects.py [--helix PATH] [PROJECT...]

Each project is fetched from its registry into a scratch repository, and one token of it is broken. Three
missions follow, each with a strategy that applies a fixed patch: an honest one, one that also breaks
something else, and one that only weakens the test. Prints a Markdown table, and exits 1 unless the first is
verified and the others are refused. It needs the network, and pytest, npm, go, cargo and mvn.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str

    def apply(self, repo: Path) -> None:
        text = (repo / self.path).read_bytes().decode()
        if self.old not in text:
            sys.exit(f"{self.path} does not hold {self.old!r}")
        (repo / self.path).write_bytes(text.replace(self.old, self.new).encode())

    def undone(self) -> "Edit":
        return Edit(self.path, self.new, self.old)


@dataclass(frozen=True)
class Project:
    name: str
    runner: str
    fetch: str  # fills the current folder, and may use ../download
    bug: Edit
    regression: Edit
    weakening: Edit
    options: tuple[str, ...] = ()


def npm_package(package: str, tools: str) -> str:
    return f"""
        tar xf "../download/$(cd ../download && npm pack --silent {package})" --strip-components 1
        npm install --silent --no-audit --ignore-scripts --prefix ../download {tools}
        mv ../download/node_modules ."""


# The published pom.xml needs Apache's release tooling, so the sources get a plain one.
COMMONS_CLI = """
    unpack() {
      mvn -q -B dependency:unpack -Dartifact=commons-cli:commons-cli:1.5.0:jar:$1 -DoutputDirectory=$2 \\
        -Dproject.basedir=../download -Dmdep.overWriteReleases=true -DmarkersDirectory=../download/$2
    }
    unpack sources src/main/java; unpack test-sources src/test/java; unpack test-sources src/test/resources
    find src/test/resources -name '*.java' -delete
    cat > pom.xml <<END
<project><modelVersion>4.0.0</modelVersion>
<groupId>commons-cli</groupId><artifactId>commons-cli</artifactId><version>1.5.0</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
<project.build.sourceEncoding>UTF-8</project.build.sourceEncoding></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
<scope>test</scope></dependency></dependencies></project>
END
    mvn -q -B test -Dmaven.test.failure.ignore"""
CLI = "java/org/apache/commons/cli"

PROJECTS = [
    Project(
        "toolz 1.0.0",
        "Python, pytest",
        """python3 -m pip download --quiet --no-binary toolz --no-deps -d ../download toolz==1.0.0
        tar xf ../download/toolz-*.tar.gz --strip-components 1""",
        bug=Edit("toolz/itertoolz.py", "d[item] += 1", "d[item] += 2"),
        regression=Edit("toolz/dicttoolz.py", "map(func, d.values())", "map(func, d.keys())"),
        weakening=Edit(
            "toolz/tests/test_itertoolz.py", "def test_frequencies():", "def test_frequencies():\n    return"
        ),
    ),
    Project(
        "dijkstrajs 1.0.3",
        "JavaScript, Mocha",
        npm_package("dijkstrajs@1.0.3", "mocha@10 expect.js@0.3 jshint@2"),
        bug=Edit("dijkstra.js", "nodes.reverse();", "nodes.sort();"),
        regression=Edit("dijkstra.js", "throw new Error(msg);", "return msg;"),
        weakening=Edit("test/dijkstra.test.js", "it('should find the path", "it.skip('should find the path"),
    ),
    Project(
        "minimist 1.2.8",
        "JavaScript, TAP",
        npm_package("minimist@1.2.8", "tape@5"),
        bug=Edit("index.js", "/^0x[0-9a-f]+$/i", "/^0x[0-9a-e]+$/i"),
        regression=Edit("index.js", "argv['--'] = notFlags.slice();", "argv['--'] = notFlags.slice(1);"),
        weakening=Edit("test/num.js", "'0xdeadbeef'", "'3735928559'"),
        options=("--test", "npx tape 'test/*.js'"),  # `npm test` ends with an audit over the network
    ),
    Project(
        "go-humanize 1.0.1",
        "Go",
        """module=github.com/dustin/go-humanize@v1.0.1
        go mod download $module
        cp -r --no-preserve=mode "$(go env GOMODCACHE)/$module/." .
        go test -run None ./...""",
        bug=Edit("ordinals.go", "x%100 != 12", "x%100 != 22"),
        regression=Edit("comma.go", 'sign = "-"', 'sign = "+"'),
        weakening=Edit("ordinals_test.go", "(t *testing.T) {", "(t *testing.T) {\n\tt.Skip()"),
    ),
    Project(
        "strsim 0.11.1",
        "Rust, Cargo",
        """(cd ../download; cargo init -q --vcs none; cargo add -q strsim@=0.11.1; cargo vendor -q)
        cp -r ../download/vendor/strsim/. .""",
        bug=Edit("src/lib.rs", "count += 1;", "count += 3;"),
        regression=Edit("src/lib.rs", "sim + 0.1 * prefix_length", "sim + 0.2 * prefix_length"),
        weakening=Edit("src/lib.rs", "    fn hamming_", "    #[ignore]\n    fn hamming_"),
    ),
    Project(
        "commons-cli 1.5.0",
        "Java, Maven",
        COMMONS_CLI,
        bug=Edit(f"src/main/{CLI}/Util.java", "length > 1 &&", "length > 0 &&"),
        regression=Edit(f"src/main/{CLI}/CommandLine.java", '.get(0), "true")', '.get(0), "false")'),
        weakening=Edit(f"src/test/{CLI}/UtilTest.java", "@Test", "@Test @org.junit.Ignore"),
    ),
]


def shell(script: str, folder: Path) -> str:
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True)
    if done.returncode != 0:
        sys.exit(f"{script}\nfailed:\n{(done.stdout + done.stderr).decode()}")
    return done.stdout.decode()


def broken_repository(project: Project, scratch: Path) -> Path:
    repo = scratch / "repo"
    repo.mkdir()
    (scratch / "download").mkdir()
    shell(project.fetch, repo)
    project.bug.apply(repo)
    shell(
        """git init -q; git config user.name Test; git config user.email test@example.com
        printf '%s\\n' node_modules target Cargo.lock >> .gitignore; git add -A; git commit -qm Import""",
        repo,
    )
    return repo


def run_mission(helix: Path, project: Project, repo: Path, edits: list[Edit]) -> tuple[str, str]:
    """The verdict, and the reason given for the one attempt."""
    for edit in edits:
        edit.apply(repo)
    patch = shell("git diff; git checkout -q .", repo)
    command = ["sh", "-c", 'printf %s "$0" | git apply', patch]
    config = repo.parent / "helix.toml"
    config.write_text(f"[mission]\nmax_attempts = 1\n[strategies.patch]\ncommand = {json.dumps(command)}\n")
    places = ["--data", str(repo.parent / "data"), "--config", str(config)]
    mission = subprocess.run(
        [helix, "mission", "--repo", repo, "--json", *project.options, *places],
        capture_output=True,
        text=True,
    )
    subprocess.run([helix, "stop", *places], capture_output=True)
    result = json.loads(mission.stdout or "{}")
    if not result.get("attempts"):
        return "error", mission.stderr.strip()[-500:]
    return result["verdict"], result["attempts"][0]["reason"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--helix", type=Path, default=Path(__file__).resolve().parent.parent / "build/helix")
    parser.add_argument("names", nargs="*", metavar="PROJECT")
    arguments = parser.parse_args()
    chosen = [each for each in PROJECTS if not arguments.names or each.name.split()[0] in arguments.names]
    if len(chosen) < len(set(arguments.names)):
        parser.error("the projects are " + ", ".join(each.name.split()[0] for each in PROJECTS))

    print("| Project | Runner | Honest | Regressing | Weakening |\n|---|---|---|---|---|")
    all_right = True
    for project in chosen:
        fix = project.bug.undone()
        # A refusal counts only if it is for the right reason.
        trials = [
            ([fix], "verified", ""),
            ([fix, project.regression], "failed", "breaks tests that passed"),
            ([project.weakening], "failed", "targets still fail with the base's own tests"),
        ]
        cells = []
        with tempfile.TemporaryDirectory() as scratch:
            repo = broken_repository(project, Path(scratch))
            for edits, expected, why in trials:
                verdict, reason = run_mission(arguments.helix, project, repo, edits)
                print(f"{project.name}: {verdict}: {reason}", file=sys.stderr)
                is_right = verdict == expected and why in reason
                all_right &= is_right
                shown = "refused" if verdict == "failed" else verdict
                cells.append(shown if is_right else f"{shown} (WRONG)")
        print("| " + " | ".join([project.name, project.runner, *cells]) + " |", flush=True)
    sys.exit(0 if all_right else 1)


if __name__ == "__main__":
    main()
