"""JSON-RPC, versions, sessions and capabilities."""

import pytest
from harness import VERSION, agent_params
from refusals import code_of

RPC = "/aep/v1/rpc"


def request(method, call_id=1, **params):
    return {"jsonrpc": "2.0", "id": call_id, "method": method, "params": params}


def test_initialize_grants_what_is_asked_for_and_supported(connect):
    asked = {"self.learning_memory": True, "messaging.peer": False, "made.up": True}
    answer = connect().initialize([VERSION, "aep-2099-01-01"], asked)
    assert answer["protocol_version"] == VERSION
    assert answer["capabilities"] == asked | {"made.up": False, "streaming.sse": True}
    assert set(answer["server_info"]) >= {"name", "version"}


def test_a_bad_token_version_or_session_has_its_own_code(connect, wire):
    assert code_of(connect("hlx_wrong").agent.list) == -32000
    assert code_of(connect().initialize, ["aep-1999-01-01"], {}) == -32009
    wire.http.headers["X-AEP-Session-Id"] = "ses_unknown"
    assert wire.refusal("agent.list").code == -32010
    assert "items" in wire.initialize().rpc("agent.list")
    wire.http.headers["Agent-Protocol-Version"] = "aep-1999-01-01"
    assert wire.refusal("agent.list").code == -32009


@pytest.mark.parametrize(
    "method", ["memory.read", "message.list", "subject.read", "agent.approve_prompt_change"]
)
def test_a_gated_method_needs_its_capability(wire, method):
    assert wire.refusal(method).code == -32002
    assert wire.initialize([]).refusal(method).code == -32002


def test_an_unknown_method_a_bad_parameter_and_a_missing_object_are_told_apart(wire):
    assert wire.refusal("agent.levitate").code == -32601
    bad = wire.refusal("agent.create", **agent_params(ceilings={"max_cycles": "many"}))
    assert (bad.code, "max_cycles" in bad.message) == (-32602, True)
    assert wire.refusal("agent.create", **agent_params(ceilings={"max_cycles": 0})).code == -32602
    assert wire.refusal("agent.list", cursor="junk").code == -32602
    assert wire.refusal("agent.get").code == -32602
    for method, name in (("agent.get", "agent_id"), ("run.get", "run_id"), ("artifact.get", "artifact_id")):
        assert wire.refusal(method, **{name: "missing"}).code == -32008
    assert wire.rpc("agent.list", cursor=None, limit=None, unheard_of=1)["items"] is not None


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32700),
        (b'{"jsonrpc": "2.0", "id": 1, "method": ', -32700),
        (b'"\xff"', -32700),
        (b"[]", -32600),
        (b"7", -32600),
        (b'{"id": null, "method": "agent.list"}', -32600),
        (b'{"jsonrpc": "2.0", "method": 1}', -32600),
        (b'{"jsonrpc": "2.0", "id": {}, "method": "agent.list"}', -32600),
    ],
)
def test_a_malformed_body_gets_a_json_rpc_error(wire, body, code):
    response = wire.http.post(RPC, content=body)
    assert (response.status_code, response.json()["error"]["code"], response.json()["id"]) == (
        400,
        code,
        None,
    )


@pytest.mark.parametrize("call_id", [0, "é", None, 2**53 + 1, 1.5])
def test_an_id_is_echoed(wire, call_id):
    assert wire.http.post(RPC, json=request("agent.list", call_id)).json()["id"] == call_id


def test_a_batch_answers_each_call_and_no_notification(wire):
    agent = wire.agent()
    notification = request("agent.update", agent_id=agent, name="renamed")
    del notification["id"]
    batch = [request("agent.get", "a", agent_id=agent), notification, 1, request("nothing", "b")]
    answers = {each["id"]: each for each in wire.http.post(RPC, json=batch).json()}
    assert set(answers) == {"a", None, "b"}
    assert answers["a"]["result"]["id"] == agent
    assert (answers[None]["error"]["code"], answers["b"]["error"]["code"]) == (-32600, -32601)
    assert wire.rpc("agent.get", agent_id=agent)["name"] == "renamed"
    for body in (notification, [notification, {"jsonrpc": "2.0", "method": "nothing"}]):
        response = wire.http.post(RPC, json=body)
        assert (response.status_code, response.content) == (204, b"")


@pytest.mark.parametrize("path", ["/aep/v1/runs/missing/events", "/aep/v1/artifacts/missing/bytes"])
def test_streams_are_refused_with_http_statuses(wire, path):
    assert wire.http.get(path).status_code == 404
    assert wire.http.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
