"""All that a sample index and journal hold, as JSON, read as ccdd reads them."""

import hashlib
import json
from dataclasses import asdict

import cv2
import numpy as np

from ccdd.concepts import references as tagged
from ccdd.daemon.journal import alerts, claims, coverage, events, reviews, scans
from ccdd.daemon.journal.alerts import Selection
from ccdd.daemon.journal.database import reading
from ccdd.daemon.roster import Roster
from ccdd.index import attachments, catalogue, previews
from ccdd.index.entry import Entry
from ccdd.ingest.photos import PALETTE_ATTACHMENT
from tests.daemon.journalling import NOON_UTC

DESTINATION = "billing"


def index_contents(store):
    with store.read() as transaction:
        return _plain(
            {
                "vocabulary": store.vocabulary.fingerprint,
                "references": [_reference(transaction, name) for name in catalogue.ids(transaction)],
            }
        )


def journal_contents(journal):
    with reading(journal.state) as database:
        alert_ids, scan_ids = (
            [id for (id,) in database.execute(f"SELECT id FROM {table} ORDER BY id")]
            for table in ("alerts", "scans")
        )
        return _plain(
            {
                "alerts": [_alert(database, alert_id) for alert_id in alert_ids],
                "scans": [_scan(database, scan_id) for scan_id in scan_ids],
                "coverage": [
                    asdict(interval)
                    for interval in coverage.intervals(
                        database, Selection(from_utc=NOON_UTC, to_utc=NOON_UTC + 90)
                    )
                ],
                "events": [json.loads(entry.body) for entry in events.after(database, 0)],
                "delivered": events.delivered_position(database, DESTINATION),
                "feeds": {
                    name: [feed.location, feed.programme] for name, feed in Roster(journal, []).feeds.items()
                },
            }
        )


def _reference(transaction, name):
    entry = Entry.stored(transaction, name)
    jpegs = [previews.nearest(transaction, name, time_s) for time_s in previews.times_s(transaction, name)]
    tags, palette = (
        attachments.get(transaction, name, kind) for kind in (tagged.ATTACHMENT, PALETTE_ATTACHMENT)
    )
    return asdict(entry.reference) | {
        "keyframes": [
            [keyframe.time_s, _digest(keyframe.points.tobytes())] for keyframe in entry.keyframes()
        ],
        "previews": [
            [time_s, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape]
            for time_s, jpeg in jpegs
        ],
        "beach": tags and tagged.Tags.from_bytes(tags).scores("beach").tolist(),
        "palette": palette and _digest(palette),
    }


def _alert(database, alert_id):
    jpeg = alerts.evidence_jpeg(database, alert_id)
    extras = {"reviews": reviews.of(database, "alert", alert_id), "jpeg": jpeg and _digest(jpeg)}
    return alerts.by_id(database, alert_id).as_json() | extras


def _scan(database, scan_id):
    found = [
        asdict(claim) | {"reviews": reviews.of(database, "claim", claim.id)}
        for claim in claims.of_scan(database, scan_id)
    ]
    return asdict(scans.by_id(database, scan_id)) | {"claims": found}


def _digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def _plain(contents):
    return json.loads(json.dumps(contents))
