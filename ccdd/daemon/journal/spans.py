"""What is known of each feed's time. Only watching is taken on trust: time without a span was not watched."""

import math
from collections.abc import Collection
from dataclasses import astuple, dataclass, field
from sqlite3 import Connection
from typing import Literal

from ccdd.daemon.events import new_id

Kind = Literal[
    "disk full", "skipped", "black", "frozen", "watched", "down", "starting", "running", "not declared"
]
"""Spans overlap. `running` lasts while the daemon has the feed, whatever becomes of it."""


@dataclass(frozen=True, slots=True)
class Span:
    feed: str
    kind: Kind
    start_utc: float
    end_utc: float
    detail: str = ""
    id: str = field(default_factory=new_id)


_COLUMNS = "feed, kind, start_utc, end_utc, detail, id"


def save(database: Connection, span: Span) -> None:
    database.execute(f"INSERT OR REPLACE INTO spans ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", astuple(span))


def touching(database: Connection, feed: str, from_utc: float, to_utc: float) -> list[Span]:
    query = f"SELECT {_COLUMNS} FROM spans WHERE feed = ? AND end_utc > ? AND start_utc < ?"
    return [Span(*row) for row in database.execute(query, (feed, from_utc, to_utc))]


def first_known_utc(database: Connection) -> dict[str, float]:
    """Every feed of the journal, and when its record begins."""
    return dict(database.execute("SELECT feed, min(start_utc) FROM spans GROUP BY feed ORDER BY feed"))


def note_declared(database: Connection, declared: Collection[str], now_utc: float) -> None:
    """From now on, the feeds that are not among these are not meant to be watched."""
    retired = dict(database.execute("SELECT feed, id FROM spans WHERE end_utc = ?", (math.inf,)))
    for feed in declared & retired.keys():
        database.execute("UPDATE spans SET end_utc = ? WHERE id = ?", (now_utc, retired[feed]))
    for (feed,) in database.execute("SELECT DISTINCT feed FROM spans").fetchall():
        if feed not in declared and feed not in retired:
            save(database, Span(feed, "not declared", now_utc, math.inf))
