"""What a command shows on a terminal, and in a pipe."""

import json
import os
import signal
import subprocess

import pytest
from harness import calls, eventually, tool
from mocks.model import MockModel, Reply
from terminal import COLOUR, Terminal

HOSTILE = "a\x1b]0;title\x07\x1b[2J\u009b31m\u202eb"
CTRL_C = "\x03"


def on_terminal(helix, *words, env=(), **options):
    return Terminal(
        helix.command(*words), helix.env | {"TERM": "xterm", "NO_COLOR": ""} | dict(env), **options
    )


def shown(helix, *words, **options):
    with on_terminal(helix, *words, **options) as terminal:
        assert terminal.finish() == 0, terminal.raw
        return terminal


def test_a_reply_shows_as_it_arrives_and_ctrl_c_cancels(helix):
    with MockModel([Reply("Thinking aloud about this.", mishap="stall")]) as model:
        helix.configure(model.toml(), "[agents.a]")
        with on_terminal(helix, "run", "a", "Go.") as terminal:
            terminal.expect("Think")
            assert helix.json("runs")[0]["state"] == "running"
            terminal.type(CTRL_C)
            assert terminal.finish() == 1
    assert terminal.screen.splitlines()[-1].startswith("helix: the run ended as cancelled")
    assert helix.json("runs")[0]["state"] == "cancelled"


def test_a_status_line_names_the_wait_and_leaves_no_trace(helix, mail):
    helix.script(tool("send_email", to="a@example.com", subject="Hi", body="Hello"), "Sent\nas asked.")
    helix.configure('[agents.a]\ntools = ["helix.send_email"]')
    with on_terminal(helix, "run", "a", "Go.") as terminal:
        terminal.expect("waiting for owner to review")
        [hold] = helix.json("holds")
        assert f"helix approve {hold['id'][-8:]} " in shown(helix, "holds").screen
        helix.json("approve", hold["id"][-4:].lower())
        assert terminal.finish() == 0
    assert COLOUR.search(terminal.raw)
    assert "waiting for owner" not in terminal.screen
    assert terminal.screen.endswith("\nSent\nas asked.\n") and terminal.screen.count("as asked.") == 1


def test_a_second_ctrl_c_leaves_a_server_that_does_not_answer(helix):
    helix.script(tool("sleep", duration_seconds=500))
    helix.configure("[agents.a]")
    with on_terminal(helix, "run", "a", "Go.") as terminal:
        terminal.expect("waiting on timer until")
        os.kill(helix.server_file()["pid"], signal.SIGSTOP)
        terminal.type(CTRL_C)
        terminal.expect("Ctrl-C again")
        terminal.type(CTRL_C)
        assert terminal.finish() == 130


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_can_be_refused(helix, env):
    helix.script(tool("learning_memory_write", namespace="n", key="k", value="v"), "Done.")
    helix.configure("[agents.a]")
    for words in (["run", "a", "Go."], ["runs"], ["runs", "--help"]):
        raw = shown(helix, *words, env=env).raw
        assert not COLOUR.search(raw) and ("NO_COLOR" in env or "\x1b" not in raw)


def test_text_from_anyone_stays_text(helix):
    write = ("learning_memory_write", {"namespace": "n", "key": "k", "value": HOSTILE})
    helix.script(calls(write, (HOSTILE, {}), text=HOSTILE), HOSTILE)
    helix.configure("[agents.a]")
    screens = [shown(helix, "run", "a", HOSTILE).screen]
    [run] = helix.json("runs")
    assert run["goal"] == HOSTILE
    for words in (["runs"], ["runs", "--json"], ["show", run["id"]], ["events", run["id"]]):
        screens.append(shown(helix, *words).screen)
    for screen in screens:
        assert "title" in screen and not set(screen) & set("\x1b\x07\u009b\u202e")


def test_json_stays_clean_while_progress_goes_to_the_terminal(helix):
    helix.script("All done.")
    helix.configure("[agents.a]")
    with on_terminal(helix, "run", "a", "Go.", "--json", stdout=subprocess.PIPE) as terminal:
        assert terminal.finish() == 0
        assert json.load(terminal.process.stdout)["state"] == "complete"
    assert "All done." in terminal.screen


def test_a_mission_is_in_colour_and_its_short_id_works(lab):
    terminal = shown(lab.helix, "mission", "--repo", lab.repo.path)
    assert "\x1b[32mverified" in terminal.raw and "running the tests on the base" in terminal.raw
    assert "running the tests on the base" not in terminal.screen
    short = shown(lab.helix, "runs").screen.splitlines()[1].split()[0]
    assert len(short) == 8
    assert "\x1b[32m+        if count >= least:" in shown(lab.helix, "diff", short).raw
    assert "\n+        if count >= least:\n" in lab.helix.cli("diff", short).stdout


def test_a_closed_pipe_ends_the_command_quietly_and_not_the_run(helix):
    run = helix.play(tool("sleep", duration_seconds=500), tool("sleep", duration_seconds=500))
    helix.api.until(run, "run.waiting")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    following = subprocess.Popen(helix.command("events", run, "--follow"), env=helix.env, **pipes)
    following.stdout.readline()
    following.stdout.close()
    helix.json("resume", run)
    assert (following.stderr.read(), following.wait()) == (b"", 141)
    eventually(lambda: helix.json("show", run)["state"] == "sleeping")


def test_output_that_cannot_be_written_is_an_error(helix):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            helix.command("runs"), env=helix.env, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (1, "helix: cannot write the output: No space left on device\n")
