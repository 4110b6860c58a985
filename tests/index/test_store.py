import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from ccdd.errors import DuplicateIdError, UnknownReferenceError, UnusableIndexError, VocabularyError
from ccdd.features import vocabulary
from ccdd.index import catalogue, segments, writing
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


def test_an_index_of_another_extractor_version_is_refused(store, tmp_path, monkeypatch):
    monkeypatch.setattr(vocabulary, "EXTRACTOR_VERSION", vocabulary.EXTRACTOR_VERSION + 1)
    with pytest.raises(UnusableIndexError, match="extractor version"):
        writing.add(open_store(copy_of(store, tmp_path)), random_entry("second", 2))


def test_ids_are_listed_in_order_from_any_point(store):
    for name in ("é", "first 2", "a/b"):
        writing.add(store, random_entry(name, 2))
    with store.read() as transaction:
        assert list(catalogue.ids(transaction)) == ["a/b", "first", "first 2", "é"]
        assert list(catalogue.ids(transaction, after="first")) == ["first 2", "é"]
        assert list(catalogue.ids(transaction, after="g" * 1000)) == ["é"]
        assert catalogue.by_id(transaction, "g" * 1000) is None
