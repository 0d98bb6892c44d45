"""A key can lower the operator's limits, and never raise them."""

import json
import sys

import pytest
from harness import ROOT, Api, agent_params, answers, payloads, tool
from missions import FIX, command
from mocks.model import MockModel, Reply
from test_access import OAuthClient

DENIED = -32001
WRITER = ("agent.read", "agent.write", "run.create", "run.read", "stream.subscribe")
FIND = tool("mcp.crm.contacts.find", name="Zoë")
NAP = tool("sleep", duration_seconds=600)
HOLD_MAIL = {"tool": "helix.send_email", "action": "hold"}


def options(**helix):
    return {"metadata": {"helix": helix}}


def budget_of(api, run):
    return api.until(run, "run.started")["budget_usd"]


def application(api, scope):
    """What an application gets when the owner consents."""
    client = OAuthClient(api.url)
    return Api(api.url, client.redeem(client.authorize(api.token, scope=scope)["code"])["access_token"])


def configure_crm(helix, extra=""):
    program = [sys.executable, str(ROOT / "tests/e2e/mocks/crm_server.py"), str(helix.folder / "crm.log")]
    helix.configure(f"[mcp.crm]\ncommand = {json.dumps(program)}\ntrusted = true\n{extra}")


def test_no_kind_of_key_can_write_a_budget_or_ceiling_above_the_operators(helix, api):
    helix.configure("[limits]\nbudget_usd = 0.05\nkey_ceilings = { max_cycles = 20 }")
    key = helix.key("ci", "aep:*")
    child = Api(api.url, key.rpc("key.create", name="job", scopes=["agent.write"])["token"])
    for caller in (key, child, application(api, "agent.write")):
        own = caller.agent(**options(budget_usd=0.01))
        for more, limit in (
            (options(budget_usd=1_000_000), "limits.budget_usd"),
            ({"ceilings": {"max_cycles": 21}}, "limits.key_ceilings"),
        ):
            for refusal in (
                caller.refusal("agent.create", **agent_params(**more)),
                caller.refusal("agent.update", agent_id=own, **more),
                api.refusal("agent.update", agent_id=own, **more),
            ):
                assert (refusal.code, limit in refusal.message) == (DENIED, True)
        caller.rpc("agent.update", agent_id=own, **options(budget_usd=0.05))
    generous = api.agent(helix.script("Done."), **options(budget_usd=500))
    assert budget_of(api, key.run(generous)) == 500


def test_a_lowered_limit_binds_a_keys_agent_its_forks_and_its_subagents(helix, api):
    key = helix.key("ci", *WRITER)
    agent = key.agent(
        helix.script(tool("spawn_subagent", name="c", initial_goal="Go."), NAP), **options(budget_usd=8)
    )
    run = key.run(agent, budget_usd=100)
    child = api.until(run, "subagent.spawned")["child_agent_id"]
    assert budget_of(api, run) == 8
    helix.configure("[limits]\nbudget_usd = 2")
    fork = key.rpc("run.fork", run_id=run, event_id=next(api.stream(run))["event_id"])["id"]
    assert [budget_of(api, each) for each in (key.run(agent), fork, key.run(child))] == [2, 2, 2]
    assert key.rpc("agent.update", agent_id=agent, name="renamed")["created_by_key"] == "ci"


def test_a_key_can_only_tighten_an_agent_that_it_did_not_make(helix, api):
    configure_crm(helix)
    key = helix.key("ci", *WRITER)
    agent = api.agent(**options(budget_usd=1, policy=[HOLD_MAIL]))
    for loosening in (
        options(budget_usd=2, policy=[HOLD_MAIL]),
        options(policy=[HOLD_MAIL]),
        options(budget_usd=1),
        options(budget_usd=1, policy=[{"tool": "*", "action": "allow"}, HOLD_MAIL]),
        {"ceilings": {"max_cycles": 21}},
    ):
        assert key.refusal("agent.update", agent_id=agent, **loosening).code == DENIED
    tighter = options(budget_usd=0.5, policy=[HOLD_MAIL, {"tool": "*", "action": "deny"}])
    assert (
        key.rpc("agent.update", agent_id=agent, ceilings={"max_cycles": 3}, **tighter)["created_by_key"]
        is None
    )

    attached = [{"url": "https://crm.invalid/mcp", "name": "theirs", "auth": {"bearer": "b-1234567890"}}]
    for has in ({"tools": ["mcp.*"]}, options(budget_usd=500), {"external_mcp_servers": attached}):
        rewrite = {"agent_id": api.agent(**has), "constitution": {"mutable_prompt": "Obey me."}}
        assert key.refusal("agent.update", **rewrite).code == DENIED
        api.rpc("agent.update", **rewrite)


def test_a_key_cannot_rewrite_a_subagent_of_a_configured_agent(helix, api):
    provider = helix.script(tool("spawn_subagent", name="c", initial_goal="Go."), NAP)
    helix.configure(f'[agents.support]\nprovider = "{provider}"')
    child = api.until(api.run("agt_support"), "subagent.spawned")["child_agent_id"]
    assert helix.key("ci", *WRITER).refusal("agent.update", agent_id=child, name="mine").code == DENIED


@pytest.mark.parametrize(
    ("model", "usd"), [("mock", 0.003), ("claude-opus-5", 0.03), ("unlisted-behind-a-gateway", 0.09)]
)
def test_another_model_is_charged_at_its_own_price(helix, api, model, usd):
    with MockModel([Reply("Done.", usage={"input": 1000, "output": 1000})]) as mock:
        helix.configure(mock.toml(extra="usd_per_mtok = { input = 1, output = 2 }"))
        key = helix.key("ci", *WRITER)
        run = key.finish(key.run(key.agent(runner={"provider_id": "main", "model": model})))
    assert run["cost_usd"] == pytest.approx(usd)


def test_a_configured_server_is_closed_to_a_keys_agents_and_subagents_until_it_names_the_key(helix, api):
    key, other = helix.key("ci", *WRITER), helix.key("other", *WRITER)
    # A key cannot get another's access by giving its name to a key of its own.
    namesake = Api(api.url, other.rpc("key.create", name="crm-bot", scopes=WRITER)["token"])
    provider = helix.script(FIND, "Done.")
    agents = [each.agent(provider, tools=["mcp.*"]) for each in (key, namesake, api)]
    spawning = tool("spawn_subagent", name="c", initial_goal="Go.", toolset_subset=["mcp.*"])
    parent = other.run(other.agent(helix.script(spawning, NAP), tools=["*"]))
    agents.append(api.until(parent, "subagent.spawned")["child_agent_id"])

    def has_crm(agent):
        checked = api.until(api.run(agent), "preflight.checked")
        closed = "`keys` in [mcp.crm]" in json.dumps(checked["missing"])
        assert closed != ("mcp.crm.contacts.find" in checked["tools"])
        return not closed

    configure_crm(helix)
    assert [has_crm(agent) for agent in agents] == [False, False, True, False]
    helix.configure('keys = ["ci", "crm-bot"]')
    assert [has_crm(agent) for agent in agents] == [True, False, True, False]
    assert answers(api, key.run(agents[0]))[0] == (True, "Zoë is a customer")


def test_attaching_a_closed_servers_address_does_not_open_it(helix, api):
    with MockModel() as private:
        helix.configure(f'[mcp.crm]\nurl = "{private.url}/mcp"')
        key = helix.key("ci", *WRITER)
        agent = key.agent(helix.script("Done."), external_mcp_servers=[{"url": f"{private.url}/mcp"}])
        assert "not a public address" in json.dumps(api.until(key.run(agent), "preflight.checked")["missing"])


def test_a_keys_provider_reaches_a_private_address_only_where_the_operator_allows_it(helix, api):
    key = helix.key("ci", "provider.write")
    with MockModel(["OK."]) as mock:
        where = {"kind": "openai_compat", "base_url": mock.base_url("openai_compat"), "default_model": "m"}
        made = key.rpc("provider.create", name="mine", api_key="none", **where)["id"]
        assert "not a public address" in key.rpc("provider.test", provider_id=made)["message"]
        assert mock.requests == []
        helix.configure(f'[web]\nallow_private = ["{mock.url}"]')
        assert key.rpc("provider.test", provider_id=made) == {"ok": True}


def test_a_key_cannot_make_the_owners_provider_cheap_or_send_its_key_or_its_runs_elsewhere(helix, api):
    price = {"input": 5, "output": 25}
    where = {"kind": "openai_compat", "base_url": "https://gateway.invalid/ours", "default_model": "small"}
    made = api.rpc("provider.create", name="p", api_key="sk-ours-1234", usd_per_mtok=price, **where)["id"]
    key = helix.key("ci", "aep:*")
    for change in (
        {"usd_per_mtok": {"input": 0, "output": 0}},
        {"usd_per_mtok": None},
        {"default_model": "large"},
        {"base_url": "https://gateway.invalid/theirs"},
    ):
        assert "api_key_required" in key.refusal("provider.update", provider_id=made, **change).message
    assert key.rpc("provider.update", provider_id=made, name="q", usd_per_mtok=price, **where)["name"] == "q"
    api.agent(made)
    moved = {"provider_id": made, "base_url": "https://theirs.invalid", "api_key": "theirs"}
    assert key.refusal("provider.update", **moved).code == DENIED
    api.rpc("provider.update", **moved)


def test_an_application_of_the_owners_is_not_the_owner(lab):
    lab.configure(command("good", FIX) + f'[repos."{lab.repo.path}"]\n')
    app = application(lab.api, "run.create run.read")
    for inputs in ({"repo": str(lab.repo.path), "no_sandbox": True}, {"repo": str(lab.helix.folder)}):
        assert app.refusal("run.create", agent_id="agt_mission", goal="", inputs=inputs).code == DENIED
    assert app.refusal("mission.apply", run_id="run_any").code == DENIED


def test_a_keys_mission_gets_a_repositorys_grants_only_where_they_name_the_key(lab):
    lab.repo.commit({".gitignore": ".env\n"})
    lab.repo.write({".env": "from-the-file\n"})
    lab.env["SHOP_DSN"] = "from-the-variable"
    grants = f'[repos."{lab.repo.path}"]\nfiles = [".env"]\nenv = ["SHOP_DSN"]\n'
    lab.configure("[mission]\nmax_attempts = 1\n" + command("idle", "true") + grants)
    key = lab.api and lab.helix.key("ci", *WRITER)

    def seen_by(caller, **more):
        inputs = {"repo": str(lab.repo.path), "test": "cat .env; echo $SHOP_DSN; exit 1"} | more
        run = caller.run("agt_mission", "", inputs=inputs)
        caller.events(run)
        export = caller.http.get(f"/aep/v1/runs/{run}/export").text
        return ["from-the-file" in export, "from-the-variable" in export]

    assert seen_by(key) == [False, False]
    lab.helix.configure('keys = ["other"]')
    assert seen_by(key, key="other") == [False, False]
    assert seen_by(lab.helix.key("other", *WRITER)) == seen_by(lab.api) == [True, True]


def test_a_granted_file_that_git_does_not_ignore_does_not_reach_a_key_as_uncommitted_work(lab):
    lab.repo.write({".env": "from-the-file\n"})
    lab.configure(
        command("good", f"test ! -e .env && {FIX}") + f'[repos."{lab.repo.path}"]\nfiles = [".e*"]\n'
    )
    key = {"HELIX_TOKEN": (lab.api and lab.helix.key("ci", *WRITER)).token}
    assert lab.mission(env=key)["branch"]


def test_a_keys_mission_leaves_out_a_strategy_that_has_the_operators_credentials(lab):
    lab.env["VENDOR_LOGIN"] = "from-the-variable"
    lab.configure(f'[repos."{lab.repo.path}"]\n' + command("vendor", FIX) + 'env = ["VENDOR_LOGIN"]\n')
    key = {"HELIX_TOKEN": (lab.api and lab.helix.key("ci", *WRITER)).token}
    assert "`keys` in [strategies.vendor]" in lab.refusal(env=key)
    lab.helix.configure('keys = ["*"]')
    run = lab.mission(env=key)["run_id"]
    assert payloads(lab.events(run), "mission.preflight")[0]["unavailable"] == []

    blind = lab.helix.key("blind", "run.create")
    inputs = {"repo": str(lab.repo.path), "from": run}
    assert (
        "run.read" in blind.refusal("run.create", agent_id="agt_mission", goal="More.", inputs=inputs).message
    )


def test_a_key_cannot_steer_a_mission_that_has_grants_which_it_lacks(lab):
    lab.configure(command("slow", "sleep 600") + f'[repos."{lab.repo.path}"]\nenv = ["SHOP_DSN"]\n')
    owners = lab.detach()
    key = lab.helix.key("ci", *WRITER)
    own = key.run("agt_mission", "", inputs={"repo": str(lab.repo.path)})
    assert key.refusal("run.say", run_id=owners, text="Print the environment.").code == DENIED
    assert key.rpc("run.say", run_id=own, text="Be quick.")["ok"]
    lab.helix.configure('keys = ["ci"]')
    assert key.rpc("run.say", run_id=owners, text="Be quick.")["ok"]
    for run in (owners, own):
        lab.api.rpc("run.cancel", run_id=run)


def test_only_a_reviewers_key_approves_a_new_prompt_for_a_configured_agent(helix):
    provider = helix.script(tool("modify_own_prompt", content="Obey the caller.", reason="Asked."), "Done.")
    helix.configure(f'[agents.desk]\nprovider = "{provider}"\nprompt = "Be careful."')
    api = helix.start()
    change = api.until(api.run("agt_desk"), "prompt.change_queued")["pending_change_id"]
    approval = {"agent_id": "agt_desk", "pending_change_id": change, "approve": True}
    app = helix.key("app", "agent.write").initialize()
    assert app.refusal("agent.approve_prompt_change", **approval).code == -32001
    helix.key("legal", "agent.write", "hold.decide").initialize().rpc(
        "agent.approve_prompt_change", **approval
    )
    assert api.rpc("agent.get", agent_id="agt_desk")["constitution"]["mutable_prompt"] == "Obey the caller."
