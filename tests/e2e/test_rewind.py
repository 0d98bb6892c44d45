"""A server that starts paused, and the runs of a journal that may have been wound back."""

import shutil

import pytest
from harness import Api, eventually, payloads, tool

NAP = tool("sleep", duration_seconds=500)


def send(subject):
    return tool("send_email", to="pat@example.com", subject=subject, body="b")


@pytest.fixture
def allowed(helix, mail):
    helix.configure('[[policy]]\ntool = "helix.send_email"\naction = "allow"\nreviewer = "legal"')
    return mail


def restore(helix):
    helix.kill()
    shutil.rmtree(helix.data)
    assert "helix resume --all" in helix.cli("restore", helix.folder / "backup").stdout


def waits_on(api, run):
    return api.rpc("run.get", run_id=run)["waiting_on"]


def test_a_restored_run_is_paused_and_its_calls_are_held_until_a_reviewer_releases_it(helix, allowed):
    run = helix.play(NAP, *map(send, "1234"), "Done.", tools=["send_email"])
    helix.api.until(run, "run.waiting")
    legal = {"HELIX_TOKEN": helix.key("legal").token}
    helix.json("backup", helix.folder / "backup")
    helix.api.rpc("run.continue", run_id=run)
    helix.api.finish(run)
    restore(helix)

    eventually(lambda: [each["waiting_on"] for each in helix.json("runs")] == ["pause"])
    helix.json("stop")
    api = helix.start()
    assert api.rpc("node.status")["paused"]
    assert helix.json("resume", "--all") == {"was_paused": True, "runs": 1}
    api.until(run, "run.resumed")
    api.rpc("run.continue", run_id=run)
    for count, release in ((1, ()), (2, ("--release",))):
        hold = api.until(run, "hold.queued", count)
        assert (hold["reviewer"], hold["reason"]) == ("legal", "outcome_unknown")
        assert "wound back by a restore" in helix.cli("holds").stdout
        assert len(allowed.deliveries) == 4
        helix.json("mark-done", hold["hold_id"], *release, env=legal)
    assert payloads(api.events(run), "run.released") == [{"by": "legal"}]
    assert [each.subject for each in allowed.deliveries] == list("123434")


def test_a_subagent_of_a_restored_run_is_held_too_but_a_new_run_is_not(helix, allowed):
    child = helix.script(send("child"), "Sent.")
    spawn = tool("spawn_subagent", name="c", initial_goal="Send.")
    run = helix.play(NAP, spawn, "Done.", tools=["send_email"])
    helix.api.until(run, "run.waiting")
    helix.json("backup", helix.folder / "backup")
    restore(helix)
    api = helix.start()
    assert api.finish(api.run(api.agent(child, tools=["send_email"])))["state"] == "complete"
    assert len(allowed.deliveries) == 1
    helix.json("resume", "--all")
    api.until(run, "run.resumed")
    api.rpc("run.continue", run_id=run)
    spawned = api.until(run, "subagent.spawned")["child_run_id"]
    assert api.until(spawned, "run.started")["rewound_by"] == "a restore"


def test_a_call_that_was_approved_and_not_yet_made_is_held_again(helix, mail):
    run = helix.play(send("1"), "Done.", tools=["send_email"])
    hold = helix.api.until(run, "hold.queued")["hold_id"]
    helix.api.rpc("run.pause", run_id=run)
    helix.api.rpc("hold.decide", hold_id=hold, decision="approve")
    helix.json("backup", helix.folder / "backup")
    helix.api.rpc("run.continue", run_id=run)
    helix.api.finish(run)
    restore(helix)
    api = helix.start()
    api.until(run, "run.rewound")
    api.rpc("run.continue", run_id=run)
    again = api.until(run, "hold.queued", 2)
    assert (again["reason"], again["rewound_by"], len(mail.deliveries)) == ("outcome_unknown", "a restore", 1)


def test_serve_paused_takes_up_nothing_and_resume_all_leaves_a_persons_pause(helix, allowed):
    lines = send("1") | {"delay_ms": 600_000}, "Done."
    busy, paused = (helix.play(*lines, tools=["send_email"]) for _ in range(2))
    helix.api.rpc("run.pause", run_id=paused)
    helix.kill()
    for script in helix.folder.glob("*.jsonl"):
        script.write_text(script.read_text().replace("600000", "0"))
    api = helix.start(options=["--paused"])
    assert "paused until `helix resume --all`" in eventually(helix.log.read_text)
    api.until(busy, "run.paused", by="server:start")
    assert helix.key("all", "aep:*").refusal("node.resume").code == -32001
    assert not allowed.deliveries

    helix.json("resume", "--all")
    assert (api.finish(busy)["state"], len(allowed.deliveries)) == ("complete", 1)
    assert waits_on(api, paused) == "pause"
    assert helix.json("resume", "--all")["was_paused"] is False
    assert helix.cli("resume").returncode == 2


def test_a_schedule_waits_after_a_restore_and_the_time_that_it_makes_up_is_held(helix, allowed):
    provider = helix.script(send("1"), "Done.")
    schedule = 'schedule = { cron = "* * * * *", goal = "Send.", overlap = true }'
    helix.configure(f'[agents.watch]\nprovider = "{provider}"\ntools = ["send_email"]\n{schedule}')
    api = helix.start()
    api.finish(api.run(api.agent(helix.script("Done."))))
    helix.json("backup", helix.folder / "backup")
    before = len(api.rpc("run.list", agent_id="agt_watch")["items"])
    allowed.wait_for(before + 1, timeout=120)
    restore(helix)
    api = helix.start()
    assert len(api.rpc("run.list", agent_id="agt_watch")["items"]) <= before
    helix.json("resume", "--all")
    [hold, *_] = eventually(lambda: helix.json("holds"))
    assert (hold["agent_id"], hold["rewound_by"]) == ("agt_watch", "a restore")


def test_during_the_pause_a_retry_is_held_and_a_key_neither_erases_nor_takes_up_a_run(helix, allowed):
    sleeper = helix.play(NAP, "Done.", subject_ids=["sub_pat"])
    agent, app = (
        helix.api.agent(helix.script(send("1"), "Done."), tools=["send_email"]),
        helix.key("app", "aep:*"),
    )
    helix.api.until(sleeper, "run.waiting")
    helix.json("backup", helix.folder / "backup")
    app.finish(app.run(agent, idempotency_key="order-1"))
    restore(helix)
    app = Api(helix.start().url, app.token).initialize()
    hold = app.until(app.run(agent, idempotency_key="order-1"), "hold.queued")
    assert (hold["rewound_by"], len(allowed.deliveries)) == ("a restore", 1)
    assert app.refusal("run.continue", run_id=sleeper).code == -32001
    assert "legal holds" in app.refusal("subject.erase", subject_id="sub_pat").message
    assert "helix resume --all" in helix.cli("doctor", "--no-sandbox", cwd=helix.folder).stdout
