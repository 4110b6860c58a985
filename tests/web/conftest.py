import contextlib

import httpx
import pytest

from ccdd.daemon.config import Config, Feed
from ccdd.daemon.settings import Settings
from ccdd.daemon.supervisor import Supervisor
from ccdd.web.app import create_app
from ccdd.web.server import bind, serving
from tests.daemon.journalling import PATIENCE_S


@pytest.fixture
def supervisor(index, journal):
    """It has not begun its loop, so no feed is opened."""
    config = Config(index, (Feed("tv", "rtsp://me:hunter2@127.0.0.1/hunter2"),), journal.state)
    return Supervisor(Settings(config), journal, warm_up=print)


@pytest.fixture
def connect(supervisor):
    """The server is on loopback, whatever it is told."""

    def connect(*, on_loopback):
        listener = cleanup.enter_context(bind("127.0.0.1:0"))
        cleanup.enter_context(serving(create_app(supervisor, on_loopback=on_loopback), listener))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        return cleanup.enter_context(httpx.Client(base_url=address, timeout=PATIENCE_S, trust_env=False))

    with contextlib.ExitStack() as cleanup:
        yield connect


@pytest.fixture
def client(connect):
    return connect(on_loopback=True)
