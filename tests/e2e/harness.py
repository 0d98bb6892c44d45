"""Drives the built binary as its users do: over HTTP, and through its command line."""

import base64
import contextlib
import hmac
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import httpx

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("HELIX_BINARY", ROOT / "build" / "helix"))
VERSION = "aep-2026-04-24"
CAPABILITIES = [
    *("self.learning_memory", "messaging.peer", "compliance.gdpr", "self.modify_prompt", "streaming.sse"),
    *("runner.byo_llm", "tools.mcp_external", "self.spawn_subagent", "auth.oauth2"),
]
CEILINGS = {"max_cycles": 20, "max_subagents": 4, "max_tool_calls_per_cycle": 50, "max_wall_seconds": 900}
BUDGETS = {"tokens_per_cycle": 10**7, "tool_calls_per_cycle": 1000, "seconds_per_cycle": 600}


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code, self.message = error["code"], error["message"]


def eventually(probe, timeout=60):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def calls(*named, text=""):
    """A line of a script that makes several calls, each a (name, arguments) pair."""
    return {"text": text, "tool_calls": [{"name": name, "arguments": args} for name, args in named]}


def tool(name, /, **arguments):
    """A line of a script that makes one call."""
    return calls((name, arguments))


def payloads(events, kind):
    return [event["payload"] for event in events if event["type"] == kind]


def answers(api, run_id):
    """What each call gave the model, as (ok, text), once the run has ended."""
    returned = payloads(api.events(run_id), "tool.returned")
    return [(each["ok"], each["result"] or each["result_summary"]["preview"]) for each in returned]


def sign_in_code(owner_token, seconds_left=600):
    """The code of a sign-in link, made as `helix console` makes it."""
    claim = f"{int(time.time()) + seconds_left}.{os.urandom(6).hex()}"
    signature = hmac.digest(owner_token.encode(), f"sign-in {claim}".encode(), "sha256")
    return f"{claim}.{base64.urlsafe_b64encode(signature).rstrip(b'=').decode()}"


def agent_params(*, prompt="", directives="", policy="auto", tools=(), ceilings=(), budgets=(), **more):
    return {
        "name": "tester",
        "constitution": {
            "immutable_directives": directives,
            "mutable_prompt": prompt,
            "mutable_prompt_policy": policy,
        },
        "toolset": list(tools),
        "ceilings": CEILINGS | dict(ceilings),
        "budgets": BUDGETS | dict(budgets),
    } | more


class Api:
    """One key's view of a server."""

    def __init__(self, url, token, verify=False):
        self.url, self.token = url, token
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=verify)

    def initialize(self, capabilities=CAPABILITIES):
        answer = self.rpc(
            "initialize",
            client_info={"name": "tests", "version": "1"},
            requested_versions=[VERSION],
            requested_capabilities=dict.fromkeys(capabilities, True),
        )
        self.http.headers["X-AEP-Session-Id"] = answer["session_id"]
        return self

    def rpc(self, method, /, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        answer = self.http.post("/aep/v1/rpc", json=body).json()
        if "error" in answer:
            raise RpcError(answer["error"])
        return answer["result"]

    def refusal(self, method, /, **params):
        """The error that the call must give."""
        try:
            result = self.rpc(method, **params)
        except RpcError as error:
            return error
        raise AssertionError(f"{method} gave {result}")

    def stream(self, run_id, headers=None, **query):
        with self.http.stream(
            "GET", f"/aep/v1/runs/{run_id}/events", params=query, headers=headers
        ) as response:
            assert response.status_code == 200, response.read()
            for line in response.iter_lines():
                if line.startswith("data: "):
                    yield json.loads(line[6:])

    def events(self, run_id, **query):
        """Every event, once the run has ended."""
        return list(self.stream(run_id, **query))

    def until(self, run_id, kind, count=1, **having):
        """The payload of the `count`th event of this type that has these values."""
        with contextlib.closing(self.stream(run_id)) as events:
            for event in events:
                count -= event["type"] == kind and having.items() <= event["payload"].items()
                if count == 0:
                    return event["payload"]
        raise AssertionError(f"the run ended with no {kind}: {event}")

    def agent(self, provider=None, **options):
        runner = {"runner": {"provider_id": provider}} if provider else {}
        return self.rpc("agent.create", **agent_params(**options), **runner)["id"]

    def run(self, agent_id, goal="Do the job.", **params):
        return self.rpc("run.create", agent_id=agent_id, goal=goal, **params)["id"]

    def finish(self, run_id):
        """The run, once it has ended."""
        self.events(run_id)
        return self.rpc("run.get", run_id=run_id)


class Helix:
    """A configuration and a data folder. `api` is the owner's view of the server that `start` starts."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.data = self.folder / "data"
        self.config = self.folder / "helix.toml"
        self.config.write_text("")
        self.log = self.folder / "serve.log"
        unwanted = ("_API_KEY", "_BASE_URL", "_TOKEN", "CIVIC_URL")
        self.env = {name: value for name, value in os.environ.items() if not name.endswith(unwanted)}
        self.process = None
        self.api = None
        self._scripts = 0

    def configure(self, *tables):
        """Adds to the configuration, which a running server takes in before this returns."""
        with self.config.open("a") as file:
            file.write("\n".join(tables) + "\n")
        if self.process:
            assert self.api.rpc("node.status")["config_problems"] == []

    def script(self, *lines, extra=""):
        """Configures a script provider, and returns its name. A line is a reply, or just its text."""
        self._scripts += 1
        name = f"script{self._scripts}"
        replies = ({"text": line} if isinstance(line, str) else line for line in lines)
        (self.folder / f"{name}.jsonl").write_text("".join(json.dumps(reply) + "\n" for reply in replies))
        self.configure(f'[providers.{name}]\nkind = "script"\nfile = "{name}.jsonl"\n{extra}')
        return name

    def play(self, *lines, **options):
        """Starts a run of a new agent that follows a script, and returns the run's id."""
        provider = self.script(*lines)
        api = self.api if self.process else self.start()
        return api.run(api.agent(provider, **options))

    def command(self, *words):
        return [BINARY, *map(str, words), "--config", self.config, "--data", self.data]

    def cli(self, *words, env=(), **options):
        command, env = self.command(*words), self.env | dict(env)
        return subprocess.run(
            command, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
        )

    def json(self, *words, **options):
        """The output of a command that must succeed."""
        done = self.cli(*words, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def server_file(self):
        with contextlib.suppress(FileNotFoundError, ValueError):
            return json.loads((self.data / "server.json").read_text())

    def start(self, wrapper=(), verify=False, listen="127.0.0.1:0", options=()):
        with self.log.open("a") as log:
            command = [*wrapper, *self.command("serve", "--listen", listen, *options)]
            self.process = subprocess.Popen(
                command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

        def ready():
            assert self.process.poll() is None, self.log.read_text()
            file = self.server_file()
            return file and file.get("pid") == self.process.pid and file

        file = eventually(ready)
        self.api = Api(file["url"], file["token"], verify).initialize()
        return self.api

    def kill(self):
        """kill -9."""
        self.process.kill()
        self.process.wait()
        self.process = None

    def stop(self):
        """A clean stop."""
        self.process.terminate()
        assert self.process.wait() == 0, self.log.read_text()
        self.process = None

    def restart(self):
        self.kill()
        return self.start()

    def key(self, name, *scopes):
        """The view of a new named key."""
        return Api(self.api.url, self.api.rpc("key.create", name=name, scopes=scopes or None)["token"])

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.data.rglob("*") if path.is_file())

    def close(self):
        """Ends the server, whether `start` or a command started it."""
        if self.process:
            assert self.process.poll() in (None, 0), self.log.read_text()
            self.kill()
        elif file := self.server_file():
            with contextlib.suppress(OSError):
                if str(self.data).encode() in Path(f"/proc/{file['pid']}/cmdline").read_bytes():
                    os.kill(file["pid"], signal.SIGKILL)
