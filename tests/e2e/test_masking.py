"""No credential is stored, exported, logged or listed."""

import base64
import json

import pytest
from harness import agent_params, answers, tool
from mocks.model import MockModel
from mocks.web import Answer, MockServer
from test_access import OAuthClient

PROVIDER_KEY, PASSWORD = "sk-4f1c9a77d2e8b305", "pw-7c1e55d0a9b2"
NAP = tool("sleep", duration_seconds=600)


def everything_kept(helix):
    """A clean stop may compress the journal, so this reads it while the server runs."""
    return helix.stored_bytes().decode("latin-1") + helix.log.read_text()


def credential_of_kind(kind, helix):
    api = helix.api
    if kind == "named key":
        return helix.key("ci").token
    if kind == "oauth":
        client = OAuthClient(api.url)
        return client.redeem(client.authorize(api.token)["code"])["refresh_token"]
    if kind == "registered provider":
        api.rpc("provider.create", name="p", kind="openai", api_key=PROVIDER_KEY)
        helix.restart()  # which has not used the provider yet
        return PROVIDER_KEY
    return PROVIDER_KEY if kind == "environment" else PASSWORD


@pytest.mark.parametrize("kind", ["named key", "oauth", "registered provider", "environment", "url"])
def test_a_credential_is_masked_wherever_a_caller_puts_it(helix, kind):
    if kind == "environment":
        helix.env["VENDOR_API_KEY"] = PROVIDER_KEY
    provider = helix.script(tool("ask_person", question="Go on?"), NAP)
    helix.start()
    secret = credential_of_kind(kind, helix)
    text = f"Use https://bot:{secret}@db.invalid/x" if kind == "url" else f"Use:\n{secret}."
    nested = {"note": [text], text: 1}
    api = helix.api
    agent = api.agent(
        provider, name=text, prompt=text, directives=text, metadata=nested, tools=["ask_person"]
    )
    run = api.run(agent, text, inputs=nested)
    hold = api.until(run, "hold.queued")["hold_id"]
    shown = [
        api.rpc("agent.update", agent_id=agent, constitution={"mutable_prompt": text + " Again."}),
        api.rpc("memory.write", tree_root_id=agent, namespace=text, key=text, value=nested),
        api.rpc("memory.read", tree_root_id=agent, namespace=text, key=text)["records"][0],
        api.rpc("message.send", to_agent_id=agent, body=nested),
        api.rpc("subject.register", metadata=nested),
        api.rpc("hold.decide", hold_id=hold, decision="approve", comment=text),
        api.rpc("run.say", run_id=run, text=text),
        api.rpc("run.cancel", run_id=run),
        api.rpc("agent.get", agent_id=agent, include=["prompt_history"]),
        api.refusal("run.get", run_id=text).message,
        api.http.get(f"/aep/v1/runs/{run}/export").text,
    ]
    for each in map(json.dumps, shown):
        assert ("[MASKED]" in each, secret in each) == (True, False), each
    assert secret not in everything_kept(helix)


def test_a_key_that_a_model_or_the_configuration_quotes_is_masked(helix, api):
    token = helix.key("ci").token
    provider = helix.script(
        tool("learning_memory_write", namespace="n", key="k", value=token), f"It is {token}"
    )
    helix.configure(f'[agents.a]\nprovider = "{provider}"\nprompt = "Your key is {token}"')
    assert "It is [MASKED]" in json.dumps(api.finish(api.run("agt_a"))["result"])
    assert api.rpc("memory.read", tree_root_id="agt_a", namespace="n")["records"][0]["value"] == "[MASKED]"
    assert token not in everything_kept(helix)


def test_the_log_is_masked(helix, api):
    token = helix.key("ci").token
    helix.config.write_text(f'[agents.a]\n"{token}" = 1\n')
    assert "[MASKED]" in api.rpc("node.status")["config_problems"][0]
    helix.cli("stop")
    helix.process.wait()
    assert ("[MASKED]" in helix.log.read_text(), token in helix.log.read_text()) == (True, False)


class Recorder(MockServer):
    """Refuses every request, and quotes its credentials as it does."""

    def __init__(self):
        self.seen = []
        super().__init__()

    def answer(self, received):
        self.seen.append(received.headers.get("authorization"))
        return Answer({"error": {"message": f"refused {self.seen[-1]}"}}, 403)


def test_a_password_in_a_providers_address_is_used_and_never_shown(helix, api):
    with Recorder() as server:
        url = server.url.replace("://", "://bot:s3cr3t@") + "/v1"
        shown = url.replace("s3cr3t", "[MASKED]")
        helix.configure(f'[providers.local]\nkind = "anthropic"\nbase_url = "{url}"')
        made = api.rpc("provider.create", name="p", kind="anthropic", api_key="none", base_url=url)
        # A form sends back what it was shown.
        api.rpc("provider.update", provider_id=made["id"], name="q", base_url=made["base_url"])
        assert (
            "[MASKED]" in api.refusal("provider.update", provider_id=made["id"], base_url=shown + "2").message
        )
        assert [each["base_url"] for each in api.rpc("provider.list")["providers"]] == [shown, shown]
        assert "s3cr3t" not in everything_kept(helix)
        helix.restart().rpc("provider.test", provider_id=made["id"])
        assert server.seen == ["Basic " + base64.b64encode(b"bot:s3cr3t").decode()]


def test_a_key_in_an_attached_servers_address_is_used_and_never_shown(helix, api):
    with Recorder() as server:
        helix.configure(f'[web]\nallow_private = ["{server.url}"]')
        url = f"{server.url}/mcp?profile=a&api_key={PASSWORD}"
        agent = api.agent(helix.script("Done."), external_mcp_servers=[{"url": url}])
        api.finish(api.run(agent))
        [listed] = api.rpc("agent.get", agent_id=agent)["external_mcp_servers"]
        assert listed["url"] == url.replace(PASSWORD, "[MASKED]")
        assert server.received[0].query == {"profile": "a", "api_key": PASSWORD}
    assert PASSWORD not in everything_kept(helix)


def test_a_bearer_is_masked_in_its_own_tree_and_in_no_other(helix, api):
    bearer = "invoice-2027-0042"
    provider = helix.script(tool("learning_memory_write", namespace="n", key="k", value=bearer), "Done.")
    with Recorder() as server:
        helix.configure(f'[web]\nallow_private = ["{server.url}"]')
        attached = [{"url": server.url, "auth": {"bearer": bearer}}]
        own = helix.key("odd", "agent.write").agent(provider, external_mcp_servers=attached, prompt=bearer)
        for _ in range(2):
            events = json.dumps(api.events(api.run(own, f"Pay {bearer}")))
            assert ("Pay [MASKED]" in events, bearer in events) == (True, False)
            other = api.run(api.agent(provider), f"Pay {bearer}")
            assert answers(api, other)[0][0]
            assert api.rpc("run.get", run_id=other)["goal"] == f"Pay {bearer}"
            assert "[MASKED]" not in json.dumps(api.events(other))
            api = helix.restart()
        assert f"Bearer {bearer}" in server.seen


def test_a_keys_odd_provider_key_blanks_nothing_but_its_own_providers_errors(helix, api):
    key = helix.key("odd", "provider.write")
    generated = "sk-proj-4f1c9a77d2e8b305aa"
    with MockModel(api_key="another") as mock:
        helix.configure(f'[web]\nallow_private = ["{mock.url}"]')
        where = {"kind": "openai", "base_url": mock.base_url("openai")}
        for number, text in enumerate(("approval_required", "invoice-2027", generated)):
            made = key.rpc("provider.create", name=f"p{number}", api_key=text, **where)["id"]
            assert "provided: [MASKED]" in key.rpc("provider.test", provider_id=made)["message"]
    made = api.rpc(
        "agent.create", **agent_params(policy="approval_required", prompt=f"invoice-2027 {generated}")
    )
    assert made["constitution"]["mutable_prompt"] == "invoice-2027 [MASKED]"


def test_a_missions_command_is_refused_rather_than_run_without_its_credential(lab):
    inputs = {"repo": str(lab.repo.path), "test": f"DB=postgres://app:{PASSWORD}@db pytest"}
    refusal = lab.api.refusal("run.create", agent_id="agt_mission", goal="", inputs=inputs)
    assert "the test command has [MASKED]" in refusal.message


def test_a_reviewers_edit_with_a_credential_is_refused_and_not_made_with_a_mask(helix, mail):
    letter = {"to": "pat@example.com", "subject": "s", "body": "b"}
    run = helix.play(tool("send_email", **letter), "Done.", tools=["send_email"])
    hold = helix.api.until(run, "hold.queued")["hold_id"]
    edit = letter | {"body": "Use " + helix.key("reader").token}
    refusal = helix.api.refusal("hold.decide", hold_id=hold, decision="approve", args=edit)
    assert "holds a credential" in refusal.message
    assert helix.api.rpc("hold.get", hold_id=hold)["state"] == "pending"
