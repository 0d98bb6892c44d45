"""Keys, scopes, OAuth, TLS and limits."""

import base64
import hashlib
import re
import socket
import ssl
import subprocess
import time
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from harness import Api, RpcError, agent_params, tool
from mocks.model import MockModel


def is_denied(api, method):
    try:
        api.rpc(method)
    except RpcError as error:
        return error.code == -32001
    return False


def test_a_key_cannot_mint_more_than_it_has_and_its_keys_die_with_it(helix, api):
    made = helix.json("keys", "create", "ci", "--scope", "run.read", "--scope", "hold.decide")
    key = Api(api.url, made["token"])
    for scopes in (["run.create"], ["aep:*"], ["hold.decide"]):
        assert key.refusal("key.create", name="more", scopes=scopes).code == -32001
    assert key.refusal("key.create", name="owner").code == -32011
    assert key.rpc("key.create", name="none", scopes=[])["scopes"] == []
    key.rpc("key.revoke", name="none")
    assert api.refusal("key.create", name="typo", scopes=["run.reed"]).code == -32602
    child = Api(api.url, key.rpc("key.create", name="job", scopes=["run.read"])["token"])
    assert child.refusal("key.revoke", name="ci").code == -32001
    assert [each["name"] for each in helix.json("keys", "list")] == ["job", "ci"]
    assert made["token"].encode() not in helix.stored_bytes()
    helix.json("keys", "revoke", "ci")
    assert key.refusal("run.list").code == child.refusal("run.list").code == -32000
    assert helix.key("job").rpc("run.list")["items"] == []


def test_a_key_cannot_take_a_reviewers_name_or_nest_keys_without_end(helix, api):
    helix.configure('[[policy]]\ntool = "helix.send_email"\naction = "hold"\nreviewer = "finance"')
    key = helix.key("ci")
    assert key.refusal("key.create", name="finance").code == -32001
    for depth in range(15):
        key = Api(api.url, key.rpc("key.create", name=f"k{depth}")["token"])
    assert "16 deep" in key.refusal("key.create", name="deeper").message
    assert helix.key("finance").rpc("key.whoami")["name"] == "finance"


def test_a_revoked_key_is_told_nothing_more_on_a_stream_that_it_has_open(helix, api):
    run = helix.play(tool("sleep", duration_seconds=600), "Done.")
    events = helix.key("reader").stream(run)
    while next(events)["type"] != "run.waiting":
        pass
    api.rpc("key.revoke", name="reader")
    time.sleep(1.1)  # the token is looked at once a second
    api.rpc("run.say", run_id=run, text="For the owner only.")
    assert list(events) == []


def test_a_session_outlives_a_restart_and_belongs_to_one_key(helix, api):
    session = api.http.headers["X-AEP-Session-Id"]
    helix.restart()
    for caller, code in ((helix.api, -32006), (helix.key("other", "aep:*"), -32010)):
        caller.http.headers["X-AEP-Session-Id"] = session
        assert caller.refusal("subject.read", subject_id="none").code == code


def test_stored_credentials_are_encrypted_and_still_work_after_a_restart(helix, api):
    secret, bearer = "sk-4f1c9a77d2e8b305", "mcp-93be01c7aa52d4f6"
    with MockModel(["OK.", "Done."], api_key=secret) as model:
        provider = {"name": "p", "kind": "openai_compat", "api_key": secret, "default_model": "m"}
        made = api.http.post(
            "/api/me/llm-providers", json=provider | {"base_url": model.base_url("openai_compat")}
        ).json()
        api.rpc(
            "agent.create",
            **agent_params(),
            external_mcp_servers=[{"url": "https://a.invalid", "auth": {"bearer": bearer}}],
        )
        assert not re.search(f"{secret}|{bearer}".encode(), helix.stored_bytes())
        api = helix.restart()
        own = f"/api/me/llm-providers/{made['id']}"
        assert api.http.post(own + "/test").json() == {"ok": True}
        assert api.finish(api.run(api.agent(made["id"])))["state"] == "complete"
        assert api.http.patch(own, json={"base_url": "https://elsewhere.invalid/v1"}).status_code == 400
        assert api.http.patch(own, json={"api_key": "sk-wrong-0000000"}).json()["last_test_status"] is None
        failed = api.http.post(own + "/test").json()
        assert (failed["kind"], "sk-wrong" in failed["message"]) == ("auth_failed", False)


class OAuthClient:
    CALLBACK = "http://localhost:7777/callback"
    VERIFIER = "v" * 50

    def __init__(self, url):
        self.http = httpx.Client(trust_env=False)
        self.server = self.http.get(url + "/.well-known/oauth-authorization-server").json()
        registration = {"client_name": "<b>Notes</b>", "redirect_uris": [self.CALLBACK]}
        self.id = self.http.post(self.server["registration_endpoint"], json=registration).json()["client_id"]

    def request(self, **changes):
        challenge = (
            base64.urlsafe_b64encode(hashlib.sha256(self.VERIFIER.encode()).digest()).rstrip(b"=").decode()
        )
        fixed = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": self.CALLBACK,
            "state": "a b&c",
        }
        asked = {
            "scope": "offline_access run.read agent.write",
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        }
        return fixed | asked | changes

    def authorize(self, token, decision="allow", **changes):
        form = self.request(**changes) | {"token": token, "decision": decision}
        location = self.http.post(self.server["authorization_endpoint"], data=form).headers["location"]
        assert location.startswith(self.CALLBACK + "?")
        return dict(parse_qsl(urlsplit(location).query))

    def token(self, **form):
        return self.http.post(self.server["token_endpoint"], data={"client_id": self.id} | form).json()

    def redeem(self, code, verifier=VERIFIER):
        return self.token(
            grant_type="authorization_code", code=code, redirect_uri=self.CALLBACK, code_verifier=verifier
        )

    def refresh(self, tokens):
        return self.token(grant_type="refresh_token", refresh_token=tokens["refresh_token"])


def test_oauth_grants_no_more_than_the_consenting_key_has_and_rotates(helix, api):
    client = OAuthClient(api.url)
    page = client.http.get(client.server["authorization_endpoint"], params=client.request())
    assert (page.status_code, "&lt;b&gt;Notes" in page.text, "<b>" in page.text) == (200, True, False)
    answer = client.authorize(helix.key("reader", "run.read").token)
    assert answer["state"] == "a b&c"
    first = client.redeem(answer["code"])
    assert (first["token_type"], first["scope"]) == ("Bearer", "offline_access run.read")
    assert is_denied(Api(api.url, first["access_token"]), "agent.create")
    assert Api(api.url, first["refresh_token"]).refusal("run.list").code == -32000

    second = client.refresh(first)
    caller = Api(api.url, second["access_token"])
    assert caller.rpc("run.list")["items"] == []
    assert client.refresh(first)["error"] == "invalid_grant"
    assert caller.refusal("run.list").code == -32000
    assert client.refresh(second)["error"] == "invalid_grant"


def test_oauth_refuses_what_pkce_and_registration_forbid(api):
    client = OAuthClient(api.url)
    assert client.authorize("", "deny")["error"] == "access_denied"
    assert client.authorize(api.token, code_challenge_method="plain")["error"] == "invalid_request"
    assert client.authorize(api.token, scope="everything")["error"] == "invalid_scope"
    endpoint = client.server["authorization_endpoint"]
    for change in ({"redirect_uri": "https://elsewhere.invalid/"}, {"client_id": "made-up"}):
        assert client.http.get(endpoint, params=client.request(**change)).status_code == 400
    assert client.http.post(endpoint, data=client.request(token="wrong", decision="allow")).status_code == 401
    for uri in ("javascript:alert(1)", "http://elsewhere.invalid/", "http://localhost.elsewhere.invalid/"):
        assert (
            client.http.post(
                client.server["registration_endpoint"], json={"redirect_uris": [uri]}
            ).status_code
            == 400
        )

    assert client.redeem(client.authorize(api.token)["code"], "w" * 50)["error"] == "invalid_grant"
    code = client.authorize(api.token)["code"]
    tokens = client.redeem(code)
    assert is_denied(Api(api.url, tokens["access_token"]), "node.stop")
    assert client.redeem(code)["error"] == "invalid_grant"
    assert Api(api.url, tokens["access_token"]).refusal("run.list").code == -32000

    tokens = client.redeem(client.authorize(api.token)["code"])
    client.http.post(client.server["revocation_endpoint"], data={"token": tokens["refresh_token"]})
    assert Api(api.url, tokens["access_token"]).refusal("run.list").code == -32000


def test_the_listener_serves_tls_and_the_command_line_trusts_it(helix):
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=helix -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-keyout", "key.pem", "-out", "cert.pem"],
        cwd=helix.folder,
        check=True,
        capture_output=True,
    )
    helix.configure('[server]\ntls_certificate = "cert.pem"\ntls_key = "key.pem"')
    provider = helix.script("Done.")
    api = helix.start(verify=ssl.create_default_context(cafile=helix.folder / "cert.pem"))
    assert api.url.startswith("https://")
    run = api.finish(api.run(api.agent(provider)))
    assert [each["id"] for each in helix.json("runs")] == [run["id"]]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_beyond_the_limit_gets_an_error_that_gives_the_limit(api, chunked):
    body = b" " * (20 << 20)
    response = api.http.post("/aep/v1/rpc", content=iter([body]) if chunked else body)
    assert (response.status_code, "16777216" in response.json()["error"]["message"]) == (413, True)
    assert api.rpc("run.list")["items"] == []


def test_a_huge_body_is_refused_before_it_is_sent(api):
    with socket.create_connection(("127.0.0.1", urlsplit(api.url).port)) as connection:
        connection.sendall(b"POST /aep/v1/rpc HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_deep_nesting_long_batches_and_bad_escapes_get_errors(api):
    assert (
        "128" in api.http.post("/aep/v1/rpc", content=b"[" * 10**6 + b"]" * 10**6).json()["error"]["message"]
    )
    assert "1000" in api.http.post("/aep/v1/rpc", json=[1] * 1001).json()["error"]["message"]
    assert api.http.get("/aep/v1/runs/x/events?since=%zz").status_code in (400, 404)
    too_long = api.refusal("run.create", agent_id=api.agent(), goal="g" * (2 << 20))
    assert (too_long.code, "1048576" in too_long.message) == (-32602, True)


def test_a_key_over_its_rate_is_told_to_wait_and_others_are_not(helix, api):
    key = helix.key("busy")
    helix.configure("[limits]\nrequests_per_second = 10")
    response = key.http.post("/aep/v1/rpc", json=[{"jsonrpc": "2.0", "id": 1, "method": "run.list"}] * 50)
    assert (response.status_code, response.headers["retry-after"]) == (429, "1")
    assert response.json()[0]["error"]["code"] == -32003
    assert api.rpc("run.list")["items"] == []


def test_keys_that_a_key_makes_share_its_rate(helix, api):
    key = helix.key("busy")
    children = [Api(api.url, key.rpc("key.create", name=f"k{n}")["token"]) for n in range(10)]
    helix.configure("[limits]\nrequests_per_second = 10")
    batch = [{"jsonrpc": "2.0", "id": 1, "method": "key.whoami"}] * 20
    statuses = [child.http.post("/aep/v1/rpc", json=batch).status_code for child in children]
    assert (statuses[0], 429 in statuses) == (200, True)
