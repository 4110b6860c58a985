"""Removes what is old, a little at a time. SQLite reuses the room."""

from dataclasses import dataclass
from sqlite3 import Connection

DAY_S = 86_400
ROWS_AT_A_TIME = 2000


@dataclass(frozen=True, slots=True)
class Retention:
    days: float = 400
    evidence_days: float = 90


def forget(database: Connection, retention: Retention, now_utc: float, delivered_position: int) -> None:
    """Events after `delivered_position` stay, however old they are."""

    def delete(table: str, condition: str, *values: float) -> None:
        rows = f"SELECT rowid FROM {table} WHERE {condition} LIMIT {ROWS_AT_A_TIME}"
        database.execute(f"DELETE FROM {table} WHERE rowid IN ({rows})", values)

    before_utc = now_utc - retention.days * DAY_S
    delete("evidence", "time_utc < ?", now_utc - retention.evidence_days * DAY_S)
    delete("alerts", "start_utc < ?1 AND end_utc < ?1 AND +status IN ('ended', 'interrupted')", before_utc)
    among_oldest = f"position < (SELECT min(position) FROM events) + {ROWS_AT_A_TIME}"
    delete("events", f"{among_oldest} AND position <= ? AND time_utc < ?", delivered_position, before_utc)
    database.execute("DELETE FROM spans WHERE start_utc < ?1 AND end_utc < ?1", (before_utc,))
    # Otherwise a long span would make the forgotten time inside it look unwatched.
    database.execute("UPDATE spans SET start_utc = ?1 WHERE start_utc < ?1", (before_utc,))
