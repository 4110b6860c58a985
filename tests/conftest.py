"""Fixtures that many tests share: three rendered references, and their index."""

from ccdd.workers import use_one_thread_per_library

use_one_thread_per_library()

import pytest  # noqa: E402

from ccdd.daemon.journal.writer import Journal  # noqa: E402
from ccdd.demo import footage  # noqa: E402
from ccdd.index.store import create_store  # noqa: E402
from ccdd.ingest.adding import add_files  # noqa: E402

REFERENCE_SEEDS = {"alpha": 1, "beta": 2, "gamma": 3}
REFERENCE_S = 12


@pytest.fixture(scope="session", autouse=True)
def _private_state_folder(tmp_path_factory):
    """No test can reach the journal of the user who runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state-home")))
        patch.delenv("CCDD_TOKENS", raising=False)
        yield


@pytest.fixture(scope="session")
def references(tmp_path_factory):
    """A folder of alpha.mp4, beta.mp4 and gamma.mp4: `footage.clip` of seeds 1 to 3, 12 s each."""
    folder = tmp_path_factory.mktemp("references")
    for name, seed in REFERENCE_SEEDS.items():
        footage.write(folder / f"{name}.mp4", footage.clip(seed, REFERENCE_S))
    return folder


@pytest.fixture(scope="session")
def index(tmp_path_factory, references):
    """The index of `references`. Tests that change an index work on a copy."""
    path = tmp_path_factory.mktemp("index")
    store = create_store(path)
    for video in sorted(references.iterdir()):
        assert [addition.outcome for addition in add_files(store, [video])] == ["added"]
    return path


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path / "state") as journal:
        yield journal
