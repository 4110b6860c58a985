"""Events in the order that they happened, and how far each destination has received them."""

import json
import time
from sqlite3 import Connection
from typing import NamedTuple

from ccdd.daemon.events import Event


class Entry(NamedTuple):
    position: int
    id: str
    time_utc: float
    body: str
    """The event as JSON: the same bytes at every delivery."""


def append(database: Connection, event: Event, scan_id: str | None = None) -> None:
    """An upload's event gains its particulars when it is read, so that they are stored in one place only."""
    database.execute(
        "INSERT INTO events (id, time_utc, scan, body) VALUES (?, ?, ?, ?)",
        (event["id"], time.time(), scan_id, json.dumps(event)),
    )


def after(database: Connection, position: int, limit: int = -1) -> list[Entry]:
    query = (
        "SELECT position, events.id, time_utc, body, particulars FROM events "
        "LEFT JOIN scans ON scans.id = scan WHERE position > ? ORDER BY position LIMIT ?"
    )
    return [
        Entry._make(
            [*columns, json.dumps(json.loads(body) | json.loads(particulars)) if particulars else body]
        )
        for *columns, body, particulars in database.execute(query, (position, limit))
    ]


def last_position(database: Connection) -> int:
    """It never falls, even when retention has removed every event."""
    return database.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]


def position_of(database: Connection, event_id: str) -> int | None:
    row = database.execute("SELECT position FROM events WHERE id = ?", (event_id,)).fetchone()
    return row[0] if row else None


def delivered_position(database: Connection, destination: str) -> int | None:
    row = database.execute("SELECT position FROM deliveries WHERE destination = ?", (destination,)).fetchone()
    return row[0] if row else None


def mark_delivered(database: Connection, destination: str, position: int) -> None:
    database.execute("INSERT OR REPLACE INTO deliveries VALUES (?, ?)", (destination, position))
