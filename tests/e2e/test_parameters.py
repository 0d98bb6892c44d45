"""A parameter is honoured or refused, wherever dropping it would mislead the caller."""

import pytest
from harness import Helix, agent_params, payloads, tool

NEW_AGENT = agent_params()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    helix = Helix(tmp_path_factory.mktemp("parameters"))
    helix.start()
    yield helix
    helix.close()


@pytest.mark.parametrize(
    ("method", "params", "named"),
    [
        ("agent.create", NEW_AGENT | {"parent_agent_id": "agt_a"}, "parent_agent_id"),
        ("agent.create", NEW_AGENT | {"budget_usd": 1}, "budget_usd"),
        ("agent.create", NEW_AGENT | {"model": "m"}, "model"),
        ("agent.create", NEW_AGENT | {"subject_id": "s"}, "did you mean subject_ids"),
        ("agent.create", NEW_AGENT | {"ceilings": {"max_cycle": 1}}, "did you mean max_cycles"),
        ("agent.create", NEW_AGENT | {"budgets": {"usd": 1}}, "usd"),
        ("agent.create", NEW_AGENT | {"runner": {"provider": "p"}}, "did you mean provider_id"),
        ("agent.create", NEW_AGENT | {"constitution": {"prompt": "p"}}, "prompt"),
        ("agent.create", NEW_AGENT | {"metadata": {"helix": {"budget": 1}}}, "did you mean budget_usd"),
        (
            "agent.create",
            NEW_AGENT
            | {"metadata": {"helix": {"policy": [{"tool": "*", "action": "hold", "reviewers": []}]}}},
            "metadata.helix.policy[]",
        ),
        (
            "agent.create",
            NEW_AGENT | {"external_mcp_servers": [{"url": "https://a.invalid", "auth": {"token": "t"}}]},
            "token",
        ),
        ("agent.get", {"agent_id": "agt_mission", "include": ["runs"]}, "prompt_history"),
        ("agent.list", {"state": "archived"}, "state"),
        ("run.create", {"agent_id": "a", "goal": "g", "subject_id": "s"}, "did you mean subject_ids"),
        ("run.create", {"agent_id": "a", "goal": "g", "metadata": {}}, "metadata"),
        ("run.create", {"agent_id": "a", "goal": "g", "ceilings": {}}, "ceilings"),
        ("run.list", {"subject_id": "s"}, "subject_id"),
        ("run.list", {"status": "running"}, "status"),
        ("run.continue", {"run_id": "r", "text": "Go."}, "text"),
        ("run.fork", {"run_id": "r", "event_id": "e", "budget_usd": 1}, "budget_usd"),
        ("artifact.list", {"name": "a.txt"}, "name"),
        ("hold.list", {"agent_id": "a"}, "agent_id"),
        ("hold.decide", {"hold_id": "h", "decision": "approve", "arguments": {}}, "arguments"),
        ("key.create", {"name": "k", "expires_in": 60}, "expires_in"),
        ("key.create", {"name": "k", "scope": ["run.read"]}, "did you mean scopes"),
        ("node.gc", {"older_than": "1d", "dryRun": True}, "did you mean dry_run"),
        ("subject.erase", {"subject_id": "s", "dry_run": True}, "dry_run"),
        ("subject.erase", {"subject_id": "s", "mod": "hard_delete"}, "did you mean mode"),
        ("subject.export", {"subject_id": "s", "run_id": "run_a"}, "run_id"),
        ("provider.create", {"name": "p", "kind": "openai", "api_key": "k", "model": "m"}, "model"),
    ],
)
def test_a_parameter_that_would_be_dropped_is_refused_by_name(server, method, params, named):
    refusal = server.api.refusal(method, **params)
    assert (refusal.code, named in refusal.message) == (-32602, True), refusal.message


def test_an_update_may_repeat_a_fixed_field_but_not_change_it(server):
    api = server.api
    agent = api.rpc("agent.get", agent_id=api.agent(tools=["fetch_url"], subject_ids=["s1"]))
    assert api.rpc("agent.update", agent_id=agent["id"], **agent | {"name": "new"})["name"] == "new"
    for name, value in {"toolset": [], "subject_ids": ["s2"], "lifecycle_state": "archived"}.items():
        assert (
            f"{name} cannot be changed"
            in api.refusal("agent.update", agent_id=agent["id"], **{name: value}).message
        )
    provider = api.rpc("provider.create", name="p", kind="openai", api_key="none")
    assert api.rpc("provider.update", provider_id=provider["id"], **provider)["kind"] == "openai"
    assert "kind cannot" in api.refusal("provider.update", provider_id=provider["id"], kind="gemini").message


def test_aep_methods_let_pass_a_clients_own_parameters_and_nulls(server):
    assert "items" in server.api.rpc("run.list", x_trace_id="abc", subject_id=None)


def test_the_comment_on_an_approved_prompt_is_kept(server):
    api = server.api
    edit = tool("modify_own_prompt", content="Be brief.", reason="Asked.")
    agent = api.agent(server.script(edit, "Done."), policy="approval_required")
    run = api.run(agent)
    change = payloads(api.events(run), "prompt.change_queued")[0]["pending_change_id"]
    api.rpc(
        "agent.approve_prompt_change", agent_id=agent, pending_change_id=change, approve=True, comment="Fine."
    )
    assert payloads(api.events(run), "prompt.change_commented")[0]["comment"] == "Fine."
