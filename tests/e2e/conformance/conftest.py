"""Checks of AEP itself, through the official Python SDK and plain HTTP.

They use nothing that is Helix's own, so AEP_URL and AEP_TOKEN aim them at any runtime. Without those they
start the built binary. Agents are played by a mock model on loopback, which is registered as a provider.
"""

import asyncio
import inspect
import os
import uuid

import pytest
from harness import CAPABILITIES, VERSION, Api, Helix, agent_params
from helix_sdk import HelixClient
from mocks.model import MockModel


class Blocking:
    """An SDK object whose coroutines are run to their end, and whose streams become lists."""

    def __init__(self, target, runner):
        self._target, self._runner = target, runner

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if not callable(member):
            return Blocking(member, self._runner)
        return lambda *args, **kwargs: self.wait(member(*args, **kwargs))

    def wait(self, work):
        async def gather():
            return [item async for item in work]

        return self._runner.run(gather() if inspect.isasyncgen(work) else work)


class Stage:
    """Agents whose model follows a script for each goal. A step may be a function of the request."""

    def __init__(self, sdk, provider_id, scripts):
        self.sdk, self.provider_id, self.scripts = sdk, provider_id, scripts

    def goal(self, *steps):
        goal = f"goal-{uuid.uuid4()}"
        self.scripts[goal] = steps
        return goal

    def agent(self, **options):
        return self.sdk.agent.create(**agent_params(**options), runner={"provider_id": self.provider_id})[
            "id"
        ]

    def start(self, *steps, agent=None, subject_ids=(), **options):
        agent = agent or self.agent(**options)
        return self.sdk.run.create(agent, self.goal(*steps), subject_ids=list(subject_ids))["id"]

    def events(self, run_id):
        return [vars(event) for event in self.sdk.run.events(run_id)]

    def play(self, *steps, **options):
        """The events of a whole run."""
        return self.events(self.start(*steps, **options))


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    if "AEP_URL" in os.environ:
        yield os.environ["AEP_URL"], os.environ["AEP_TOKEN"]
        return
    helix = Helix(tmp_path_factory.mktemp("conformance"))
    api = helix.start()
    yield api.url, api.token
    helix.close()


@pytest.fixture
def wire(runtime):
    """Plain HTTP, with no session."""
    return Api(*runtime)


@pytest.fixture
def connect(runtime):
    """Makes SDK clients that have not called `initialize`."""
    clients = []
    with asyncio.Runner() as runner:

        def make(token=runtime[1]):
            clients.append(Blocking(HelixClient(runtime[0], token), runner))
            return clients[-1]

        yield make
        for client in clients:
            client.aclose()


@pytest.fixture
def sdk(connect):
    client = connect()
    client.initialize([VERSION], dict.fromkeys(CAPABILITIES, True))
    return client


@pytest.fixture(scope="session")
def model(runtime):
    scripts = {}

    def answer(request):
        steps = next(steps for goal, steps in list(scripts.items()) if goal in request.messages[0].text)
        step = steps[min(request.turn, len(steps) - 1)]
        return step(request) if callable(step) else step

    with MockModel(answer) as mock:
        provider = {"name": f"mock-{uuid.uuid4()}", "kind": "openai_compat", "api_key": "mock-key-0001"}
        provider |= {"base_url": mock.base_url("openai_compat"), "default_model": "mock"}
        yield Api(*runtime).http.post("/api/me/llm-providers", json=provider).json()["id"], scripts


@pytest.fixture
def stage(sdk, model):
    return Stage(sdk, *model)


@pytest.fixture
def subject():
    return f"sub_{uuid.uuid4().hex}"
