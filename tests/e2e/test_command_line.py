"""Configuration files, and the server that commands start."""

import os
import shutil
import signal
import stat
import subprocess

import pytest
from harness import ROOT, Api, eventually, tool


def one_line_error(done, code=2):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (code, "", 1), done
    return done.stderr


def test_a_command_starts_the_server_and_shows_the_run_as_text(helix):
    helix.script(
        tool("learning_memory_write", namespace="n", key="k", value="\x1b[2J"), "All \x1b]0;x\x07done."
    )
    helix.configure('[agents.analyst]\ntools = ["helix.send_email"]')
    done = helix.cli("run", "analyst", "Study it.")
    assert done.returncode == 0
    assert "helix.learning_memory_write" in done.stdout and "no [mail] table" in done.stdout
    assert done.stdout.endswith("done.\n") and "\x1b" not in done.stdout
    assert stat.S_IMODE((helix.data / "server.json").stat().st_mode) == 0o600
    [run] = helix.json("runs")
    assert helix.json("show", run["id"])["goal"] == "Study it."
    assert helix.json("stop") == {"stopped": True}
    assert helix.json("events", run["id"])[-1]["type"] == "run.ended"
    assert "[agents.analyts]" in one_line_error(helix.cli("run", "analyts", "Study it."))
    assert "run_none" in one_line_error(helix.cli("show", "run_none"), 1)


def test_commands_started_together_share_one_server(helix):
    commands = [
        subprocess.Popen(helix.command("runs", "--json"), env=helix.env, stdout=subprocess.PIPE)
        for _ in range(5)
    ]
    assert [command.communicate()[0] for command in commands] == [b"[]\n"] * 5


def test_a_watching_command_outlives_kill_9_and_ctrl_c_cancels(helix):
    helix.script(tool("sleep", duration_seconds=500))
    helix.configure("[agents.sleeper]")
    watching = subprocess.Popen(
        helix.command("run", "sleeper", "Wait."), env=helix.env, stdout=subprocess.PIPE, text=True
    )
    while "waiting on timer" not in watching.stdout.readline():
        assert watching.poll() is None
    first = helix.server_file()["pid"]
    os.kill(first, signal.SIGKILL)
    eventually(lambda: (helix.server_file() or {"pid": first})["pid"] != first)
    watching.send_signal(signal.SIGINT)
    assert (watching.communicate()[0], watching.returncode) == ("", 1)
    assert helix.json("runs")[0]["state"] == "cancelled"


def test_a_second_interrupt_on_the_heels_of_the_first_does_not_lose_the_cancellation(helix):
    helix.script(tool("sleep", duration_seconds=500))
    helix.configure("[agents.sleeper]")
    watching = subprocess.Popen(
        helix.command("run", "sleeper", "Wait."),
        env=helix.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    while "waiting on timer" not in watching.stdout.readline():
        assert watching.poll() is None
    watching.send_signal(signal.SIGINT)
    while "cancelling" not in watching.stderr.readline():
        assert watching.poll() is None
    watching.send_signal(signal.SIGINT)
    watching.communicate()
    eventually(lambda: helix.json("runs")[0]["state"] == "cancelled")


def test_an_idle_server_with_stale_keys_is_replaced(helix):
    helix.script("Done.", extra='api_key_env = "MY_KEY"')
    helix.configure("[agents.a]")
    assert "MY_KEY" in helix.cli("run", "a", "Go.").stderr
    assert helix.json("run", "a", "Go.", env={"MY_KEY": "a-key-of-mine"})["state"] == "complete"


def test_a_second_server_is_refused_and_the_first_goes_on(helix, api):
    assert "another Helix server" in one_line_error(helix.cli("serve", "--listen", "127.0.0.1:0"), 1)
    file = helix.server_file()
    assert Api(file["url"], file["token"]).http.get("/healthz").json() == {"ok": True, "role": "leader"}
    remote = helix.cli("runs", "--url", api.url + "/", env={"HELIX_TOKEN": "wrong"})
    assert "token" in one_line_error(remote, 1)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            '[providers.a]\nkind = "anthropic"\nmodle = "x"',
            ':3: unknown key "modle"; the nearest known key is "model"',
        ),
        ("[agents.a]\n\ntools = 3", ":3: tools must be an array"),
        ("[agents.a\n", ":1: "),
        ('[providers.a]\nkind = "antropic"', ":2: kind must be one of"),
        ('[providers.a]\nkind = "script"\nfile = "none.jsonl"', ":1: there is no script"),
        ('[policy]\ntool = "*"', ":1: write each policy table as [[policy]]"),
        ('[[policy]]\ntool = "send_mail"\naction = "deny"', ":1: there is no tool helix.send_mail; did you"),
        ('[[policy]]\ntool = "send_email"\nargs.too = "*"\naction = "deny"', ":1: helix.send_email has no"),
        ("[agents.a.ceilings]\nmax_cycles = 0", ":1: ceilings.max_cycles must be at least 1"),
        (
            '[agents.a]\nschedule = { cron = "61 * * * *", goal = "g" }',
            ':2: cron: "61" is not a valid minute',
        ),
    ],
)
def test_a_broken_configuration_is_one_line_with_its_place(helix, text, said):
    helix.config.write_text(text)
    for command in (["serve"], ["run", "a", "Go."]):
        assert f"{helix.config}{said}" in one_line_error(helix.cli(*command))


@pytest.mark.parametrize(
    ("saved", "advice"),
    [
        ("[agents.a]\n".encode("utf-16"), "as UTF-8"),
        (b"[agents.a]\rprompt = ''\r", "line ends"),
        (b"```toml\n[agents.a]\n```\n", "Markdown fence"),
        ("[agents.a]\r\nprompt\u00a0= ''\r\n".encode(), "no-break space"),
        ("[agents.a]\nprompt = \u201cHi\u201d".encode(), "straight quotes"),
        (b'[agents.a]\nprompt = "Match \\d+"', "single quotes"),
    ],
)
def test_a_fault_from_pasting_or_saving_is_explained(helix, saved, advice):
    helix.config.write_bytes(saved)
    assert advice in one_line_error(helix.cli("run", "a", "Go."))


def test_a_script_is_found_from_home_and_checked_before_a_run_starts(helix):
    script = helix.folder / "réponses.jsonl"
    helix.env["HOME"] = str(helix.folder)
    helix.configure('[providers.a]\nkind = "script"\nfile = "~/réponses.jsonl"\n[agents.a]')
    script.write_text('{"text": "One"}\n{"text": "Two"},\n')
    assert f"{script}:2: " in one_line_error(helix.cli("run", "a", "Go."))
    script.write_bytes('\r\n{"text": "Voilà"}\r\n'.encode("utf-8-sig"))
    assert helix.cli("run", "a", "Go.").stdout.endswith("\nVoilà\n")


def test_a_file_saved_on_windows_gives_the_same_agent(helix):
    (helix.folder / "agents").mkdir()
    text = 'prompt = """\nRésumé\nline two"""\n'
    (helix.folder / "agents/clean.toml").write_bytes(text.encode())
    (helix.folder / "agents/windows.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    api = helix.start()
    prompts = {agent["constitution"]["mutable_prompt"] for agent in api.rpc("agent.list")["items"]}
    assert prompts == {"Résumé\nline two"}


def test_agent_files_are_reloaded_and_a_bad_edit_changes_nothing(helix, api):
    def agent(name="writer"):
        return next((each for each in api.rpc("agent.list")["items"] if each["id"] == f"agt_{name}"), None)

    (helix.folder / "agents").mkdir()
    file = helix.folder / "agents/writer.toml"
    file.write_text('prompt = "First."')
    assert eventually(agent)["constitution"]["mutable_prompt"] == "First."
    assert api.refusal("agent.update", agent_id="agt_writer", name="x").code == -32011

    file.write_text('promt = "Second."')
    (helix.folder / "agents/other.toml").write_text("")
    eventually(lambda: agent("other") and "writer.toml:1" in helix.log.read_text())
    assert "writer.toml:1" in api.rpc("node.status")["config_problems"][0]
    assert (agent()["constitution"]["mutable_prompt"], agent()["lifecycle_state"]) == ("First.", "active")

    file.unlink()
    eventually(lambda: agent()["lifecycle_state"] == "archived")
    file.write_text('prompt = "Third."')
    eventually(lambda: agent()["lifecycle_state"] == "active")
    assert agent()["constitution"]["mutable_prompt"] == "Third."


def test_the_agents_that_ship_load(helix):
    shutil.copytree(ROOT / "config/agents", helix.folder / "agents")
    names = {agent["name"] for agent in helix.start().rpc("agent.list")["items"]}
    assert names == {file.stem for file in (ROOT / "config/agents").glob("*.toml")} != set()
