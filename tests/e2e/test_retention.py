from harness import calls, tool

SAVE = ("save_artifact", {"name": "a.txt", "content": "okapi-in-an-artifact"})
ASK = ("ask_person", {"question": "okapi-in-a-hold?"})
SPAWN = ("spawn_subagent", {"name": "aide", "initial_goal": "Help."})


def run_ids(api):
    return {run["id"] for run in api.rpc("run.list")["runs"]}


def test_old_runs_go_with_their_events_holds_and_artifacts(helix):
    provider = helix.script(calls(SAVE, ASK), "Done.")
    api = helix.start()
    agent = api.agent(provider, tools=["ask_person", "save_artifact"])
    run = api.run(agent, "okapi-in-a-goal", idempotency_key="once")
    hold = api.until(run, "hold.queued")["hold_id"]
    api.rpc("hold.decide", hold_id=hold, decision="approve")
    [artifact] = api.finish(run)["result"]["artifact_ids"]
    count = len(api.events(run))

    assert helix.json("gc")["records"] is None
    assert helix.json("gc", "--older-than", "90d")["records"]["runs"] == 0
    assert helix.cli("gc", "--older-than", "soon").returncode == 2
    expected = {"runs": 1, "events": count, "holds": 1, "artifacts": 1, "sessions": 1}
    assert expected.items() <= helix.json("gc", "--older-than", "0s", "--dry-run")["records"].items()
    assert run_ids(api) == {run} and b"okapi" in helix.stored_bytes()
    assert expected.items() <= helix.json("gc", "--older-than", "0s")["records"].items()

    assert api.refusal("run.list").code == -32010
    api = helix.restart()
    assert run_ids(api) == set() and b"okapi" not in helix.stored_bytes()
    assert api.refusal("hold.get", hold_id=hold).code == -32008
    assert api.refusal("artifact.get", artifact_id=artifact).code == -32008
    assert api.http.get(f"/aep/v1/runs/{run}/events").status_code == 404
    assert api.run(agent, "okapi-in-a-goal", idempotency_key="once") != run


def test_a_family_stays_whole_while_one_of_it_lives(helix):
    run = helix.play(calls(SPAWN, ("complete", {})), tools=["spawn_subagent"], ceilings={"max_subagents": 1})
    sleeper = helix.play(tool("sleep", duration_seconds=300))
    api = helix.api
    api.finish(api.until(run, "subagent.spawned")["child_run_id"])
    api.finish(run)
    parent = helix.play(
        calls(SPAWN, ASK), "Done.", tools=["spawn_subagent", "ask_person"], ceilings={"max_subagents": 1}
    )
    ended_child = api.until(parent, "subagent.spawned")["child_run_id"]
    api.finish(ended_child)
    assert api.rpc("node.gc", older_than="0s")["runs"] == 2
    assert run_ids(api.initialize()) == {sleeper, parent, ended_child}


def test_a_legal_hold_keeps_a_run_until_it_is_lifted(helix):
    provider = helix.script("Done.")
    api = helix.start()
    run = api.finish(api.run(api.agent(provider), subject_ids=["sub_pat"]))["id"]
    api.rpc("subject.register", aepId="sub_pat", legalHold=True)
    assert helix.key("all", "aep:*").refusal("node.gc", older_than="0s").code == -32001
    assert "legal hold: 1" in helix.cli("gc", "--older-than", "0s").stdout
    assert run_ids(api.initialize()) == {run}
    api.rpc("subject.register", aepId="sub_pat", legalHold=False)
    assert api.rpc("node.gc", older_than="0s")["runs"] == 1


def test_a_fork_outlives_its_source(helix, tmp_path):
    run = helix.play("Done.", tool("ask_person", question="Sure?"), "Sure.", tools=["ask_person"])
    api = helix.api
    fork = api.rpc("run.fork", run_id=run, event_id=api.events(run)[-1]["event_id"], text="Check.")["id"]
    hold = api.until(fork, "hold.queued")["hold_id"]
    assert api.rpc("node.gc", older_than="0s")["runs"] == 1
    api = helix.restart()
    api.rpc("hold.decide", hold_id=hold, decision="approve")
    assert api.finish(fork)["result"]["final_message"] == "Sure."
    assert helix.json("export", fork, "-o", tmp_path / "fork.jsonl")["ended"]
