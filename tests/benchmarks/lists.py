"""Times every combination of the lists' filters over HTTP, on a journal of made-up records.

    python -m tests.benchmarks.lists INDEX STATE --alerts 1000000

A new STATE is filled, and kept. Each filter is left out, or given a common, a rare or an unknown value.
The commonest feed never airs the commonest reference, which is the worst case for an index on either alone.
"""

import argparse
import gc
import itertools
import json
import random
import sys
import time
from dataclasses import asdict
from pathlib import Path

from ccdd.daemon.events import iso_time, new_id
from ccdd.daemon.journal import docket, scans
from ccdd.daemon.journal.scans import Particulars, Upload
from ccdd.daemon.journal.writer import Journal
from ccdd.decisions.judging import judge
from ccdd.decisions.rules import Rules
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.matching.events import Copy
from ccdd.matching.results import Scan
from tests.daemon.journalling import airing
from tests.daemon.uploads.screening import Caller

PERIOD_S = 300 * 86_400
WITHIN_S = 0.1
NOW_UTC = time.time()
REFERENCES = ["reference0", "reference1999", "unknown"]
REVIEWS = ["pending", "dismissed"]
DECISIONS = ["review", "block"]
FILTERS = {
    "alerts": {
        "feed": ["feed0", "feed39", "unknown"],
        "reference": REFERENCES,
        "status": ["ended", "interrupted", "open"],
        "review": REVIEWS,
    },
    "claims": {"reference": REFERENCES, "status": REVIEWS, "decision": DECISIONS},
    "scans": {
        "reference": ["reference0", "unknown"],
        "status": ["done", "running"],
        "outcome": ["clean", "unreadable"],
        "decision": DECISIONS,
        "external_id": ["video7"],
        "uploader": ["uploader0"],
    },
}
PERIODS = [
    {},
    {"from": iso_time(NOW_UTC - PERIOD_S / 2), "to": iso_time(NOW_UTC - PERIOD_S / 2 + 86_400)},
    {"to": iso_time(NOW_UTC), "page": f"{NOW_UTC - 0.9 * PERIOD_S}_0"},
]


def skewed(chance, count):
    """0 is drawn about half the time."""
    return 0 if chance.random() < 0.5 else chance.randrange(count)


def alert_rows(chance, count):
    stored = asdict(airing())
    for number in range(count):
        start_utc, feed = NOW_UTC - PERIOD_S * (1 - number / count), skewed(chance, 40)
        reference = f"reference{skewed(chance, 2000) or int(feed == 0)}"
        status = "interrupted" if chance.random() < 0.001 else "ended"
        review = "dismissed" if chance.random() < 0.0001 else "pending"
        values = json.dumps(
            stored | {"reference": reference, "start_utc": start_utc, "end_utc": start_utc + 30}
        )
        yield new_id(), f"feed{feed}", reference, start_utc, start_utc + 30, status, review, values


def add_upload(database, chance, number, received_utc):
    particulars = Particulars("a.mp4", "0" * 64, 1, f"video{number}", f"uploader{skewed(chance, 1000)}")
    upload = Upload(particulars, {}, new_id(), received_utc)
    copy = Copy(
        f"reference{skewed(chance, 2000)}", 0, 9, 0, 9, 0.9, 1, False, ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    scan = Scan("", "match", 60, True, (copy,)) if chance.random() < 0.5 else Scan("", "clean", 60, True)
    scans.add(database, upload, None)
    docket.finish(database, upload, scan, judge(scan, {}, Rules()))


def fill(state, alerts, uploads):
    chance = random.Random(0)
    with Journal(state) as journal, journal.transaction() as database:
        database.execute("PRAGMA cache_size = -1000000")
        database.executemany(
            "INSERT INTO alerts (id, feed, reference, start_utc, end_utc, status, review, airing, revision, "
            "back_search) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, 0)",
            alert_rows(chance, alerts),
        )
        for number in range(uploads):
            add_upload(database, chance, number, NOW_UTC - PERIOD_S * (1 - number / uploads))
        database.execute("UPDATE claims SET time_utc = received_utc, exhibit_status = 'failed'")


def time_list(caller, name):
    timed = []
    for values in itertools.product(*([None, *values] for values in FILTERS[name].values())):
        for period in PERIODS:
            query = {key: value for key, value in zip(FILTERS[name], values, strict=True) if value} | period
            began_s = time.perf_counter()
            rows = caller.read(f"/v1/{name}", **query)[name]
            timed.append((time.perf_counter() - began_s, len(rows), str(query)))
    timed.sort()
    full_s = [seconds for seconds, rows, _ in timed if rows == 100]
    print(
        f"{name}: {len(timed)} queries; median full page {1000 * full_s[len(full_s) // 2]:.1f} ms; "
        f"the slowest took {1000 * timed[-1][0]:.1f} ms: {timed[-1][2]}"
    )
    return timed[-1][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("state", type=Path)
    parser.add_argument("--alerts", type=int, default=1_000_000)
    parser.add_argument("--uploads", type=int, default=100_000)
    arguments = parser.parse_args()
    if not arguments.state.exists():
        fill(arguments.state, arguments.alerts, arguments.uploads)
    daemon = DaemonProcess(arguments.index, {}, state=arguments.state)
    with daemon, Caller(daemon.wait_until_ready()) as caller:
        began_s = time.perf_counter()
        caller.get("/readyz")
        print(
            f"The first request, in which the routes are set up, took {time.perf_counter() - began_s:.3f} s"
        )
        gc.freeze()
        slowest_s = max(time_list(caller, name) for name in FILTERS)
    return 0 if slowest_s < WITHIN_S else 1


if __name__ == "__main__":
    sys.exit(main())
