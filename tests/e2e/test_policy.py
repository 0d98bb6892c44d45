"""The gate fails closed: schemas come before policy, and a rule that cannot be evaluated holds."""

import json

import pytest
from harness import agent_params, answers, eventually, payloads, tool
from missions import FIX, command
from mocks.shop import MockShop
from mocks.web import MockServer

REFUND = {"type": "object", "properties": {"amount": {"type": "number"}, "note": {"type": "string"}}}
LOOKUP = {"type": "object", "properties": {"order": {"type": "string"}}}


def rule(action, *lines, on="mcp.shop.refund"):
    return "\n".join(["[[policy]]", f'tool = "{on}"', f'action = "{action}"', *lines, ""])


ALLOW = rule("allow", on="mcp.shop.*")
BIG = rule("hold", "args.amount = { gt = 100 }", 'reviewer = "finance"')


@pytest.fixture
def shop(helix):
    with MockShop(refund=REFUND, lookup=LOOKUP) as server:
        helix.configure(server.toml())
        yield server


def refunds(helix, *amounts, **options):
    lines = [tool("mcp.shop.refund", amount=each) for each in amounts]
    return helix.play(*lines, "Done.", tools=["mcp.shop.*"], **options)


def test_a_bound_lets_small_refunds_through_and_holds_a_large_one(helix, shop):
    helix.configure(BIG, ALLOW)
    run = refunds(helix, 100, 99.5, 2500)
    hold = helix.api.until(run, "hold.queued")
    assert (hold["reviewer"], hold["args"]) == ("finance", {"amount": 2500})
    assert shop.calls == [{"amount": 100}, {"amount": 99.5}]
    assert helix.api.rpc("policy.list")["rules"][0]["args"] == {"amount": {"gt": 100}}


def test_a_string_for_a_number_reaches_neither_policy_nor_the_server(helix, shop):
    helix.configure(rule("allow", 'args.amount = "[0-9][0-9].*"'))
    run = refunds(helix, "25.0e2")
    [(ok, text)] = answers(helix.api, run)
    assert not ok and "amount must be of type number" in text
    assert payloads(helix.api.events(run), "tool.called")[0]["rule"] == "arguments"
    assert shop.calls == []


@pytest.mark.parametrize(
    ("first", "why"),
    [
        (rule("hold", "args.ammount = { gt = 100 }"), 'no argument "ammount"'),
        (rule("deny", 'args.ammount = "25*"', on="mcp.shop.*"), 'no argument "ammount"'),
        (rule("hold", "args.note = { gt = 100 }"), "not a number"),
        (rule("hold", on="mcp.shop.refnud"), "may mean this one"),
    ],
)
def test_a_rule_that_cannot_be_evaluated_holds_and_doctor_names_it(helix, shop, first, why):
    helix.configure(first, ALLOW)
    run = refunds(helix, 2500)
    reason = helix.api.until(run, "hold.queued")["reason"]
    assert reason.startswith("policy[1] cannot be evaluated") and why in reason
    assert shop.calls == []
    assert list(failed_checks(helix)) == ["policy[1]"]


def failed_checks(helix):
    done = helix.cli("doctor", "--json", "--no-sandbox", cwd=helix.folder)
    checks = json.loads(done.stdout)["checks"]
    return {each["subject"]: each["detail"] for each in checks if each["status"] == "failed"}


def test_doctor_names_a_reviewer_with_no_key_and_an_agents_own_bad_rule(helix, shop):
    helix.configure(BIG, ALLOW)
    api = helix.start()
    assert "helix keys create finance" in failed_checks(helix)["reviewer finance"]
    helix.key("finance")
    assert failed_checks(helix) == {}
    own = {"tool": "mcp.shop.refund", "args": {"sum": {"gt": 1}}, "action": "deny"}
    run = refunds(helix, 5, metadata={"helix": {"policy": [own]}})
    assert "agent.policy[1] cannot be evaluated" in api.until(run, "hold.queued")["reason"]
    assert list(failed_checks(helix)) == [api.rpc("run.get", run_id=run)["agent_id"] + " policy[1]"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (rule("hold", 'args.amount = ">100"'), "{ gt = 100 }"),
        (rule("hold", 'args.amount = "<= $5"'), "compares nothing"),
        (rule("hold", "args.amount = { over = 100 }"), "not gt, ge, lt or le"),
        (rule("hold", 'args.amount = { gt = "100" }'), "must be a number"),
        (rule("hold", "args.amount = { gt = 100, lt = 0 }"), "no number meets"),
        (rule("deny", 'args.titel = "x"', on="helix.publish"), 'no argument "titel"'),
        (rule("deny", 'args."phases.gaol" = "x"', on="helix.plan"), 'no argument "phases.gaol"'),
        (rule("deny", 'args.cmd = "rm *"', on="shell"), 'no argument "cmd"'),
    ],
)
def test_a_rule_that_is_surely_wrong_is_refused_with_the_configuration(helix, text, complaint):
    helix.configure(text)
    detail = failed_checks(helix)["configuration"]
    assert "helix.toml:" in detail and complaint in detail


@pytest.mark.parametrize(
    "first",
    [
        *(
            rule("deny", on=name)
            for name in ("mcp.shpo.refund", "mcp.Shop.*", "mcp.shops.refund", "shop.refund")
        ),
        rule("hold", 'agent = "suport"'),
    ],
)
def test_a_rule_that_misspells_a_server_or_an_agent_is_refused_with_the_configuration(helix, shop, first):
    helix.configure('[agents.support]\nprompt = "Help."', first, ALLOW)
    assert "did you mean" in failed_checks(helix)["configuration"]


def test_an_agents_own_rule_cannot_compare_with_a_glob(api):
    own = {"tool": "mcp.shop.refund", "args": {"amount": ">100"}, "action": "hold"}
    assert (
        "compares nothing"
        in api.refusal("agent.create", **agent_params(metadata={"helix": {"policy": [own]}})).message
    )


def test_an_edit_must_fit_the_schema_and_goes_to_the_reviewer_whom_it_needs(helix, shop):
    helix.configure(BIG)
    run = refunds(helix, 50)
    first = helix.api.until(run, "hold.queued")["hold_id"]
    api = helix.restart()
    bad = api.refusal("hold.decide", hold_id=first, decision="approve", args={"amount": "25.0e2"})
    assert (bad.code, "amount must be of type number" in bad.message) == (-32602, True)
    api.rpc("hold.decide", hold_id=first, decision="approve", args={"amount": 2500})
    second = api.until(run, "hold.queued", count=2)
    assert (second["reviewer"], shop.calls) == ("finance", [])
    helix.key("finance").rpc("hold.decide", hold_id=second["hold_id"], decision="approve")
    assert (api.finish(run)["state"], shop.calls) == ("complete", [{"amount": 2500}])


def test_a_schema_that_cannot_be_applied_is_never_fetched_and_never_passed_in_silence(helix):
    with MockServer() as elsewhere:
        remote = {"properties": {"amount": {"type": "number"}, "to": {"$ref": elsewhere.url + "/to.json"}}}
        with MockShop(refund=remote, lookup=remote) as shop:
            helix.configure(shop.toml(), BIG, ALLOW)
            lines = [tool(f"mcp.shop.{name}", amount=1, to="x") for name in ("lookup", "refund")]
            run = helix.play(*lines, tools=["mcp.shop.*"])
            assert "to.json" in helix.api.until(run, "tool.called", action="allow")["unchecked"]
            assert "to.json" in helix.api.until(run, "hold.queued")["reason"]
            assert (
                "its schema cannot all be applied"
                in helix.cli("doctor", "--no-sandbox", "--json", cwd=helix.folder).stdout
            )
    assert (len(shop.calls), elsewhere.received) == (1, [])


def test_a_tool_of_helixs_own_refuses_an_argument_that_it_would_drop(helix, mail):
    letter = {"to": "pat@example.com", "subject": "Figures", "body": "Attached."}
    child = {"name": "c", "initial_goal": "Go."}
    refused = {
        "attachments": tool("send_email", **letter, attachments=["figures.pdf"]),
        "summary": tool("complete", summary="The answer is 42."),
        "not both": tool("sleep", duration_seconds=1, until="2000-01-01T00:00:00Z"),
        "prefix": tool("learning_memory_delete", namespace="n", prefix="old-"),
        "ceilings.budget_usd": tool("spawn_subagent", **child, ceilings={"budget_usd": 1}),
        "metadata.helix": tool("spawn_subagent", **child, metadata={"helix": {"budget_usd": 1}}),
    }
    last = tool("complete", final_message="Done.", artifact_ids=None, extra=None)
    run = helix.play(*refused.values(), last, tools=["send_email"])
    *failures, end = answers(helix.api, run)
    assert [(ok, word in text) for word, (ok, text) in zip(refused, failures, strict=True)] == [
        (False, True)
    ] * 6
    assert end[0]


def test_a_run_with_a_subjects_data_fetches_only_the_addresses_that_it_was_given(helix):
    with MockServer(lambda _: f"See {site.url}/next") as site:
        helix.configure(f'[web]\nallow_private = ["{site.url}"]')
        lines = [tool("fetch_url", url=f"{site.url}/{path}") for path in ("first", "next", "?card=4242")]
        provider = helix.script(*lines, "Done.")
        api = helix.start()
        agent = api.agent(provider, tools=["fetch_url"])
        run = api.run(agent, f"Read {site.url}/first.", subject_ids=["cust-1"])
        assert "4242" in api.until(run, "hold.queued")["args"]["url"]
        assert [each.path for each in site.received] == ["/first", "/next"]
        assert api.finish(api.run(agent))["state"] == "complete"


def test_a_plan_is_judged_as_it_was_edited(lab):
    lab.configure(
        command("good", FIX)
        + rule("deny", 'args."phases.goal" = "*delete*"', on="helix.plan")
        + rule("hold", 'args."phases.goal" = "*price*"', 'reviewer = "finance"', on="helix.plan")
    )
    run = lab.detach("--plan")
    first = lab.hold(run)["id"]

    def edit(**phase):
        return {"hold_id": first, "decision": "approve", "args": {"phases": [{"goal": "Mend"} | phase]}}

    assert lab.api.refusal("hold.decide", **edit(goal="Delete it all")).code == -32001
    assert "phases.0.must_pas" in lab.api.refusal("hold.decide", **edit(must_pas=["x"])).message
    lab.api.rpc("hold.decide", **edit(goal="Mend the prices"))
    [second] = eventually(lambda: lab.api.rpc("hold.list", reviewer="finance")["holds"])
    lab.helix.key("finance").rpc("hold.decide", hold_id=second["id"], decision="approve")
    assert lab.result(run)["verdict"] == "verified"
