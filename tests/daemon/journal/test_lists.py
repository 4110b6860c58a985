import itertools
import random
import re
from dataclasses import replace
from functools import partial

import pytest

from ccdd.daemon.events import new_id
from ccdd.daemon.journal import alerts, claims, docket, retention, scans
from ccdd.daemon.journal.alerts import Alert
from ccdd.daemon.journal.paging import Window
from ccdd.daemon.journal.reviews import Review
from ccdd.daemon.journal.scans import Filters, Particulars, Upload
from ccdd.decisions.judging import judge
from ccdd.decisions.rules import Rules
from ccdd.matching.events import Copy
from ccdd.matching.results import Scan
from tests.daemon.journalling import airing


@pytest.fixture
def database(journal):
    with journal.transaction() as database:
        yield database


def add_upload(database, received_utc, references, name="a.mp4", **particulars):
    upload = Upload(Particulars(name, "0" * 64, 1, **particulars), {}, new_id(), received_utc)
    copies = tuple(Copy(reference, 0, 9, 0, 9, 0.9, 1, False, ()) for reference in references)
    scan = Scan("", "match" if copies else "clean", 60, True, copies)
    scans.add(database, upload, None)
    return docket.finish(database, upload, scan, judge(scan, {}, Rules()))


def all_pages(newest_first):
    marks = []
    while page := newest_first(Window(3, 2, 9, marks[-1] if marks else None)):
        marks += page
    return marks


def test_pages_of_alerts_hold_what_a_plain_search_finds(database):
    chance, rows = random.Random(1), {}
    values = ("ab", "xy", ("open", "ended", "interrupted"), ("pending", "dismissed"))
    for _ in range(200):
        feed, reference, status, review = row = tuple(map(chance.choice, values))
        alert = Alert(airing(chance.randrange(11), reference=reference), new_id(), feed, status)
        alerts.save(database, alert)
        alerts.set_review(database, alert.id, review)
        alerts.save(database, replace(alert, id=new_id(), status="repeat"))
        rows[alert.airing.start_utc, alert.id] = row
    for wanted in itertools.product(*([None, *each] for each in values)):
        expected = [
            mark
            for mark, row in sorted(rows.items(), reverse=True)
            if 2 <= mark[0] < 9 and all(one in (None, value) for one, value in zip(wanted, row, strict=True))
        ]
        assert all_pages(lambda window: alerts.newest_first(database, window, *wanted)) == expected  # noqa: B023


def test_pages_of_scans_hold_what_a_plain_search_finds(database):
    chance, records = random.Random(2), {}
    for _ in range(80):
        people = {"uploader": chance.choice("uv"), "external_id": chance.choice("ef")}
        upload = add_upload(database, chance.randrange(11), chance.choice(["", "x", "xy"]), **people)
        for claim in claims.of_scan(database, upload.id)[: chance.randrange(2)]:
            docket.review(database, claim, Review("confirmed", ""))
        records[upload.received_utc, upload.id] = docket.scan_json(database, upload.id)
    values = {"status": ["done", "queued"], "outcome": ["match", "clean"], "decision": ["review", "block"]}
    values |= {"reference": ["y"], "external_id": ["e"], "uploader": ["u"]}

    def has(record, name, value):
        claimed = [claim["reference"] for claim in record["claims"]]
        return value is None or (value in claimed if name == "reference" else record[name] == value)

    for chosen in itertools.product(*([None, *each] for each in values.values())):
        wanted = dict(zip(values, chosen, strict=True))
        expected = [
            mark
            for mark, record in sorted(records.items(), reverse=True)
            if 2 <= mark[0] < 9 and all(has(record, *pair) for pair in wanted.items())
        ]
        assert all_pages(partial(scans.newest_first, database, Filters(**wanted), running=[])) == expected


def test_the_daemons_own_queries_keep_to_their_narrow_indexes(database):
    """Without statistics, SQLite would as soon walk through all of a feed's alerts."""
    statements = []
    database.set_trace_callback(statements.append)
    alerts.closed_since(database, "tv", 0)
    retention.forget(database, retention.Retention(), 0, 0)
    scans.queued(database)
    claims.scans_that_lack_exhibits(database)
    database.set_trace_callback(None)
    queries = [statement for statement in statements if re.search(r"FROM (alerts|scans|claims)", statement)]
    plans = [str(database.execute(f"EXPLAIN QUERY PLAN {query}").fetchall()) for query in queries]
    used = [re.search(r"INDEX ((alerts|scans|claims)_\w+)", plan)[1] for plan in plans]
    assert used == ["alerts_by_end", "alerts_by_start", "scans_by_kind", "claims_without_exhibit"]


def test_no_stale_copy_of_a_purged_upload_stays_in_any_page(journal):
    """Rows of mixed lengths, deleted at random, make SQLite move the rest between pages."""
    chance, ids = random.Random(3), {}
    with journal.transaction() as database:
        for number in range(6000):
            ids[number], mark = f"{number:036}", f"<{number}>" * int(chance.expovariate(1 / 30) + 3)
            scans.add(database, Upload(Particulars(mark, "", 1), {}, ids[number], number), None)
    with journal.transaction() as database:
        for number in chance.sample(sorted(ids), 4500):
            scans.delete(database, ids.pop(number))
    assert journal.empty_log()
    stored = b"".join(path.read_bytes() for path in journal.state.glob("journal.*"))
    assert set(map(int, re.findall(rb"<([0-9]+)><\1><\1>", stored))) == set(ids)


def test_an_upload_outlasts_its_retention_until_its_events_are_delivered(database):
    upload = add_upload(database, 5, "")
    assert scans.expired(database, 6, delivered_position=0, limit=9) == []
    assert scans.expired(database, 5, delivered_position=1, limit=9) == []
    assert scans.expired(database, 6, delivered_position=1, limit=9) == [upload.id]
