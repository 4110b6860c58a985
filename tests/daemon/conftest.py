import itertools

import pytest

from ccdd.demo import footage


@pytest.fixture(scope="session")
def broadcast(tmp_path_factory):
    """3 s of other video, then the first 7 s of beta, mirrored, up to the last frame."""
    frames = itertools.chain(footage.clip(50, 3), footage.mirrored(footage.clip(2, 7)))
    return footage.write(tmp_path_factory.mktemp("broadcast") / "broadcast.ts", frames)
