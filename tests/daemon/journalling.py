"""Airings as a worker would report them, and ways to look into a journal."""

import json
import time
from dataclasses import replace

from ccdd.airings.record import Airing
from ccdd.daemon.events import new_event, new_id
from ccdd.daemon.journal import alerts, coverage, events, ledger, spans
from ccdd.daemon.journal.alerts import Alert, Selection
from ccdd.daemon.journal.database import reading

PATIENCE_S = 90
NOON_UTC = 1_767_268_800.0
"""2026-01-01T12:00:00Z"""


def airing(due_utc=NOON_UTC, start_s=0.0, end_s=30.0, **changes):
    """Part of a 30 s advert whose first frame was due at `due_utc`."""
    whole = Airing(
        reference="advert",
        start_utc=due_utc + start_s,
        end_utc=due_utc + end_s,
        clock="host",
        query_start=100 + start_s,
        query_end=100 + end_s,
        reference_start=start_s,
        reference_end=end_s,
        reference_seconds=30.0,
        share=(end_s - start_s) / 30,
        score=0.9,
        speed=1.0,
        mirrored=False,
        placement=((0, 0), (1, 0), (1, 1), (0, 1)),
        every_frame_proved=True,
    )
    return replace(whole, **changes)


def record(journal, aired, feed="tv", jpeg=None):
    alert = Alert(aired, new_id(), feed, "ended", connection="only")
    with journal.transaction() as database:
        ledger.end(database, alert, 0, jpeg)
        spans.save(database, spans.Span(feed, "watched", aired.start_utc, aired.end_utc))
    return alert.id


def publish(journal, count=1):
    """Returns the ids of the new events."""
    for _ in range(count):
        journal.submit(lambda database: events.append(database, new_event("feed.up", "tv")))
    return [event["id"] for event in journal.commit()]


def journalled_events(state):
    with reading(state) as database:
        return [json.loads(entry.body) for entry in events.after(database, 0)]


def records(state):
    with reading(state) as database:
        return list(alerts.oldest_first(database, Selection()))


def coverage_log(state, **selected):
    with reading(state) as database:
        return list(coverage.intervals(database, Selection(**selected)))


def eventually(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.02)
    return result
