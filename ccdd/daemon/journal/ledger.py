"""An alert's life in the journal. Each step changes the record and makes its event in one transaction."""

from dataclasses import replace
from sqlite3 import Connection

from ccdd.airings.record import Airing
from ccdd.daemon.events import new_event
from ccdd.daemon.journal import alerts, events, repeats, reviews
from ccdd.daemon.journal.alerts import Alert
from ccdd.daemon.journal.reviews import Review

# How far the host's clock may place the same frame apart on two connections.
CONTINUOUS_SLACK_S = 3.0
# A player that joins HLS is given the last few segments, which may have been seen already.
SEGMENTED_SLACK_S = 30.0
# Within one connection, only an airing that played on through a long dropout is the same.
ONE_CLOCK_SLACK_S = 0.5
_KNOWN_ONLY_AT_THE_END = ("end", "query_end", "reference_end", "share", "faults", "interrupted", "evidence")


def start(database: Connection, alert: Alert, slack_s: float, evidence_jpeg: bytes | None = None) -> None:
    """The picture serves if a crash cuts the airing short."""
    if _record_of(database, alert, slack_s):
        alerts.save(database, replace(alert, status="repeat"))
    else:
        alerts.save(database, alert, evidence_jpeg)
        _tell_start(database, alert)


def update(database: Connection, alert_id: str, airing: Airing) -> None:
    if alert := alerts.by_id(database, alert_id):
        alerts.save(database, replace(alert, airing=airing))


def end(database: Connection, alert: Alert, slack_s: float, evidence_jpeg: bytes | None = None) -> None:
    """Make the alert a record with its final values and status, or add it to the record of its airing."""
    if record := _record_of(database, alert, slack_s):
        withdraw(database, alert.id)
        _revise(database, record, alert, evidence_jpeg)
        return
    if not _was_told(database, alert.id):
        _tell_start(database, replace(alert, status="open"))
    if evidence_jpeg:
        # The start's picture may show another reference.
        alerts.delete_evidence(database, alert.id)
    _close(database, alert, evidence_jpeg)


def add_found(database: Connection, found: Alert, slack_s: float, evidence_jpeg: bytes | None) -> None:
    """Record what back-search found. Records that gave its airtime to other references give way."""
    outdone = [
        record
        for record in alerts.closed_since(database, found.feed, found.airing.start_utc)
        if repeats.is_outdone(record.airing, found.airing)
    ]
    if not outdone:
        end(database, found, slack_s, evidence_jpeg)
        return
    first, *others = outdone
    for record in others:
        withdraw(database, record.id)
    # The first is reopened with the new values, less the evidence picture of the other reference.
    successor = replace(found, id=first.id, revision=first.revision)
    alerts.delete(database, first.id)
    alerts.save(database, replace(successor, status="open"))
    end(database, successor, slack_s, evidence_jpeg)


def withdraw(database: Connection, alert_id: str) -> None:
    if alert := _was_told(database, alert_id):
        event = new_event("copy.withdrawn", alert.feed, alert=alert.id, reference=alert.airing.reference)
        events.append(database, event)
    alerts.delete(database, alert_id)


def review(database: Connection, alert: Alert, said: Review) -> None:
    reviews.add(database, "alert", alert.id, said)
    if alert.review != said.verdict:
        alerts.set_review(database, alert.id, said.verdict)
        details = {"alert": alert.id, "reference": alert.airing.reference, "review": said.verdict}
        events.append(database, new_event("copy.reviewed", alert.feed, **details))


def interrupt(database: Connection, feed: str | None = None) -> None:
    """Close what a lost worker or daemon left on air, with its last running values."""
    for alert in alerts.on_air(database):
        if feed in (None, alert.feed):
            slack_s = SEGMENTED_SLACK_S if alert.status == "repeat" else CONTINUOUS_SLACK_S
            end(database, replace(alert, status="interrupted"), slack_s)


def _record_of(database: Connection, alert: Alert, slack_s: float) -> Alert | None:
    """The record that an earlier sighting of the same airing made."""
    seen = alert.airing
    since_utc = seen.start_utc - seen.reference_start / seen.speed - slack_s
    records = [
        record
        for record in alerts.closed_since(database, alert.feed, since_utc)
        if repeats.is_same_airing(
            record.airing, seen, ONE_CLOCK_SLACK_S if _on_one_clock(record, alert) else slack_s
        )
    ]
    return min(records, key=lambda record: repeats.disagreement_s(record.airing, seen), default=None)


def _on_one_clock(one: Alert, other: Alert) -> bool:
    return one.connection is not None and one.connection == other.connection


def _revise(database: Connection, record: Alert, seen: Alert, evidence_jpeg: bytes | None) -> None:
    beyond_s = seen.airing.reference_end - record.airing.reference_end
    saw_the_end = seen.status == "ended" and beyond_s > -repeats.NEWS_S
    revised = replace(
        record,
        airing=repeats.merged(record.airing, seen.airing),
        status=seen.status if saw_the_end or beyond_s >= repeats.NEWS_S else record.status,
    )
    is_news = revised != record
    revised = replace(revised, connection=seen.connection or record.connection)
    if is_news:
        _close(database, revised, evidence_jpeg)
    else:
        alerts.save(database, revised, evidence_jpeg)


def _close(database: Connection, alert: Alert, evidence_jpeg: bytes | None) -> None:
    alert = replace(
        alert, revision=alert.revision + 1, has_evidence=alert.has_evidence or bool(evidence_jpeg)
    )
    alerts.save(database, alert, evidence_jpeg)
    events.append(database, new_event("copy.ended", **alert.as_json()))


def _was_told(database: Connection, alert_id: str) -> Alert | None:
    alert = alerts.by_id(database, alert_id)
    return alert if alert and alert.status != "repeat" else None


def _tell_start(database: Connection, alert: Alert) -> None:
    known = {name: value for name, value in alert.as_json().items() if name not in _KNOWN_ONLY_AT_THE_END}
    events.append(database, new_event("copy.started", **known))
