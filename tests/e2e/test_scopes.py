"""Every method and route, with the scopes that it needs and the kinds of record that its answer shows."""

import json
import re
from dataclasses import dataclass, field

import pytest
from harness import ROOT, VERSION, Api, Helix, RpcError, agent_params, calls, tool

DENIED = -32001
OWNER = "the owner"
SCOPES = {
    *("agent.read", "agent.write", "run.read", "run.create", "run.cancel", "stream.subscribe", "tool.invoke"),
    *("memory.read", "memory.write", "subject.read", "subject.export", "subject.erase", "provider.read"),
    *("provider.write", "hold.decide"),
}
# Each record holds the mark of its kind wherever it has free text.
AGENT, RUN, MEMORY, SUBJECT, PROVIDER = MARKS = [
    f"mark-of-{kind}" for kind in ("agent", "run", "memory", "subject", "provider")
]
# What each scope may show. A run's events hold the prompt that it ran under, and a subject's dossier all that
# is tagged with it.
READABLE = {
    "agent.read": {AGENT},
    "run.read": {RUN},
    "stream.subscribe": {AGENT},
    "memory.read": {MEMORY},
    "provider.read": {PROVIDER},
    "subject.read": {AGENT, RUN, MEMORY, SUBJECT},
    "subject.export": {AGENT, RUN, MEMORY, SUBJECT},
}


class World:
    """Makes, as the owner, a new record for each call that is to act on one."""

    def __init__(self, helix):
        self.helix, self.keys = helix, 0
        self.napping = helix.script(
            calls(
                ("save_artifact", {"name": RUN, "content": RUN}),
                ("modify_own_prompt", {"content": "Be brief.", "reason": "Asked."}),
                ("sleep", {"duration_seconds": 600}),
            ),
            tool("sleep", duration_seconds=600),
        )
        self.asking = helix.script(tool("ask_person", question=RUN), "Done.")
        helix.configure('[[policy]]\ntool = "helix.ask_person"\naction = "hold"\nreviewer = "reviewer"')
        self.api = helix.start()

    def key(self, scopes, name=None):
        self.keys += 1
        made = self.api.rpc("key.create", name=name or f"key{self.keys}", scopes=sorted(scopes))
        return Api(self.api.url, made["token"]).initialize()

    def agent(self, **more):
        tools = ["save_artifact", "ask_person"]
        more = {"provider": self.napping} | more
        return self.api.agent(name=AGENT, prompt=AGENT, tools=tools, policy="approval_required", **more)

    def run(self, agent=None):
        run = self.api.run(agent or self.agent(), RUN)
        self.api.until(run, "run.waiting")
        return run

    def hold(self):
        return self.api.until(self.api.run(self.agent(provider=self.asking), RUN), "hold.queued")["hold_id"]

    def artifact(self):
        return self.api.rpc("artifact.list", run_id=self.run())["items"][0]["id"]

    def prompt_change(self):
        agent = self.agent()
        change = self.api.until(self.run(agent), "prompt.change_queued")["pending_change_id"]
        return {"agent_id": agent, "pending_change_id": change, "approve": True}

    def fork_point(self):
        run = self.run()
        return {"run_id": run, "event_id": self.api.rpc("run.get", run_id=run)["last_event_id"]}

    def memory(self):
        place = {"tree_root_id": self.agent(), "namespace": "n"}
        self.api.rpc("memory.write", **place, key="k", value=MEMORY)
        return place

    def inbox(self):
        agent = self.agent()
        self.api.rpc("message.send", to_agent_id=agent, body=RUN)
        return {"agent_id": agent}

    def subject(self):
        subject = self.api.rpc("subject.register", metadata={"note": SUBJECT})["id"]
        agent = self.agent(subject_ids=[subject])
        self.run(agent)
        self.api.rpc(
            "memory.write", tree_root_id=agent, namespace="n", key="k", value=MEMORY, subject_id=subject
        )
        return {"subject_id": subject}

    def new_provider(self, model="m"):
        self.keys += 1
        where = {"kind": "openai_compat", "base_url": f"{self.api.url}/nothing"}
        return where | {"name": f"p{self.keys}", "api_key": "none", "default_model": model}

    def provider(self):
        return self.api.rpc("provider.create", **self.new_provider(PROVIDER))["id"]


@dataclass
class Row:
    needs: str
    params: object = lambda world: {}
    shows: set = field(default_factory=set)
    fails: int | None = None  # once it is let in


def of_agent(world):
    return {"agent_id": world.agent()}


def of_run(world):
    return {"run_id": world.run()}


def of_provider(world):
    return {"provider_id": world.provider()}


def after(make):
    return lambda world: make(world) and {}


HELLO = {"client_info": {"name": "t", "version": "1"}, "requested_versions": [VERSION]}
EVERYTHING_TAGGED = {AGENT, RUN, MEMORY, SUBJECT}
METHODS = {
    "initialize": Row("", lambda w: HELLO | {"requested_capabilities": {}}),
    "key.create": Row("", lambda w: {"name": "child", "scopes": []}),
    "key.list": Row(""),
    "key.revoke": Row("", lambda w: w.key([], "other") and {"name": "other"}, fails=DENIED),
    "key.whoami": Row(""),
    "console.sign_out": Row(""),
    "node.status": Row(OWNER),
    "node.stop": Row(OWNER),
    "node.backup": Row(OWNER),
    "node.resume": Row(OWNER),
    "node.gc": Row(OWNER),
    "cluster.forget": Row(OWNER),
    "policy.list": Row(OWNER),
    "mission.apply": Row(OWNER),
    "cluster.status": Row("run.read"),
    "agent.create": Row("agent.write", lambda w: agent_params()),
    "agent.get": Row("agent.read", of_agent, {AGENT}),
    "agent.list": Row("agent.read", lambda w: {"root_agent_id": w.agent()}, {AGENT}),
    "agent.update": Row("agent.write", of_agent),
    "agent.approve_prompt_change": Row("agent.write", World.prompt_change),
    "agent.cancel": Row("agent.write", of_agent),
    "agent.archive": Row("agent.write", of_agent),
    "run.create": Row("run.create", lambda w: {"agent_id": w.agent(subject_ids=[SUBJECT]), "goal": "Go."}),
    "run.get": Row("run.read", of_run, {RUN}),
    "run.list": Row("run.read", lambda w: w.run() and {"limit": 1}, {RUN}),
    "run.cancel": Row("run.cancel", of_run),
    "run.continue": Row("run.create", of_run),
    "run.pause": Row("run.create", of_run),
    "run.say": Row("run.create", lambda w: of_run(w) | {"text": "Go on."}),
    "run.fork": Row("run.create run.read", World.fork_point, {RUN}),
    "mission.diff": Row("run.read", of_run, fails=-32602),
    "id.resolve": Row("run.read", lambda w: {"kind": "run", "id": w.run()[-8:]}, {RUN}),
    "hold.list": Row("run.read", after(World.hold), {RUN}),
    "hold.get": Row("run.read", lambda w: {"hold_id": w.hold()}, {RUN}),
    "hold.decide": Row("hold.decide", lambda w: {"hold_id": w.hold(), "decision": "reject"}),
    "artifact.get": Row("run.read", lambda w: {"artifact_id": w.artifact()}, {RUN}),
    "artifact.list": Row("run.read", of_run, {RUN}),
    "artifact.delete": Row("run.create", lambda w: {"artifact_id": w.artifact()}),
    "memory.write": Row("memory.write", lambda w: w.memory() | {"key": "k", "value": 1}),
    "memory.read": Row("memory.read", World.memory, {MEMORY}),
    "memory.search": Row("memory.read", lambda w: w.memory() | {"query": "memory"}, {MEMORY}),
    "memory.list": Row("memory.read", lambda w: {"agent_id": w.memory()["tree_root_id"]}, {MEMORY}),
    "memory.delete": Row("memory.write", World.memory),
    "message.send": Row("run.create", lambda w: {"to_agent_id": w.agent(subject_ids=[SUBJECT]), "body": 1}),
    "message.inbox": Row("run.read", World.inbox, {RUN}),
    "message.list": Row("run.read", World.inbox, {RUN}),
    "subject.read": Row("subject.read", World.subject, EVERYTHING_TAGGED),
    "subject.export": Row("subject.export", World.subject, EVERYTHING_TAGGED),
    "subject.erase": Row("subject.erase", World.subject),
    "subject.register": Row("agent.write"),
    "subject.list": Row("subject.read", after(World.subject), {SUBJECT}),
    "provider.list": Row("provider.read", after(World.provider), {PROVIDER}),
    "provider.get": Row("provider.read", of_provider, {PROVIDER}),
    "provider.create": Row("provider.write", World.new_provider),
    "provider.update": Row("provider.write", of_provider),
    "provider.test": Row("provider.write run.create", of_provider),
    "provider.delete": Row("provider.write", of_provider),
    "tool.list": Row("agent.read"),
    "mcp.list": Row("provider.read"),
    "analytics.get": Row("run.read", lambda w: {"since": w.api.rpc("run.get", run_id=w.run())["started_at"]}),
}
# These take no key, or are reached only through their routes.
NOT_OVER_RPC = {
    *("oauth.register", "oauth.describe", "oauth.authorize", "oauth.token", "oauth.revoke"),
    *("console.sign_in", "node.metrics"),
}


def ended_run(world):
    run = world.run()
    world.api.rpc("run.cancel", run_id=run)
    return run


# `params` gives what stands for the `*`.
ROUTES = {
    "GET /aep/v1/runs/*/events": Row("run.read stream.subscribe", ended_run, {RUN, AGENT}),
    "GET /aep/v1/runs/*/export": Row("run.read stream.subscribe", ended_run, {RUN, AGENT}),
    "GET /aep/v1/artifacts/*/bytes": Row("run.read", World.artifact, {RUN}),
    "GET /metrics": Row("run.read", World.run),
    "GET /api/me/llm-providers": Row("provider.read", World.provider, {PROVIDER}),
    "POST /api/me/llm-providers": Row("provider.write", fails=400),
    "GET /api/me/llm-providers/*": Row("provider.read", World.provider, {PROVIDER}),
    "PATCH /api/me/llm-providers/*": Row("provider.write", World.provider),
    "DELETE /api/me/llm-providers/*": Row("provider.write", World.provider),
    "POST /api/me/llm-providers/*/test": Row("provider.write run.create", World.provider),
    "GET /api/me/subjects": Row("subject.read", World.subject, {SUBJECT}),
    "POST /api/me/subjects": Row("agent.write"),
}
OPEN_ROUTES = {
    *("GET /healthz", "GET /.well-known/oauth-authorization-server", "GET /api/auth/oauth2/authorize"),
    *(f"POST /api/auth/oauth2/{step}" for step in ("authorize", "register", "token", "revoke")),
    "POST /api/auth/console",
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    helix = Helix(tmp_path_factory.mktemp("scopes"))
    yield World(helix)
    helix.close()


def marks_in(text):
    return {mark for mark in MARKS if mark in text}


def test_every_method_and_route_has_a_row():
    sources = "".join(path.read_text() for path in (ROOT / "node").glob("a*/*.cpp"))
    methods = re.findall(r'^\s*\{\{(?:\.name = )?"([^"]+)"', sources, re.M)
    assert set(methods) == set(METHODS) | NOT_OVER_RPC
    routes = re.findall(r'"([A-Z]+)", "(/[^"]*)"', (ROOT / "protocol/server/router.cpp").read_text())
    assert {" ".join(route) for route in routes} == set(ROUTES) | OPEN_ROUTES


def test_no_row_shows_more_than_its_scopes_name():
    for name, row in (METHODS | ROUTES).items():
        assert row.shows <= set().union(*(READABLE.get(scope, ()) for scope in row.needs.split())), name


@pytest.mark.parametrize("method", METHODS)
def test_a_method_needs_its_scopes_and_shows_only_what_they_name(world, method):
    row = METHODS[method]
    params = row.params(world)
    if row.needs == OWNER:
        assert world.key(["aep:*"]).refusal(method, **params).code == DENIED
        return
    needs = set(row.needs.split())
    for lacking in needs:
        refusal = world.key(SCOPES - {lacking}).refusal(method, **params)
        assert (refusal.code, lacking in refusal.message) == (DENIED, True)
    key = world.key(needs, "reviewer" if method == "hold.decide" else None)
    try:
        answer, code = key.rpc(method, **params), None
    except RpcError as error:
        answer, code = error.message, error.code
    assert (code, marks_in(json.dumps(answer))) == (row.fails, row.shows), answer


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_needs_its_scopes_and_shows_only_what_they_name(world, route):
    row = ROUTES[route]
    verb, path = route.replace("*", str(row.params(world))).split(" ", 1)
    needs = set(row.needs.split())
    assert Api(world.api.url, "none").http.request(verb, path).status_code == 401
    for lacking in needs:
        assert world.key(SCOPES - {lacking}).http.request(verb, path).status_code == 403
    answer = world.key(needs).http.request(verb, path)
    assert (None if answer.is_success else answer.status_code, marks_in(answer.text)) == (
        row.fails,
        row.shows,
    )


def test_some_methods_are_not_served_over_rpc(world):
    assert {world.api.refusal(method).code for method in NOT_OVER_RPC} == {-32601}


def test_a_write_gives_a_receipt_to_a_key_that_may_not_read_and_the_record_to_one_that_may(world):
    run = world.run()
    assert world.key(["run.create"]).rpc("run.pause", run_id=run) == {
        "id": run,
        "ok": True,
        "state": "sleeping",
    }
    assert world.key(["run.cancel", "run.read"]).rpc("run.cancel", run_id=run)["goal"] == RUN
