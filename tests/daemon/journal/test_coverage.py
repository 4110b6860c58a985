from types import SimpleNamespace

import pytest

from ccdd.daemon import logbook
from ccdd.daemon.journal import coverage, retention, spans
from ccdd.daemon.logbook import Logbook
from tests.daemon.journalling import coverage_log


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=100.0, time=lambda: clock.now_s, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(logbook, "time", clock)
    monkeypatch.setattr(coverage, "time", clock)
    return clock


def summary(journal, **selected):
    journal.commit()
    return [(row.start_utc, row.end_utc, row.state) for row in coverage_log(journal.state, **selected)]


def test_every_moment_is_watched_or_has_its_cause(journal, clock):
    book = Logbook("tv", journal)
    for clock.now_s, act in [
        (105, book.came_up),
        (120, lambda: book.watched(105, 120)),
        (131, lambda: book.skipped(120, 130, "overload")),
        (140, lambda: book.watched(130, 140)),
        (141, lambda: book.begin("black", 138)),
        (150, lambda: book.watched(140, 150)),
        (156, lambda: book.went_down("no video for 6 s")),
        (170, book.came_up),
        (180, lambda: book.begin("disk full", 180)),
        (190, lambda: book.end("disk full")),
        (200, lambda: book.watched(172, 200)),
        (201, book.extend),
    ]:
        act()
    # The daemon is killed, and closes nothing.
    clock.now_s = 300
    assert summary(journal, from_utc=50, to_utc=1000) == [
        (50, 100, "no record"),
        (100, 105, "starting"),
        (105, 120, "watched"),
        (120, 130, "skipped"),
        (130, 138, "watched"),
        (138, 150, "black"),
        (150, 170, "down"),
        (170, 172, "not examined"),
        (172, 180, "watched"),
        (180, 190, "disk full"),
        (190, 200, "watched"),
        (200, 201, "not examined"),
        (201, 300, "daemon not running"),
    ]
    assert [(row.watched, row.detail) for row in coverage_log(journal.state, from_utc=149, to_utc=151)] == [
        (True, ""),
        (False, "no video for 6 s"),
    ]


def test_a_stream_that_runs_ahead_cannot_vouch_for_the_future(journal, clock):
    book = Logbook("tv", journal)
    clock.now_s = 110
    book.watched(100, 500)
    clock.now_s = 600
    assert summary(journal) == [(100, 110, "watched"), (110, 600, "daemon not running")]


def test_the_last_seconds_of_a_running_daemon_are_no_gap(journal, clock):
    book = Logbook("tv", journal)
    book.came_up()
    clock.now_s = 200
    book.watched(100, 199)
    book.extend()
    clock.now_s = 200.5
    assert summary(journal) == [(100, 199, "watched")]


def test_a_removed_feed_is_not_blamed_on_the_daemon(journal, clock):
    clock.now_s = 500
    with journal.transaction() as database:
        spans.save(database, spans.Span("tv", "watched", 100, 200))
        for declared, now_utc in [((), 200), ((), 250), (("tv",), 400)]:
            spans.note_declared(database, set(declared), now_utc)
    assert summary(journal) == [
        (100, 200, "watched"),
        (200, 400, "not declared"),
        (400, 500, "daemon not running"),
    ]
    assert summary(journal, from_utc=300, to_utc=350) == []


def test_forgotten_time_is_neither_watched_nor_an_outage(journal, clock):
    clock.now_s = 300
    with journal.transaction() as database:
        for kind, start_utc, end_utc in [("running", 0, 300), ("watched", 0, 50), ("watched", 60, 300)]:
            spans.save(database, spans.Span("tv", kind, start_utc, end_utc))
        retention.forget(database, retention.Retention(days=1), retention.DAY_S + 100, 0)
    assert summary(journal, from_utc=0) == [(0, 100, "no record"), (100, 300, "watched")]
