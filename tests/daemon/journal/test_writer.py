import os
import shutil
import time
from types import SimpleNamespace

import pytest

from ccdd.daemon.alerts import Alerts
from ccdd.daemon.config import Feed
from ccdd.daemon.journal import disk, writer
from ccdd.daemon.journal.database import FILE_NAME, JournalError
from ccdd.daemon.journal.retention import DAY_S, Retention, forget
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.messages import AiringEnded, AiringStarted
from tests.daemon.journalling import airing, journalled_events, publish, record, records


def test_a_second_writer_is_refused_and_others_cannot_read(journal):
    with pytest.raises(JournalError, match="in use by another daemon"):
        Journal(journal.state)
    assert not any(path.stat().st_mode & 0o077 for path in journal.state.glob(f"{FILE_NAME}*"))


def test_another_format_or_a_foreign_file_is_refused_and_left_alone(tmp_path):
    with Journal(tmp_path) as journal, journal.transaction() as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(JournalError, match="has format 99"):
        Journal(tmp_path)
    (tmp_path / FILE_NAME).write_text("no database" * 100)
    with pytest.raises(JournalError, match="not a database"):
        Journal(tmp_path)
    assert (tmp_path / FILE_NAME).read_text() == "no database" * 100


def test_a_folder_with_someone_elses_recent_files_is_refused(tmp_path):
    (tmp_path / "recent" / "holiday").mkdir(parents=True)
    with pytest.raises(JournalError, match="would empty"):
        Journal(tmp_path)


def test_what_a_full_disk_refuses_is_heard_by_nobody_and_written_later(journal, monkeypatch):
    def limit_pages(count):
        with journal.transaction() as database:
            database.execute(f"PRAGMA max_page_count = {count}")

    monkeypatch.setattr(writer, "MOST_WAITING_CHANGES", 1)
    alerts = Alerts(Feed("tv", "udp://127.0.0.1:5000"), journal)
    limit_pages(1)
    alerts.take(AiringStarted(0, airing()))
    alerts.take(AiringStarted(1, airing(reference="beyond the bound")))
    alerts.take(AiringEnded(0, airing(), bytes(50_000)))
    assert (journal.commit(), journal.last_position, journalled_events(journal.state)) == ([], 0, [])
    assert "full" in journal.failure

    limit_pages(10_000)
    assert [event["type"] for event in journal.commit()] == ["copy.started", "copy.ended"]
    assert (journal.failure, journal.last_position) == (None, 2)
    assert [alert.status for alert in records(journal.state)] == ["ended"]


def test_the_oldest_back_search_data_goes_before_the_disk_counts_as_full(journal, monkeypatch):
    files = [journal.state / "recent" / feed / name for feed, name in ("a1", "b1", "a2")]
    for age, path in enumerate(files):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(1000))
        os.utime(path, (age, age))
    room = SimpleNamespace(free=disk.WANTED_FREE_BYTES - 1500)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: room)

    journal.disk.check()
    assert ([path.exists() for path in files], journal.disk.is_full) == ([False, False, True], False)
    room.free = 0
    journal.disk.check()
    assert (files[2].exists(), journal.disk.is_full) == (False, True)
    room.free = disk.WANTED_FREE_BYTES
    journal.disk.check("disk I/O error")
    assert journal.disk.is_full
    journal.disk.check()
    assert not journal.disk.is_full


def test_retention_takes_pictures_then_records_but_no_undelivered_event(journal):
    def forget_after(days, delivered_position):
        with journal.transaction() as database:
            forget(database, Retention(30, 7), time.time() + days * DAY_S, delivered_position)
        return [alert.has_evidence for alert in records(journal.state)], len(journalled_events(journal.state))

    record(journal, airing(time.time()), jpeg=b"picture")
    assert forget_after(6, 2) == ([True], 2)
    assert forget_after(8, 2) == ([False], 2)
    assert forget_after(31, 1) == ([], 1)
    assert forget_after(31, 2) == ([], 0)
    publish(journal)
    assert journal.last_position == 3
