"""Every version opens the index and the journal of each earlier format. Never make a sample anew to pass."""

import gzip
import json
from pathlib import Path

import pytest

from ccdd.daemon.journal import database
from ccdd.daemon.journal.writer import Journal
from ccdd.index import copying, writing
from ccdd.index.checking import faults_of
from ccdd.index.store import DATA_FILE, FORMAT_VERSION, open_store
from ccdd.matching.scan import scan_file
from ccdd.matching.searcher import IndexSearcher
from tests.daemon import journalling
from tests.formats.reading import index_contents, journal_contents
from tests.index.entries import random_entry


@pytest.fixture(params=range(1, max(FORMAT_VERSION, database.FORMAT_VERSION) + 1))
def sample(request):
    return Path(__file__).with_name(str(request.param))


def unpack(sample, name, folder):
    (folder / name).write_bytes(gzip.decompress((sample / f"{name}.gz").read_bytes()))
    return json.loads((sample / "contents.json").read_text())


def without_new_fields(found, kept):
    if isinstance(found, dict) and isinstance(kept, dict):
        return {name: without_new_fields(found[name], kept[name]) for name in found.keys() & kept.keys()}
    if isinstance(found, list) and isinstance(kept, list) and len(found) == len(kept):
        return list(map(without_new_fields, found, kept))
    return found


def test_the_index_is_read_whole_searched_and_changed(sample, tmp_path):
    kept = unpack(sample, DATA_FILE, tmp_path)["index"]
    assert list(faults_of(tmp_path)) == []
    store = open_store(tmp_path)
    assert without_new_fields(index_contents(store), kept) == kept
    with IndexSearcher(tmp_path) as searcher:
        (copy,) = scan_file(searcher, sample / "query.mp4").copies
    assert copy.reference == "advert"
    assert (copy.reference_start, copy.reference_end) == pytest.approx((1, 5), abs=0.2)

    writing.add(store, random_entry("new", 1))
    copying.compact(store)
    writing.remove(store, ["new"])
    assert list(faults_of(tmp_path)) == []
    assert without_new_fields(index_contents(store), kept) == kept


def test_the_journal_is_read_whole_and_carried_on(sample, tmp_path):
    kept = unpack(sample, database.FILE_NAME, tmp_path)["journal"]
    with Journal(tmp_path) as journal:
        assert without_new_fields(journal_contents(journal), kept) == kept
        journalling.record(journal, journalling.airing(journalling.NOON_UTC + 3600))
        now = journal_contents(journal)
    assert (len(now["alerts"]), len(now["events"])) == (len(kept["alerts"]) + 1, len(kept["events"]) + 2)


def test_the_newest_sample_has_the_tables_that_a_new_journal_gets(journal, tmp_path):
    def schema(state):
        with database.reading(state) as connection:
            return sorted(
                " ".join(sql.split()) for (sql,) in connection.execute("SELECT sql FROM sqlite_master") if sql
            )

    unpack(
        Path(__file__).with_name(str(max(FORMAT_VERSION, database.FORMAT_VERSION))),
        database.FILE_NAME,
        tmp_path,
    )
    assert schema(tmp_path) == schema(journal.state)
