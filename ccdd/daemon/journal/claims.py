"""The table of claims: one for each reference that an upload holds."""

import json
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any, Literal

from ccdd.daemon.events import iso_time
from ccdd.daemon.journal import paging
from ccdd.daemon.journal.database import storable
from ccdd.daemon.journal.paging import Mark, Window, one_or_all
from ccdd.daemon.journal.reviews import REVIEW_STATES, ReviewState
from ccdd.daemon.journal.scans import Upload
from ccdd.decisions.rules import DECISIONS, Decision

ExhibitStatus = Literal["pending", "ready", "failed"]

_SELECT = "SELECT ruling, grounds, exhibit, id, scan, time_utc, back_search, status, exhibit_status"


@dataclass(frozen=True, slots=True)
class Claim:
    ruling: dict[str, Any] = field(hash=False)
    """The reference, how much of it was found, and what which rule said."""
    grounds: dict[str, Any] = field(hash=False)
    """The rule's terms and the reference's version, as they were then."""
    exhibit: dict[str, Any] | None = field(hash=False)
    """The layout of its clip, or why there is none."""
    id: str
    scan: str
    time_utc: float
    back_search: bool = False
    status: ReviewState = "pending"
    exhibit_status: ExhibitStatus = "pending"

    @property
    def reference(self) -> str:
        return self.ruling["reference"]

    @property
    def decision(self) -> Decision:
        """A reviewer settles what the rule left open, and may overrule it only in the upload's favour."""
        if self.status == "dismissed":
            return "allow"
        ruled = self.ruling["decision"]
        return "block" if (self.status, ruled) == ("confirmed", "review") else ruled

    def copies_in(self, upload: Upload) -> list[dict[str, Any]]:
        return [copy for copy in upload.result["copies"] if copy["reference"] == self.reference]

    def brief(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "status": self.status,
            **self.ruling,
            "decision": self.decision,
            "time": iso_time(self.time_utc),
            "back_search": bool(self.back_search),
        }


def add(database: Connection, claim: Claim) -> None:
    """It repeats some of its scan's columns, so that scans can be listed by reference."""
    database.execute(
        "INSERT INTO claims (scan, received_utc, uploader_digest, id, reference, time_utc, back_search, "
        "decision, ruling, grounds) SELECT id, received_utc, uploader_digest, ?, ?, ?, ?, ?, ?, ? "
        "FROM scans WHERE id = ?",
        (
            *(claim.id, storable(claim.reference), claim.time_utc, claim.back_search, claim.decision),
            *(json.dumps(claim.ruling), json.dumps(claim.grounds), claim.scan),
        ),
    )


def set_status(database: Connection, claim: Claim) -> None:
    values = claim.status, claim.decision, claim.id
    database.execute("UPDATE claims SET (status, decision) = (?, ?) WHERE id = ?", values)


def set_scan_decision(database: Connection, scan_id: str, decision: Decision) -> None:
    database.execute("UPDATE claims SET scan_decision = ? WHERE scan = ?", (decision, scan_id))


def set_exhibit(database: Connection, claim_id: str, status: ExhibitStatus, exhibit: dict[str, Any]) -> None:
    values = status, json.dumps(exhibit), claim_id
    database.execute("UPDATE claims SET (exhibit_status, exhibit) = (?, ?) WHERE id = ?", values)


def by_id(database: Connection, claim_id: str) -> Claim | None:
    return next(iter(_where(database, "id = ?", storable(claim_id))), None)


def of_scan(database: Connection, scan_id: str) -> list[Claim]:
    """The longest first."""
    return sorted(_where(database, "scan = ?", scan_id), key=lambda claim: -claim.ruling["seconds"])


def scans_that_lack_exhibits(database: Connection) -> list[str]:
    query = "SELECT scan FROM claims WHERE exhibit_status = 'pending' ORDER BY time_utc"
    return list(dict.fromkeys(scan_id for (scan_id,) in database.execute(query)))


def newest_first(
    database: Connection,
    window: Window,
    reference: str | None = None,
    status: ReviewState | None = None,
    decision: Decision | None = None,
) -> list[Mark]:
    choices = {"status": one_or_all(status, REVIEW_STATES), "decision": one_or_all(decision, DECISIONS)}
    if reference is not None:
        choices["reference"] = [storable(reference)]
    source = f"claims INDEXED BY claims_by_{'kind' if reference is None else 'reference'}"
    return paging.newest_first(database, source, ("time_utc", "id"), choices, window)


def _where(database: Connection, condition: str, *values: object) -> list[Claim]:
    rows = database.execute(f"{_SELECT} FROM claims WHERE {condition}", values)
    return [
        Claim(json.loads(ruling), json.loads(grounds), json.loads(exhibit), *columns)
        for ruling, grounds, exhibit, *columns in rows
    ]
