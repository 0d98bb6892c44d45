"""Help, mistakes, short ids and completion."""

import re
import shlex
import socket
import subprocess

import pytest
from harness import BINARY, ROOT, tool
from terminal import Terminal


def bare(*words):
    return subprocess.run([BINARY, *words], capture_output=True, text=True, env={})


def all_commands():
    return re.findall(r"^  (?!helix )([a-z-]+(?: [a-z]+)?)(?:  |$)", bare("--help").stdout, re.MULTILINE)


def test_every_command_has_help_that_fits_an_example_that_parses_and_a_place_in_the_manual():
    commands, manual = all_commands(), (ROOT / "docs/command-line.md").read_text()
    assert {"mission", "keys create", "sim replay", "completion"} < set(commands)
    assert max(map(len, bare("--help").stdout.splitlines())) <= 80
    for command in commands:
        text = bare("help", *command.split()).stdout
        assert text == bare(*command.split(), "-h").stdout
        body, examples = re.split(r"\nExamples?:\n", text)
        assert max(map(len, body.splitlines())) <= 80, command
        assert f"helix {command}" in examples and f"`{command}`" in manual
        for example in examples.splitlines():
            used = re.findall(r" (--[a-z-]+)", example.partition(f"helix {command}")[2])
            assert all(re.search(rf" {option}\s", body) for option in used), example


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("mision", "did you mean `helix mission`?"),
        ("shwo x", "did you mean `helix show`?"),
        ("help aprove", "did you mean `helix approve`?"),
        ("key list", "did you mean `helix keys`?"),
        ("keys lsit", "did you mean `helix keys list`?"),
        ("keys", "needs one of: create, list, revoke"),
        ("xylophone", "`helix --help` lists them"),
        ("--json runs", "options go after the command"),
        ("mission --budget 3", "did you mean --budget-usd?"),
        ("runs --limt=3", "did you mean --limit?"),
        ("runs --zzz", "`helix help runs` lists them"),
        ("runs --limit", "see `helix help runs`"),
        ("mission fix the bug", "in quotes"),
        ("say x", "TEXT is required; usage: helix say RUN TEXT"),
        ("completion tcsh", "bash, zsh or fish"),
        ("runs --url http://127.0.0.1:1", "HELIX_TOKEN"),
    ],
)
def test_a_mistake_is_one_line_that_says_what_to_do(typed, said):
    done = bare(*shlex.split(typed))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr


def test_an_address_with_no_server_is_named_as_the_cause(helix):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        done = helix.cli("runs", "--url", url, env={"HELIX_TOKEN": "any"})
    assert done.returncode == 1 and "no Helix server answered at --url" in done.stderr


def test_agents_are_listed_and_a_mistyped_one_is_suggested(helix):
    helix.script("Done.")
    helix.configure("[agents.analyst]")
    assert "analyst" in helix.cli("agents").stdout
    assert 'did you mean "analyst"?' in helix.cli("run", "anlayst", "Go.").stderr
    words = [
        "run",
        "--config",
        helix.config,
        "--data",
        helix.data,
        "--json",
        "analyst",
        "--",
        "--help, [a,b]",
    ]
    assert subprocess.run([BINARY, *words], env=helix.env, capture_output=True).returncode == 0
    assert helix.json("runs")[0]["goal"] == "--help, [a,b]"


def test_a_part_of_an_id_is_enough_if_only_one_fits(helix):
    first = helix.play(tool("sleep", duration_seconds=500))
    assert helix.json("show", "0")["id"] == first
    agent = helix.api.rpc("run.get", run_id=first)["agent_id"]
    others = [helix.api.run(agent) for _ in range(11)]
    for part in (first[:17], first[4:17].lower(), first[-6:], first[4:], f" {first}\n"):
        assert helix.json("show", part)["id"] == first

    several = helix.cli("cancel", "run_0")
    assert (several.returncode, re.findall(r"run_\w{26}", several.stderr)) == (2, others[:0:-1])
    assert "and older ones" in several.stderr
    for part in ("", "run_", "U" + first[-5:], "run_" + first[-8:], "../"):
        none = helix.cli("cancel", part)
        assert none.returncode == 1 and "`helix runs` lists them" in none.stderr
    assert helix.json("runs", "--state", "cancelled") == []
    assert helix.key("writer", "agent.write").refusal("id.resolve", kind="run", id="0").code == -32001


def offered(*words):
    return [line.split("\t")[0] for line in bare("__complete", *map(str, words)).stdout.splitlines()]


def test_completion_follows_the_commands_and_starts_no_server(helix):
    assert set(offered("")) == {command.split()[0] for command in all_commands()} | {"help"}
    assert offered("keys", "re") == offered("help", "keys", "re") == ["revoke"]
    assert offered("mission", "--plan", "--p") == ["--protect", "--plan", "--publish"]
    assert (
        offered("runs", "--state", "c") == offered("runs", "--state", "=", "c") == ["complete", "cancelled"]
    )
    assert (offered("mission", "--repo", ""), offered("runs", "--config", "")) == ([":folders"], [":files"])
    assert offered("show", "--data", helix.data, "") == [] and not helix.data.exists()
    helix.configure("[agents.analyst]")
    run = helix.play("Done.")
    assert offered("show", f"--data={helix.data}", "") == [run]
    assert offered("run", "--data", helix.data, "an") == ["analyst"]


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", "source <(helix completion bash)"),
        ("zsh -f", "autoload compinit; compinit -Du; source <(helix completion zsh)"),
        ("fish --no-config", "helix completion fish | source"),
    ],
)
def test_tab_completes_in_a_real_shell(helix, shell, setup):
    run = helix.play("The end of it.")
    helix.api.finish(run)
    env = {"PATH": f"{BINARY.parent}:/usr/bin:/bin", "HOME": str(helix.folder), "LANG": "C.UTF-8"}
    with Terminal([*shell.split(), "-i"], env, cwd=helix.folder) as terminal:
        terminal.type(f"{setup}; printf '%s\\n' rea''dy\n")
        terminal.expect("ready")
        terminal.type("helix sho\t--da\tdat\t ru\t\n")
        terminal.expect("The end of it.")
