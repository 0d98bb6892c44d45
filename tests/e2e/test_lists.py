"""Answers that are read from more than one index."""

from datetime import UTC, datetime, timedelta

from harness import eventually, tool


def test_an_agent_names_its_earliest_wake_as_its_runs_wake_in_any_order(helix):
    api = helix.start()
    soon = (datetime.now(UTC) + timedelta(minutes=10)).isoformat()
    together = api.agent(helix.script(tool("sleep", until=soon), "Done."))
    apart = api.agent(helix.script(tool("sleep", duration_seconds=300), "Done."))
    for agent in (together, apart):
        wakes = {}
        for _ in range(5):
            run = api.run(agent)
            wakes[run] = api.until(run, "run.waiting")["until"]
        for run in [list(wakes)[n] for n in (0, 4, 2, 1, 3)]:
            api.rpc("run.continue", run_id=run)
            api.finish(run)
            del wakes[run]
            assert api.rpc("agent.get", agent_id=agent)["next_wake_at"] == min(wakes.values(), default=None)


def test_runs_are_paged_by_agent_and_state_whichever_is_rarer(helix):
    api = helix.start()
    provider = helix.script(tool("sleep", duration_seconds=300))
    busy, other = api.agent(provider), api.agent(provider)
    runs = {busy: [api.run(busy) for _ in range(230)], other: [api.run(other) for _ in range(3)]}
    for run in (*runs[busy][:5], runs[other][0]):
        api.rpc("run.cancel", run_id=run)
    eventually(lambda: not api.rpc("run.list", state="running")["runs"])

    def listed(agent, state, cursor=None):
        page = api.rpc("run.list", agent_id=agent, state=state, limit=3, cursor=cursor)
        rest = listed(agent, state, page["next_cursor"]) if page["next_cursor"] else []
        return rest + [run["id"] for run in reversed(page["runs"])]

    assert listed(busy, "cancelled") == runs[busy][:5]
    assert listed(busy, "sleeping") == runs[busy][5:]
    assert listed(other, "sleeping") == runs[other][1:]
    assert listed(busy, "error") == []
