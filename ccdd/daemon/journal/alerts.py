"""The table of alerts, one for each airing, and their evidence pictures."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, tzinfo
from sqlite3 import Connection
from typing import Any, Literal, get_args

from ccdd.airings.record import Airing, Fault
from ccdd.daemon.events import iso_time
from ccdd.daemon.journal import paging
from ccdd.daemon.journal.database import storable
from ccdd.daemon.journal.paging import Mark, Window, one_or_all
from ccdd.daemon.journal.reviews import REVIEW_STATES, ReviewState

Status = Literal["open", "repeat", "ended", "interrupted"]
"""A `repeat` is on air and seems to be recorded already, so nobody is told of it."""
ToldStatus = Literal["open", "ended", "interrupted"]

_SELECT = """
SELECT airing, id, feed, status, revision, connection, back_search,
    EXISTS (SELECT 1 FROM evidence WHERE alert = id), review
FROM alerts
"""


@dataclass(frozen=True, slots=True)
class Alert:
    airing: Airing
    id: str
    feed: str
    status: Status = "open"
    revision: int = 0
    """How many `copy.ended` events it has had."""
    connection: str | None = None
    """Names the connection on which it was last seen live."""
    back_search: bool = False
    has_evidence: bool = False
    review: ReviewState = "pending"

    def as_json(self, zone: tzinfo = UTC) -> dict[str, Any]:
        airing = asdict(self.airing)
        return {
            "alert": self.id,
            "feed": self.feed,
            "status": self.status,
            "revision": self.revision,
            "start": iso_time(airing.pop("start_utc"), zone),
            "end": iso_time(airing.pop("end_utc"), zone),
            **airing,
            "ambiguous": bool(self.airing.ambiguous_with),
            "interrupted": self.status == "interrupted",
            "back_search": bool(self.back_search),
            "review": self.review,
            "evidence": f"/v1/alerts/{self.id}/evidence" if self.has_evidence else None,
        }


@dataclass(frozen=True, slots=True)
class Selection:
    """An airing belongs to the period in which it starts, so that no two periods both bill it."""

    from_utc: float | None = None
    to_utc: float | None = None
    feed: str | None = None
    reference: str | None = None


def save(database: Connection, alert: Alert, evidence_jpeg: bytes | None = None) -> None:
    """An alert keeps the first evidence picture that it is given."""
    airing = alert.airing
    values = {
        "id": alert.id,
        "feed": alert.feed,
        "reference": storable(airing.reference),
        "start_utc": airing.start_utc,
        "end_utc": airing.end_utc,
        "status": alert.status,
        "revision": alert.revision,
        "connection": alert.connection,
        "back_search": alert.back_search,
        "airing": json.dumps(asdict(airing)),
    }
    columns, places = ", ".join(values), ", ".join(f":{name}" for name in values)
    database.execute(
        f"INSERT INTO alerts ({columns}) VALUES ({places}) "
        f"ON CONFLICT (id) DO UPDATE SET ({columns}) = ({places})",
        values,
    )
    if evidence_jpeg:
        row = alert.id, time.time(), evidence_jpeg
        database.execute("INSERT OR IGNORE INTO evidence VALUES (?, ?, ?)", row)


def set_review(database: Connection, alert_id: str, review: ReviewState) -> None:
    database.execute("UPDATE alerts SET review = ? WHERE id = ?", (review, alert_id))


def delete(database: Connection, alert_id: str) -> None:
    database.execute("DELETE FROM alerts WHERE id = ?", (alert_id,))


def delete_evidence(database: Connection, alert_id: str) -> None:
    database.execute("DELETE FROM evidence WHERE alert = ?", (alert_id,))


def by_id(database: Connection, alert_id: str) -> Alert | None:
    return next(_where(database, "id = ?", storable(alert_id)), None)


def evidence_jpeg(database: Connection, alert_id: str) -> bytes | None:
    row = database.execute("SELECT jpeg FROM evidence WHERE alert = ?", (alert_id,)).fetchone()
    return row[0] if row else None


def on_air(database: Connection) -> list[Alert]:
    return list(_where(database, "status IN ('open', 'repeat')"))


def closed_since(database: Connection, feed: str, since_utc: float) -> list[Alert]:
    condition = "feed = ? AND end_utc >= ? AND +status IN ('ended', 'interrupted') ORDER BY end_utc"
    return list(_where(database, condition, feed, since_utc))


def oldest_first(database: Connection, selection: Selection) -> Iterator[Alert]:
    condition, values = _condition(selection)
    return _where(database, f"{condition} ORDER BY start_utc, id", *values)


def newest_first(
    database: Connection,
    window: Window,
    feed: str | None = None,
    reference: str | None = None,
    status: ToldStatus | None = None,
    review: ReviewState | None = None,
) -> list[Mark]:
    named = {"feed": feed, "reference": reference}
    leading = {column: [storable(value)] for column, value in named.items() if value is not None}
    kinds = {"status": one_or_all(status, get_args(ToldStatus)), "review": one_or_all(review, REVIEW_STATES)}
    source = f"alerts INDEXED BY alerts_by_{'_and_'.join(leading) or 'kind'}"
    return paging.newest_first(database, source, ("start_utc", "id"), {**leading, **kinds}, window)


def _condition(selection: Selection) -> tuple[str, list[object]]:
    tests = {
        "status != ?": "repeat",
        "start_utc >= ?": selection.from_utc,
        "start_utc < ?": selection.to_utc,
        "feed = ?": selection.feed,
        "reference = ?": selection.reference and storable(selection.reference),
    }
    asked = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(asked), list(asked.values())


def _where(database: Connection, condition: str, *values: object) -> Iterator[Alert]:
    for airing, *columns in database.execute(f"{_SELECT} WHERE {condition}", values):
        yield Alert(_airing(json.loads(airing)), *columns)


def _airing(stored: dict[str, Any]) -> Airing:
    stored["placement"] = tuple(map(tuple, stored["placement"]))
    stored["faults"] = tuple(Fault(**fault) for fault in stored["faults"])
    stored["ambiguous_with"] = tuple(stored["ambiguous_with"])
    return Airing(**stored)
