import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ccdd.errors import CcddError, UnknownReferenceError, UnusableIndexError
from ccdd.index import attachments, catalogue, copying, writing
from ccdd.index.checking import faults_of
from ccdd.index.folder import DATA_FILE, LOCK_FILE
from ccdd.index.store import create_store, open_store
from ccdd.index.summary import summarise
from tests.index.entries import WORDS, holdings, random_entry, small_vocabulary


@pytest.fixture
def store(tmp_path):
    store = create_store(tmp_path / "index", small_vocabulary())
    for number in range(10):
        writing.add(store, random_entry(str(number), number, keyframe_count=200))
    return store


def harm(index, content):
    """In a new file, so that whoever has the old one open is spared."""
    data = (index / DATA_FILE).read_bytes()
    (index / DATA_FILE).unlink()
    (index / LOCK_FILE).unlink(missing_ok=True)
    (index / DATA_FILE).write_bytes(content(data))


def test_compacting_shrinks_the_file_to_what_a_fresh_index_holds(store, tmp_path):
    writing.remove(store, map(str, range(1, 10)))
    before, before_bytes = holdings(store), store.size_bytes
    copying.compact(store)
    fresh = create_store(tmp_path / "fresh", small_vocabulary())
    writing.add(fresh, random_entry("0", 0, keyframe_count=200))
    assert holdings(store) == before
    assert store.size_bytes <= fresh.size_bytes < before_bytes / 3


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs /proc")
def test_an_idle_store_lets_go_of_the_old_file_once_its_snapshot_is_closed(store):
    def is_held():
        return f"{store.path / DATA_FILE} (deleted)" in Path("/proc/self/maps").read_text()

    snapshot = store.snapshot()
    copying.compact(open_store(store.path))
    assert is_held()
    assert len(catalogue.references(snapshot)) == 10
    del snapshot
    deadline_s = time.monotonic() + 60
    while is_held():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


def test_compacting_keeps_who_may_use_the_files(store):
    owner = 1234 if os.geteuid() == 0 else os.geteuid()
    for name in (DATA_FILE, LOCK_FILE):
        (store.path / name).chmod(0o660)
        os.chown(store.path / name, owner, -1)
    copying.compact(store)
    assert {(path.stat().st_mode & 0o777, path.stat().st_uid) for path in store.path.iterdir()} == {
        (0o660, owner)
    }


def test_a_backup_is_of_one_moment_and_keeps_no_writer_waiting(store, tmp_path, monkeypatch):
    before, ids = holdings(store), iter(range(10))
    monkeypatch.setattr(copying, "BATCH_BYTES", 200_000)
    copying.back_up(store, tmp_path / "backup", lambda _: writing.remove(store, [str(next(ids))]))
    assert len(holdings(store)) < 9
    copying.restore(tmp_path / "backup", tmp_path / "new" / "index")
    assert holdings(open_store(tmp_path / "new" / "index")) == before


def test_damage_is_never_copied(store, tmp_path):
    harm(store.path, lambda data: data.replace(b"/videos/3", b"/videos/4"))
    with pytest.raises(UnusableIndexError, match="checksum"):
        copying.back_up(store, tmp_path / "backup")
    assert not any((tmp_path / "backup").iterdir())
    with pytest.raises(UnusableIndexError, match="checksum"):
        copying.compact(store)


@pytest.mark.parametrize(
    "content", [lambda data: data[: len(data) // 2], lambda data: bytes(9000), lambda _: b""]
)
def test_a_ruined_index_can_be_restored(store, tmp_path, content):
    before = holdings(store)
    copying.back_up(store, tmp_path / "backup")
    harm(store.path, content)
    assert list(faults_of(store.path))
    copying.restore(tmp_path / "backup", store.path, replace=True)
    assert (holdings(store), list(faults_of(store.path))) == (before, [])


def test_numbers_do_not_go_back_with_a_restore(store, tmp_path):
    def add_and_number():
        writing.add(store, random_entry("new", 99))
        with store.read() as transaction:
            return catalogue.number_of(transaction, "new")

    copying.back_up(store, tmp_path / "backup")
    for _ in range(5):
        earlier = add_and_number()
    copying.restore(tmp_path / "backup", store.path, replace=True)
    assert add_and_number() > earlier


def test_nothing_is_overwritten_unasked(store, tmp_path):
    copying.back_up(store, tmp_path / "backup")
    for call, cause in [
        (lambda: copying.back_up(store, tmp_path / "backup"), "exists already"),
        (lambda: copying.back_up(store, store.path / "inner"), "inside the index"),
        (lambda: copying.restore(tmp_path / "backup", store.path), "--replace"),
        (lambda: copying.restore(tmp_path / "backup", tmp_path, replace=True), "other files"),
    ]:
        with pytest.raises(CcddError, match=cause):
            call()


def test_an_open_store_refuses_a_successor_with_another_vocabulary(store, tmp_path):
    other = create_store(tmp_path / "other", replace(small_vocabulary(), flip_invariant=np.array(False)))
    copying.restore(other.path, store.path, replace=True)
    with pytest.raises(UnusableIndexError, match="another vocabulary"):
        holdings(store)
    assert holdings(open_store(store.path)) == {}


def test_an_attachment_is_for_one_version_of_a_reference(store):
    old = random_entry("0", 0, keyframe_count=200).reference
    with store.write() as transaction:
        attachments.put(transaction, old, "tags", b"beach")
        assert attachments.get(transaction, "0", "tags") == b"beach"
    writing.add(store, random_entry("0", 50))
    with store.write() as transaction:
        assert attachments.get(transaction, "0", "tags") is None
        with pytest.raises(UnknownReferenceError, match="replaced"):
            attachments.put(transaction, old, "tags", b"beach")


def test_the_summary_counts_what_was_added(store):
    keyframes = (k for number in range(10) for k in random_entry("", number, keyframe_count=200).keyframes())
    shares = np.bincount(words := np.concatenate([k.points["word"] for k in keyframes])) / len(words)
    summary = summarise(store)
    assert (summary.references, summary.keyframes, summary.postings) == (10, 2000, len(words))
    assert summary.hours == pytest.approx(2 / 3600, abs=1e-6)
    assert summary.imbalance == pytest.approx(WORDS * (shares**2).sum(), abs=1e-3)
    assert 0 < summary.free_bytes < summary.size_bytes == (store.path / DATA_FILE).stat().st_size
