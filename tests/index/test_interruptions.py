import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ccdd.index import copying, folder, writing
from ccdd.index.checking import faults_of
from ccdd.index.store import Table, create_store, open_store
from tests.index.entries import holdings, random_entry, small_vocabulary
from tests.index.interruptions import OPERATIONS, REFUSED, Archive


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return Archive(tmp_path_factory.mktemp("archive"), seed=1)


@pytest.fixture
def store(tmp_path):
    store = create_store(tmp_path / "index", small_vocabulary())
    writing.add(store, random_entry("first", 1))
    return store


@pytest.mark.parametrize("operation", [*OPERATIONS, "restore"])
def test_a_kill_leaves_each_reference_whole_or_absent(archive, operation):
    for _ in range(3):
        archive.kill(operation)
    assert archive.run(operation) == 0


@pytest.mark.parametrize("operation", [*OPERATIONS, "restore"])
@pytest.mark.parametrize("most_bytes", [100, 100_000])
def test_a_full_disk_is_an_error_that_harms_nothing(archive, operation, most_bytes):
    assert archive.run(operation, most_bytes=most_bytes) == REFUSED
    assert {path.name for path in archive.store.path.iterdir()} == {folder.DATA_FILE, folder.LOCK_FILE}


@pytest.mark.parametrize("moved", [0, 1, 2])
def test_an_exchange_that_was_cut_short_is_finished_by_the_next_comer(store, tmp_path, moved):
    successor = create_store(tmp_path / "successor", small_vocabulary())
    writing.add(successor, random_entry("second", 2))
    shutil.copytree(successor.path, store.path / folder.SUCCESSOR)
    for name in (folder.LOCK_FILE, folder.DATA_FILE)[:moved]:
        (store.path / folder.SUCCESSOR / name).replace(store.path / name)
    writing.add(store, random_entry("third", 3))
    assert list(holdings(open_store(store.path))) == ["second", "third"]
    assert not (store.path / folder.SUCCESSOR).exists()


@pytest.mark.parametrize(
    "sequel", [copying.compact, lambda store: writing.add(store, random_entry("next", 3))]
)
def test_records_that_went_ahead_of_a_failed_add_are_unseen_and_then_swept(store, monkeypatch, sequel):
    def owners():
        with store.read() as transaction:
            return len({key[1:5] for key in transaction.keys(Table.KEYFRAMES.key())})

    with monkeypatch.context() as patch:
        patch.setattr(writing, "BATCH_BYTES", 1)
        patch.setattr(writing, "read_segments", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            writing.add(store, random_entry("long", 2, keyframe_count=40))
    assert (list(holdings(store)), owners(), list(faults_of(store.path))) == (["first"], 2, [])
    sequel(store)
    assert (owners(), list(faults_of(store.path))) == (len(holdings(store)), [])


def test_only_abandoned_scratch_is_swept(tmp_path):
    with folder.scratch(tmp_path) as in_use:
        (abandoned := tmp_path / f"{folder.SCRATCH_PREFIX}old").mkdir()
        with folder.scratch(tmp_path):
            assert (in_use.exists(), abandoned.exists()) == (True, False)
    assert not any(tmp_path.iterdir())


# LMDB commits by writing a meta page, and then tells readers through the lock file.
DIE_BETWEEN_THE_TWO = """import os, pathlib, sys
from ccdd.index import writing
from ccdd.index.store import open_store
from tests.index.entries import random_entry
store = open_store(pathlib.Path(sys.argv[1]))
lock = os.open(store.path / "lock.mdb", os.O_RDWR)
# Its first cache line holds the last commit's id, and not the writers' mutex.
head = os.pread(lock, 64, 0)
writing.add(store, random_entry("second", 2))
with store.write():
    os.pwrite(lock, head, 0)
    os._exit(0)"""


@pytest.mark.parametrize("writer_first", [False, True])
def test_a_commit_that_its_killed_writer_never_announced_is_seen(store, writer_first):
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", DIE_BETWEEN_THE_TWO, store.path], check=True, cwd=root)
    if writer_first:
        writing.add(store, random_entry("second", 3))
    assert (list(holdings(store)), list(faults_of(store.path))) == (["first", "second"], [])
