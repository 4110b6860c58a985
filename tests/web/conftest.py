import contextlib
import itertools

import httpx
import pytest

from ccdd.daemon.config import Config, Feed
from ccdd.daemon.settings import Settings
from ccdd.daemon.supervisor import Supervisor
from ccdd.demo import footage
from ccdd.web.app import create_app
from ccdd.web.server import bind, serving
from tests.daemon.journalling import PATIENCE_S
from tests.web.live import MARKUP_NAME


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


@pytest.fixture(scope="session")
def inset_upload(tmp_path_factory):
    """2 s of other footage, then alpha from 2 s to 8 s as an inset, from 45% to 95% of each side."""
    copied = footage.inset(itertools.islice(footage.clip(1, 8), 50, None), footage.clip(61, 6), scale=0.5)
    frames = itertools.chain(footage.clip(60, 2), copied)
    return footage.write(tmp_path_factory.mktemp("uploads") / f"{MARKUP_NAME}.mp4", frames)


@pytest.fixture(scope="session")
def sequel(tmp_path_factory):
    """A reference that is not in the index: 4 s of its own, then the first 4 s of gamma."""
    frames = itertools.chain(footage.clip(62, 4), footage.clip(3, 4))
    return footage.write(tmp_path_factory.mktemp("sequel") / "sequel.mp4", frames)
