"""The table of uploads, each with its job's state and its result."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from sqlite3 import Connection
from typing import Any, Literal, get_args

from ccdd.daemon.events import iso_time
from ccdd.daemon.journal import paging
from ccdd.daemon.journal.database import PADDING, storable
from ccdd.daemon.journal.paging import Mark, Window, one_or_all
from ccdd.decisions.rules import DECISIONS, Decision
from ccdd.matching.results import Outcome

Status = Literal["queued", "running", "done", "cancelled"]
"""`running` is never stored: after a crash such a job is simply queued."""

_SELECT = "SELECT particulars, result, id, received_utc, status, finished_utc, revision, searched_number"


@dataclass(frozen=True, slots=True)
class Particulars:
    """All that can tell whose upload it was. It is stored once, where a purge erases it."""

    query: str
    sha256: str
    bytes: int
    external_id: str | None = None
    uploader: str | None = None


@dataclass(frozen=True, slots=True)
class Upload:
    particulars: Particulars
    result: dict[str, Any] = field(hash=False)
    """Empty until it is done. Then the scan's line, the decision and rule, and `for_the_rest`."""
    id: str
    received_utc: float
    status: Status = "queued"
    finished_utc: float | None = None
    revision: int = 0
    searched_number: int = -1
    """The references up to this number have been looked for in it."""

    def state_as_json(self) -> dict[str, Any]:
        """Without the particulars."""
        return {
            "status": self.status,
            "progress": 1.0 if self.status == "done" else None,
            "received": iso_time(self.received_utc),
            "finished": iso_time(self.finished_utc) if self.finished_utc else None,
            "revision": self.revision,
            **{name: value for name, value in self.result.items() if name != "for_the_rest"},
        }


@dataclass(frozen=True, slots=True)
class Filters:
    status: Status | None = None
    outcome: Outcome | None = None
    decision: Decision | None = None
    reference: str | None = None
    external_id: str | None = None
    uploader: str | None = None


def add(database: Connection, upload: Upload, idempotency_key: str | None) -> None:
    particulars = upload.particulars
    digests = map(_digest, (idempotency_key, particulars.external_id, particulars.uploader))
    database.execute(
        "INSERT INTO scans (id, received_utc, key_digest, external_digest, uploader_digest, padding, "
        f"particulars) VALUES (?, ?, ?, ?, ?, {PADDING}, ?)",
        (upload.id, upload.received_utc, *digests, json.dumps(asdict(particulars))),
    )


def update(database: Connection, upload: Upload) -> None:
    result = upload.result
    database.execute(
        "UPDATE scans SET (status, outcome, decision, finished_utc, revision, searched_number, result) "
        "= (?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
        (
            *(upload.status, result.get("outcome", ""), result.get("decision", ""), upload.finished_utc),
            *(upload.revision, upload.searched_number, json.dumps(result), upload.id),
        ),
    )


def delete(database: Connection, scan_id: str) -> None:
    """Its claims, their reviews and its events go with it."""
    database.execute("DELETE FROM scans WHERE id = ?", (scan_id,))


def by_id(database: Connection, scan_id: str) -> Upload | None:
    return next(iter(_where(database, "id = ?", storable(scan_id))), None)


def by_key(database: Connection, idempotency_key: str | None) -> Upload | None:
    return next(iter(_where(database, "key_digest = ?", _digest(idempotency_key))), None)


def queued(database: Connection) -> list[Upload]:
    return _where(database, "status = 'queued' AND outcome = '' AND decision = '' ORDER BY received_utc")


def expired(database: Connection, before_utc: float, delivered_position: int, limit: int) -> list[str]:
    """One stays for as long as a destination lacks an event of it."""
    query = (
        "SELECT id FROM scans INDEXED BY scans_by_time WHERE received_utc < ? AND status != 'queued' AND NOT "
        "EXISTS (SELECT 1 FROM events WHERE scan = scans.id AND position > ?) LIMIT ?"
    )
    return [scan_id for (scan_id,) in database.execute(query, (before_utc, delivered_position, limit))]


def newest_first(
    database: Connection, wanted: Filters, window: Window, running: Collection[str]
) -> list[Mark]:
    if wanted.reference is not None and wanted.external_id is None:
        return _with_claim_on(database, wanted.reference, wanted, window)
    status, tests = wanted.status, dict[str, object]()
    if status in ("queued", "running"):
        among = "IN" if status == "running" else "NOT IN"
        status, tests[f"+id {among} (SELECT value FROM json_each(?))"] = "queued", json.dumps(list(running))
    choices: dict[str, Any] = {
        "status": one_or_all(status, ("queued", "done", "cancelled")),
        "outcome": one_or_all(wanted.outcome, ("", *get_args(Outcome))),
        "decision": one_or_all(wanted.decision, ("", *DECISIONS)),
    }
    lead, named = "kind", {"uploader": wanted.uploader, "external": wanted.external_id}
    for name, text in named.items():
        if text is not None:
            lead, choices[f"{name}_digest"] = name, [_digest(text)]
    if wanted.reference is not None:
        # Few scans share an external id, so each can be looked at.
        claimed = "EXISTS (SELECT 1 FROM claims WHERE scan = scans.id AND reference = ?)"
        tests[claimed] = storable(wanted.reference)
    source = f"scans INDEXED BY scans_by_{lead}"
    return paging.newest_first(database, source, ("received_utc", "id"), choices, window, tests)


def _with_claim_on(database: Connection, reference: str, wanted: Filters, window: Window) -> list[Mark]:
    if wanted.status not in (None, "done") or wanted.outcome not in (None, "match"):
        return []
    choices: dict[str, Any] = {
        "reference": [storable(reference)],
        "scan_decision": one_or_all(wanted.decision, DECISIONS),
    }
    if wanted.uploader is not None:
        choices["uploader_digest"] = [_digest(wanted.uploader)]
    source = f"claims INDEXED BY claims_of_{'scans' if wanted.uploader is None else 'uploaders'}"
    return paging.newest_first(database, source, ("received_utc", "scan"), choices, window)


def _where(database: Connection, condition: str, *values: object) -> list[Upload]:
    return [
        Upload(Particulars(**json.loads(particulars)), json.loads(result), *columns)
        for particulars, result, *columns in database.execute(
            f"{_SELECT} FROM scans WHERE {condition}", values
        )
    ]


def _digest(text: str | None) -> bytes | None:
    """An index cannot be padded, so it holds this and not the caller's words."""
    return None if text is None else hashlib.blake2b(storable(text).encode(), digest_size=12).digest()
