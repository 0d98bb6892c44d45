import pytest
from browser import Console, chromium
from harness import Helix
from missions import Lab
from mocks.mail import MailSink


@pytest.fixture
def helix(tmp_path):
    """A data folder and an empty configuration, with no server yet."""
    instance = Helix(tmp_path)
    yield instance
    instance.close()


@pytest.fixture
def api(helix):
    """The owner's view of a running server."""
    return helix.start()


@pytest.fixture
def mail(helix):
    with MailSink() as sink:
        helix.configure(sink.toml())
        yield sink


@pytest.fixture
def lab(helix):
    """A repository with two failing tests, for missions."""
    return Lab(helix)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, which the asyncio tests cannot share."""
    with chromium() as running:
        yield running


@pytest.fixture
def console(browser, helix):
    """Opens the console in the browser. Any error in a page, or request to another host, fails the test."""
    instance = Console(browser, helix)
    yield instance
    instance.close()
