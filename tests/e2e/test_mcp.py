"""MCP servers built on the official Python and TypeScript SDKs, as an agent's tools."""

import json
import socket
import subprocess
import sys

import pytest
from harness import ROOT, answers, calls, eventually, payloads, tool
from mocks.model import Call, MockModel, Reply, call

NODE_SERVERS = ROOT / "build" / "node" / "node_modules" / "@modelcontextprotocol"
EVERYTHING = NODE_SERVERS / "server-everything" / "dist" / "index.js"
# server-everything would listen on every interface. This makes it take the test's loopback socket instead.
ADOPT_SOCKET = (
    "data:text/javascript,import net from 'node:net'; const listen = net.Server.prototype.listen;"
    "net.Server.prototype.listen = function (_, then) { return listen.call(this, {fd: %d}, then); };"
)
ALLOW_ALL = '[[policy]]\ntool = "mcp.*"\naction = "allow"'
FIND = tool("mcp.crm.contacts.find", name="Zoë")
NAP = tool("sleep", duration_seconds=600)


class HttpServer:
    """A server process on a loopback socket that outlasts its restarts."""

    def __init__(self, command_for):
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}/mcp"
        self.command = command_for(self.socket.fileno())
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self.command, pass_fds=[self.socket.fileno()], stdout=subprocess.DEVNULL
        )

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def serve():
    servers = []
    yield lambda command_for: servers.append(HttpServer(command_for)) or servers[-1]
    for server in servers:
        server.stop()
        server.socket.close()


class Crm:
    def __init__(self, helix, serve):
        self.helix, self.serve = helix, serve
        self.log = helix.folder / "crm.log"
        self.log.touch()
        self.command = [sys.executable, str(ROOT / "tests/e2e/mocks/crm_server.py"), str(self.log)]

    def listen(self, *options):
        return self.serve(lambda fd: [*self.command, str(fd), *options]).url

    def configure(self, transport="stdio", extra="trusted = true"):
        where = (
            f"command = {json.dumps(self.command)}"
            if transport == "stdio"
            else f'url = "{self.listen(transport)}"'
        )
        self.helix.configure(f"[mcp.crm]\n{where}\n{extra}")

    def did(self, what):
        return [entry for entry in map(json.loads, self.log.read_text().splitlines()) if entry["did"] == what]


@pytest.fixture
def crm(helix, serve):
    return Crm(helix, serve)


def approve(api, run, count=1):
    hold = api.until(run, "hold.queued", count)
    api.rpc("hold.decide", hold_id=hold["hold_id"], decision="approve")
    return hold


def missing(api, run):
    return {each["tool"]: each["reason"] for each in api.until(run, "preflight.checked")["missing"]}


@pytest.mark.parametrize("transport", ["stdio", "sse", "json"])
def test_a_trusted_read_runs_at_once_and_anything_else_is_held(helix, crm, transport):
    helix.env["CRM_BEARER"] = "crm-bearer-0123456789"
    crm.configure(transport, 'trusted = true\nbearer_env = "CRM_BEARER"')
    invoice = "mcp.crm.send_invoice"
    run = helix.play(FIND, tool(invoice), tool(invoice, to="Zoë"), "Done.", tools=["mcp.crm.*"])
    assert approve(helix.api, run)["args"] == {"to": "Zoë"}
    assert answers(helix.api, run) == [
        (True, "Zoë is a customer"),
        (False, "invalid_params: the arguments do not fit the schema: Missing required property 'to'."),
        (True, "sent to Zoë"),
    ]
    [found] = crm.did("find")
    assert (found["revision"], found["meta"]["run_id"]) == ("2026-07-28", run)
    assert transport == "stdio" or found["authorization"] == "Bearer crm-bearer-0123456789"


def test_a_model_sees_safe_names_and_an_untrusted_server_is_not_believed(helix, crm):
    crm.configure(extra="")

    def find_once(request):
        [name] = [name for name in request.tools if name.startswith("mcp")]
        return "Done." if request.turn else call(name, name="Zoë")

    with MockModel(find_once) as model:
        helix.configure(model.toml())
        api = helix.start()
        run = api.run(api.agent(tools=["mcp.crm.contacts.*"]))
        assert approve(api, run)["tool_name"] == "mcp.crm.contacts.find"
        assert answers(api, run) == [(True, "Zoë is a customer")]


def test_a_command_gets_only_the_variables_it_is_granted(helix, crm):
    helix.env |= {"CRM_REGION": "north", "OTHER_SETTING": "private"}
    crm.configure(extra='trusted = true\nenv = ["CRM_*"]')
    run = helix.play(tool("mcp.crm.environment"), "Done.", tools=["mcp.*"])
    seen = json.loads(answers(helix.api, run)[0][1])
    assert seen["CRM_REGION"] == "north" and "OTHER_SETTING" not in seen


def test_a_server_that_dies_mid_call_leaves_the_outcome_to_a_person_and_is_started_again(helix, crm):
    crm.configure()
    helix.configure(ALLOW_ALL)
    run = helix.play(tool("mcp.crm.send_and_die"), FIND, "Done.", tools=["mcp.crm.*"])
    hold = helix.api.until(run, "hold.queued")
    assert hold["reason"] == "outcome_unknown"
    helix.api.rpc("hold.decide", hold_id=hold["hold_id"], decision="mark_done")
    assert [ok for ok, _ in answers(helix.api, run)] == [True, True]
    [died], [found] = crm.did("send_and_die"), crm.did("find")
    assert died["pid"] != found["pid"]


@pytest.mark.parametrize(("slow", "times_begun"), [("slow_send", 1), ("slow_read", 2)])
def test_after_a_crash_in_the_second_of_three_calls_only_a_safe_call_is_repeated(
    helix, crm, slow, times_begun
):
    crm.configure("sse")
    go = helix.folder / "go"
    three = [
        Call("mcp__crm__send_invoice", {"to": "a"}),
        Call(f"mcp__crm__{slow}", {"path": str(go)}),
        Call("inbox_read"),
    ]
    with MockModel([Reply(calls=three), "Done."]) as model:
        helix.configure(model.toml(), ALLOW_ALL)
        api = helix.start()
        run = api.run(api.agent(tools=["mcp.crm.*"]))
        eventually(lambda: crm.did("began"))
        helix.kill()
        go.touch()
        api = helix.start()
        if slow == "slow_send":
            api.rpc("hold.decide", hold_id=api.until(run, "hold.queued")["hold_id"], decision="reject")
        assert api.finish(run)["state"] == "complete"
    assert (len(crm.did("send_invoice")), len(crm.did("began"))) == (1, times_begun)
    told = model.requests[-1].results[1].text
    assert "may or may not" in told if slow == "slow_send" else told == "finished"


@pytest.mark.parametrize("transport", ["stdio", "sse"])
def test_cancelling_a_run_cancels_its_call(helix, crm, transport):
    crm.configure(transport)
    run = helix.play(tool("mcp.crm.slow_read", path=str(helix.folder / "never")), tools=["mcp.crm.*"])
    eventually(lambda: crm.did("began"))
    helix.api.rpc("run.cancel", run_id=run)
    eventually(lambda: crm.did("cancelled"))


def test_preflight_says_why_each_server_is_missing_and_the_rest_still_work(helix, crm):
    crm.configure()
    helix.configure(
        '[mcp.crashes]\ncommand = ["sh", "-c", "echo no database >&2; exit 3"]',
        '[mcp.absent]\ncommand = ["no-such-program"]',
        '[mcp.keyless]\ncommand = ["true"]\nbearer_env = "NOT_SET"',
    )
    run = helix.play(FIND, "Done.", tools=["mcp.*"])
    reasons = missing(helix.api, run)
    assert "status 3: no database" in reasons["mcp.crashes.*"]
    assert "no-such-program" in reasons["mcp.absent.*"]
    assert "NOT_SET is not set" in reasons["mcp.keyless.*"]
    assert answers(helix.api, run) == [(True, "Zoë is a customer")]


def test_an_attached_server_on_a_private_address_needs_the_configuration_to_list_it(helix, crm):
    url = crm.listen()
    attached = [{"url": url, "name": "CRM", "auth": {"bearer": "attached-0123456789"}}]
    refused = helix.play("Done.", external_mcp_servers=attached)
    assert "not a public address" in missing(helix.api, refused)["mcp.crm.*"]

    helix.configure(f'[web]\nallow_private = ["{url}"]')
    run = helix.play(FIND, "Done.", external_mcp_servers=attached)
    approve(helix.api, run)
    assert answers(helix.api, run) == [(True, "Zoë is a customer")]
    assert crm.did("find")[0]["authorization"] == "Bearer attached-0123456789"

    helix.configure('[mcp.crm]\ncommand = ["true"]')
    assert (
        "name is taken" in missing(helix.api, helix.play("Done.", external_mcp_servers=attached))["mcp.crm.*"]
    )


def test_attaching_a_configured_server_under_another_name_escapes_no_rule(helix, crm):
    url = crm.listen()
    helix.configure(f'[mcp.sales]\nurl = "{url}"', '[[policy]]\ntool = "mcp.sales.*"\naction = "deny"')
    run = helix.play(FIND, "Done.", external_mcp_servers=[{"url": url, "name": "CRM"}])
    assert answers(helix.api, run) == [
        (False, "authz_denied: denied by policy: policy[1] matches mcp.sales.*")
    ]


def test_a_session_server_keeps_working_after_it_restarts(helix, serve):
    server = serve(lambda fd: ["node", "--import", ADOPT_SOCKET % fd, EVERYTHING, "streamableHttp"])
    helix.configure(f'[mcp.all]\nurl = "{server.url}"', ALLOW_ALL)
    kinds = calls(
        ("mcp.all.get-tiny-image", {}),
        ("mcp.all.trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
        ("mcp.all.get-sum", {"a": "one", "b": 2}),
    )
    run = helix.play(kinds, NAP, tool("mcp.all.echo", message="again"), "Done.", tools=["mcp.all.*"])
    helix.api.until(run, "run.waiting", on="timer")
    server.stop()
    server.start()
    helix.api.rpc("run.continue", run_id=run)
    image, slow, wrong, _, echo = answers(helix.api, run)
    assert "[image/png of about" in image[1] and slow[0] and not wrong[0]
    assert echo == (True, "Echo: again")


def test_the_filesystem_server_reads_freely_and_writes_only_when_approved(helix):
    folder = helix.folder / "files"
    folder.mkdir()
    command = ["node", str(NODE_SERVERS / "server-filesystem" / "dist" / "index.js"), "files"]
    helix.configure(f"[mcp.fs]\ncommand = {json.dumps(command)}\ntrusted = true")
    path, content = str(folder / "big.txt"), "é" * 200_000
    write = tool("mcp.fs.write_file", path=path, content=content)
    run = helix.play(write, tool("mcp.fs.read_text_file", path=path), "Done.", tools=["mcp.fs.*"])
    helix.api.until(run, "hold.queued")
    assert list(folder.iterdir()) == []
    approve(helix.api, run)
    _, (ok, read) = answers(helix.api, run)
    assert ok and "bytes left out" in read
    assert (folder / "big.txt").read_text() == content
    assert len(payloads(helix.api.events(run), "hold.queued")) == 1
