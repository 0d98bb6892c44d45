import pytest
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
