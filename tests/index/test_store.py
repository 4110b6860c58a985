import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from ccdd.errors import DuplicateIdError, UnknownReferenceError, UnusableIndexError, VocabularyError
from ccdd.index import catalogue, segments, writing
from ccdd.index.checking import Inspection
from ccdd.index.store import DATA_FILE, FORMAT_KEY, FORMAT_VERSION, Table, create_store, open_store
from tests.index.entries import random_entry


@pytest.fixture
def store(tmp_path):
    store = create_store(tmp_path / "index")
    writing.add(store, random_entry("first", 1))
    return store


def contents(store):
    with store.read() as transaction:
        return {key: bytes(transaction.require(key)) for key in transaction.keys(prefix=b"")}


def references(store):
    with store.read() as transaction:
        return catalogue.references(transaction)


def copy_of(store, tmp_path):
    """Its files can be harmed, since nothing has them open."""
    return shutil.copytree(store.path, tmp_path / "copy")


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_changes_leaves_a_sound_index_of_the_live_references(tmp_path, seed):
    rng, store, live = np.random.default_rng(seed), create_store(tmp_path), {}
    for step in range(40):
        name = f"video {rng.integers(10)}"
        if name in live and rng.random() < 0.6:
            writing.remove(store, [name])
            del live[name]
        else:
            live[name] = random_entry(name, step, keyframe_count=int(rng.integers(20)))
            writing.add(store, live[name])
    assert references(store) == [live[name].reference for name in sorted(live)]
    with store.read() as transaction:
        assert [fault for step in Inspection(transaction).steps() for fault in step()] == []
        assert len(writing.read_segments(transaction)) < segments.MERGE_FACTOR


def test_removing_everything_leaves_no_records(store):
    for number in range(segments.MERGE_FACTOR):
        writing.add(store, random_entry(str(number), number))
    for reference in references(store):
        writing.remove(store, [reference.id])
    assert all(key.startswith(Table.META) for key in contents(store))


def test_an_add_that_fails_at_its_last_step_changes_nothing(store, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = contents(store)
    monkeypatch.setattr(segments, "due_for_merging", interrupt)
    with pytest.raises(KeyboardInterrupt):
        writing.add(store, random_entry("first", 2))
    assert contents(store) == before


def test_a_removal_with_an_unknown_id_changes_nothing(store):
    before = contents(store)
    with pytest.raises(UnknownReferenceError, match="'second'"):
        writing.remove(store, ["first", "second"])
    assert contents(store) == before


def test_another_video_cannot_take_an_id(store):
    with pytest.raises(DuplicateIdError, match="/videos/first"):
        writing.add(store, random_entry("first", 2, source="/elsewhere/first.mp4"))


def test_a_snapshot_outlives_changes(store):
    snapshot = store.snapshot()
    writing.remove(store, ["first"])
    assert [reference.id for reference in catalogue.references(snapshot)] == ["first"]
    assert store.version > snapshot.version
    snapshot.close()


def test_a_newer_format_is_refused(store):
    with store.write() as transaction:
        transaction.put(FORMAT_KEY, b"%d" % (FORMAT_VERSION + 1))
    with pytest.raises(UnusableIndexError, match=f"format {FORMAT_VERSION + 1}"):
        open_store(store.path)


def test_a_changed_byte_fails_its_checksum(store, tmp_path):
    data = copy_of(store, tmp_path) / DATA_FILE
    data.write_bytes(data.read_bytes().replace(b"/videos/first", b"/videos/fIrst"))
    with pytest.raises(UnusableIndexError, match="checksum"):
        references(open_store(data.parent))


@pytest.mark.parametrize("share", [0, 0.0001, 0.5])
def test_a_cut_file_is_refused(store, tmp_path, share):
    data = copy_of(store, tmp_path) / DATA_FILE
    os.truncate(data, int(data.stat().st_size * share))
    with pytest.raises(UnusableIndexError, match="copy"):
        open_store(data.parent)


def test_opening_creates_nothing(tmp_path):
    with pytest.raises(UnusableIndexError, match="no index"):
        open_store(tmp_path)
    assert not any(tmp_path.iterdir())


def test_a_folder_of_other_files_is_not_made_an_index(tmp_path):
    (tmp_path / "holiday.mp4").touch()
    with pytest.raises(UnusableIndexError, match="other files"):
        create_store(tmp_path)


def test_an_index_keeps_its_vocabulary(store):
    with pytest.raises(VocabularyError, match=store.vocabulary.fingerprint):
        create_store(store.path, replace(store.vocabulary, flip_invariant=np.array(False)))
