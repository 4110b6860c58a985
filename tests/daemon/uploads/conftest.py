import itertools
import shutil

import pytest

from ccdd.demo import footage
from tests.daemon.broadcasting import FAST
from tests.daemon.uploads.screening import screening


@pytest.fixture(scope="session")
def pirated(tmp_path_factory):
    """2 s of other video, then the first 4 s of beta."""
    frames = itertools.chain(footage.clip(60, 2), footage.clip(2, 4))
    return footage.write(tmp_path_factory.mktemp("uploads") / "pirated.mp4", frames, options=FAST)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    return footage.write(
        tmp_path_factory.mktemp("uploads") / "original.mp4", footage.clip(61, 4), options=FAST
    )


@pytest.fixture(scope="package")
def daemon(index, tmp_path_factory):
    """Shared, since workers take seconds to start. It has its own copy of the index."""
    folder = tmp_path_factory.mktemp("screening")
    with screening(shutil.copytree(index, folder / "index"), folder / "state") as running:
        yield running


@pytest.fixture
def caller(daemon):
    return daemon.caller
