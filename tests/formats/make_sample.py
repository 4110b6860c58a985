"""Makes the sample of a new format: `python -m tests.formats.make_sample tests/formats/N`.

A sample that has been released is never made again, since every later version must open it as it is.
"""

import gzip
import itertools
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from ccdd.concepts import references as tagged
from ccdd.daemon.journal import events
from ccdd.daemon.journal.database import FILE_NAME
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.roster import NewFeed, Roster
from ccdd.demo import footage
from ccdd.index import writing
from ccdd.index.catalogue import Labels
from ccdd.index.store import DATA_FILE, create_store
from ccdd.ingest.committing import commit
from ccdd.ingest.jobs import Job, Request
from ccdd.ingest.preparing import prepare
from tests.daemon import journalling
from tests.daemon.uploads.screening import screening
from tests.formats.reading import DESTINATION, index_contents, journal_contents
from tests.index.entries import small_vocabulary, tiny_video


def make_index(scratch):
    """Two videos and a photo, with labels and tags, and the postings of a removed video."""
    store = create_store(scratch / "index", small_vocabulary())
    cv2.imwrite(str(scratch / "poster.jpg"), next(footage.clip(4, 1)))
    files = [
        footage.write(scratch / "advert.mp4", footage.clip(1, 5.2)),
        tiny_video(scratch / "été.mp4", 2, 1),
        tiny_video(scratch / "removed.mp4", 3),
        scratch / "poster.jpg",
    ]
    for file in files:
        prepared = prepare(Job(Request(file), file.stem, f"/archive/{file.name}"), store.vocabulary, scratch)
        assert commit(store, prepared).outcome == "added"
    writing.remove(store, ["removed"])
    writing.relabel(store, "été", lambda _: Labels("Été", disabled=True, excluded_s=((0.2, 0.6),)))
    advert = writing.relabel(store, "advert", lambda _: Labels("Spring sale", "Acme", "Adverts"))
    tagged.store_tags(
        advert, tagged.Tags("0" * 16, ["beach"], np.array([[0, 4, 0.25], [4, 5.2, 0.75]])), store
    )
    return store


def make_query(path):
    """Seconds 1 to 5 of the advert."""
    frames = itertools.islice(footage.clip(1, 5), footage.FPS, None)
    small = (cv2.resize(frame, (320, 180), interpolation=cv2.INTER_AREA) for frame in frames)
    return footage.write(path, small, options={"crf": "36", "g": "50"})


def make_journal(state, index, query):
    """A row in every table."""
    with screening(index, state, workers=1) as daemon:
        (claim,) = daemon.caller.scan(query, key="first", external_id="u-1", uploader="anyone")["claims"]
        daemon.caller.claim_with_clip(claim)
        review = {"verdict": "confirmed", "note": "A sample."}
        daemon.caller.post(f"/v1/claims/{claim['id']}/reviews", json=review).raise_for_status()
        jpeg = cv2.imencode(".jpg", np.zeros((8, 8), np.uint8))[1].tobytes()
        alert = journalling.record(daemon.supervisor.journal, journalling.airing(), jpeg=jpeg)
        daemon.caller.post(f"/v1/alerts/{alert}/reviews", json=review).raise_for_status()
    with Journal(state) as journal:
        journalling.record(journal, journalling.airing(journalling.NOON_UTC + 60, end_s=20))
        Roster(journal, []).add(NewFeed(name="tv", url="udp://127.0.0.1:5000", programme=3))
        with journal.transaction() as database:
            events.mark_delivered(database, DESTINATION, 1)
        contents = journal_contents(journal)
    with closing(sqlite3.connect(state / FILE_NAME)) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            assert database.execute(f"SELECT 1 FROM {table}").fetchone(), f"Give the table {table} a row."
    return contents


def main(sample):
    sample.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        store, state = make_index(Path(folder)), Path(folder, "state")
        contents = {"index": index_contents(store)}
        contents["journal"] = make_journal(state, store.path, make_query(sample / "query.mp4"))
        for file in (store.path / DATA_FILE, state / FILE_NAME):
            (sample / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
    (sample / "contents.json").write_text(json.dumps(contents, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
