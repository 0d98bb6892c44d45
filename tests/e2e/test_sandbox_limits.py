"""A command that passes a limit is stopped, and the model, the report and the user are told which."""

import shutil
from pathlib import Path

import pytest
from harness import answers, eventually, tool
from missions import CURE, FIX, ORDERS, command, processes_with

LIMITS = "[sandbox]\nmemory_mb = 200\nprocesses = 40\ndisk_mb = 20"
MEMORY = "it used more than 200 MiB of memory (`sandbox.memory_mb`)"
HOG = "import time; held = b'x' * (300 << 20); time.sleep(600)"
RESERVERS = {
    "node": "node -e 'held = new WebAssembly.Memory({initial: 1, maximum: 65536}); setTimeout(() => 0, 400)'",
    "java": "echo 'class A { public static void main(String[] a) {} }' > A.java; java -Xmx8g A.java",
    "go": "go version && go env GOARCH",
}


def bash(code):
    return tool("run_code", language="bash", code=code, timeout_seconds=300)


def test_a_model_is_told_which_limit_its_program_passed_and_goes_on(helix):
    helix.configure(LIMITS)
    run = helix.play(
        tool("run_code", code=HOG, timeout_seconds=300),
        bash("for n in $(seq 60); do sleep 600 & done; wait"),
        bash("head -c 30M /dev/zero > /tmp/a; sleep 600"),
        bash("cat /proc/self/oom_score_adj"),
        "Done.",
        tools=["helix.run_code"],
    )
    (_, memory), (_, processes), (_, disk), (ok, score) = answers(helix.api, run)
    assert MEMORY in memory
    assert "more than 40 processes and threads (`sandbox.processes`)" in processes
    assert "more than 20 MiB of disk (`sandbox.disk_mb`)" in disk
    assert ok and score.startswith("1000\n")
    assert int(Path(f"/proc/{helix.process.pid}/oom_score_adj").read_text()) < 1000


@pytest.mark.parametrize("program", RESERVERS)
def test_runtimes_that_reserve_far_more_than_the_limit_still_work(helix, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    helix.configure("[sandbox]\nmemory_mb = 400")
    run = helix.play(bash(RESERVERS[program]), "Done.", tools=["helix.run_code"])
    ((ok, output),) = answers(helix.api, run)
    assert ok, output


def test_sleeping_programs_do_not_delay_another_run(helix):
    api = helix.start()
    asleep = api.agent(helix.script(bash("sleep 297.13")), tools=["helix.run_code"])
    runs = [api.run(asleep) for _ in range(10)]
    quick = helix.play(bash("echo awake"), "Done.", tools=["helix.run_code"])
    assert answers(api, quick)[0][1].startswith("awake")
    eventually(lambda: len(processes_with("297.13")) == 10)
    for run in runs:
        api.rpc("run.cancel", run_id=run)
    eventually(lambda: not processes_with("297.13"))


def test_a_mission_says_that_a_change_made_its_tests_pass_a_limit(lab):
    hog = f"printf '%s\\n' \"{HOG}\" >> {ORDERS}"
    lab.configure(f"{LIMITS}\n[mission]\nmax_attempts = 1\n" + command("hog", f"{FIX}; {hog}"))
    done = lab.cli("mission", "--repo", lab.repo.path, code=1)
    assert MEMORY in " ".join((done.stdout + done.stderr).split())
    (run,) = lab.api.rpc("run.list", top_only=True)["runs"]
    reports = [
        each
        for each in lab.api.rpc("artifact.list", run_id=run["id"])["artifacts"]
        if "report" in each["name"]
    ]
    markdown = lab.api.http.get(f"/aep/v1/artifacts/{reports[0]['id']}/bytes").text
    assert MEMORY in markdown.replace("\\", "")
    assert CURE not in lab.repo.read(ORDERS).decode()


def test_a_mission_whose_baseline_passes_a_limit_says_so_and_spends_nothing(lab):
    lab.repo.commit({"tests/test_hog.py": f"def test_hog():\n    {HOG}\n"})
    lab.configure(f"{LIMITS}\n" + command("fix", FIX))
    done = lab.cli("mission", "--repo", lab.repo.path, code=None)
    assert done.returncode != 0 and MEMORY in " ".join((done.stdout + done.stderr).split())


def test_a_limit_that_no_command_could_keep_is_refused(helix):
    helix.configure("[sandbox]\nprocesses = 0")
    done = helix.cli("serve")
    assert done.returncode == 2 and "processes must be at least 8" in done.stderr
