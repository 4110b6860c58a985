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


def append(database: Connection, event: Event) -> None:
    database.execute(
        "INSERT INTO events (id, time_utc, body) VALUES (?, ?, ?)",
        (event["id"], time.time(), json.dumps(event)),
    )


def after(database: Connection, position: int, limit: int = -1) -> list[Entry]:
    query = "SELECT position, id, time_utc, body FROM events WHERE position > ? ORDER BY position LIMIT ?"
    return list(map(Entry._make, database.execute(query, (position, limit))))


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
