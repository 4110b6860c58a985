"""What people said of claims and alerts. A review is never changed: a later one overrules it."""

import json
from dataclasses import asdict, dataclass
from sqlite3 import Connection
from typing import Any, Literal, get_args

from ccdd.daemon.journal.database import PADDING

Verdict = Literal["confirmed", "dismissed"]
ReviewState = Literal["pending", "confirmed", "dismissed"]
REVIEW_STATES = get_args(ReviewState)
Subject = Literal["claim", "alert"]


@dataclass(frozen=True, slots=True)
class Review:
    verdict: Verdict
    time: str
    note: str = ""
    reviewer: str | None = None
    """As the caller gave it."""
    token: str | None = None
    """The name of the token that came with it."""
    excluded: tuple[tuple[float, float], ...] = ()
    """The parts of the reference that it has taken out of matching."""


def add(database: Connection, subject: Subject, subject_id: str, review: Review) -> None:
    query = f"INSERT INTO reviews ({subject}, padding, body) VALUES (?, {PADDING}, ?)"
    database.execute(query, (subject_id, json.dumps(asdict(review))))


def of(database: Connection, subject: Subject, subject_id: str) -> list[dict[str, Any]]:
    """Oldest first."""
    query = f"SELECT body FROM reviews WHERE {subject} = ? ORDER BY position"
    return [json.loads(body) for (body,) in database.execute(query, (subject_id,))]
