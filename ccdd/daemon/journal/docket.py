"""An upload's life in the journal. Each step changes its records and makes its event in one transaction."""

import time
from dataclasses import asdict, replace
from sqlite3 import Connection
from typing import Any

from ccdd.daemon.events import EventType, iso_time, new_event, new_id
from ccdd.daemon.journal import claims, events, reviews, scans
from ccdd.daemon.journal.claims import Claim
from ccdd.daemon.journal.reviews import Review
from ccdd.daemon.journal.scans import Upload
from ccdd.decisions.judging import Judgement, Ruling
from ccdd.decisions.rules import Rule, strictest
from ccdd.matching.results import Scan

DISMISSED, CONFIRMED = "default.dismissed", "default.confirmed"


def finish(database: Connection, upload: Upload, scan: Scan, judgement: Judgement) -> Upload:
    for ruling in judgement.rulings:
        claims.add(database, _new_claim(upload, ruling))
    result = {name: value for name, value in scan.as_json().items() if name != "query"}
    result["for_the_rest"] = judgement.for_the_rest.name, judgement.for_the_rest.decision
    done = replace(upload, status="done", finished_utc=time.time(), result=result)
    return _decide(database, done, "scan.finished")


def cancel(database: Connection, upload: Upload) -> None:
    cancelled = replace(upload, status="cancelled", finished_utc=time.time(), revision=1)
    scans.update(database, cancelled)
    _tell(database, cancelled, "scan.finished")


def add_found(database: Connection, upload: Upload, scan: Scan, judgement: Judgement) -> bool:
    """Claim the references that a second scan found and the first did not. Returns whether there were any."""
    claimed = {claim.reference for claim in claims.of_scan(database, upload.id)}
    new = {ruling.reference: ruling for ruling in judgement.rulings if ruling.reference not in claimed}
    if not new:
        scans.update(database, upload)
        return False
    for ruling in new.values():
        claims.add(database, replace(_new_claim(upload, ruling), back_search=True))
    copies = upload.result["copies"] + [asdict(copy) for copy in scan.copies if copy.reference in new]
    copies.sort(key=lambda copy: (copy["query_start"], copy["reference"]))
    revised = replace(upload, result=upload.result | {"outcome": "match", "copies": copies})
    _decide(database, revised, "scan.revised", cause="back_search")
    return True


def review(database: Connection, claim: Claim, said: Review) -> None:
    reviews.add(database, "claim", claim.id, said)
    if claim.status != said.verdict and (upload := scans.by_id(database, claim.scan)):
        claims.set_status(database, replace(claim, status=said.verdict))
        _decide(database, upload, "scan.revised", cause="review")


def tell_purge(database: Connection, scan_id: str) -> None:
    events.append(database, new_event("scan.purged", None, scan=scan_id))


def scan_json(database: Connection, scan_id: str) -> dict[str, Any] | None:
    if not (upload := scans.by_id(database, scan_id)):
        return None
    return {"id": upload.id, **asdict(upload.particulars), **_state(database, upload)}


def claim_json(database: Connection, claim_id: str) -> dict[str, Any] | None:
    claim = claims.by_id(database, claim_id)
    if not (claim and (upload := scans.by_id(database, claim.scan))):
        return None
    is_ready = claim.exhibit_status == "ready"
    return {
        **claim.brief(),
        "scan": upload.id,
        "received": iso_time(upload.received_utc),
        **asdict(upload.particulars),
        "upload_seconds": upload.result["seconds"],
        **claim.grounds,
        "copies": claim.copies_in(upload),
        "evidence": {
            "status": claim.exhibit_status,
            "clip": f"/v1/claims/{claim.id}/exhibit" if is_ready else None,
            "exhibit": claim.exhibit if is_ready else None,
            "error": None if is_ready else claim.exhibit and claim.exhibit["error"],
        },
        "reviews": reviews.of(database, "claim", claim.id),
    }


def _new_claim(upload: Upload, ruling: Ruling) -> Claim:
    grounds = {"rule_terms": ruling.rule.terms, "reference_version": ruling.version}
    return Claim(ruling.as_json(), grounds, None, new_id(), upload.id, time.time())


def _decide(database: Connection, upload: Upload, event_type: EventType, **details: str) -> Upload:
    for_the_rest = Rule(*upload.result["for_the_rest"])
    rule = (
        strictest([*map(_rule_in_force, claims.of_scan(database, upload.id)), for_the_rest]) or for_the_rest
    )
    result = upload.result | {"decision": rule.decision, "rule": rule.name}
    upload = replace(upload, result=result, revision=upload.revision + 1)
    scans.update(database, upload)
    claims.set_scan_decision(database, upload.id, rule.decision)
    _tell(database, upload, event_type, **details)
    return upload


def _rule_in_force(claim: Claim) -> Rule:
    if claim.decision == claim.ruling["decision"]:
        return Rule(claim.ruling["rule"], claim.decision)
    return Rule(DISMISSED if claim.status == "dismissed" else CONFIRMED, claim.decision)


def _state(database: Connection, upload: Upload) -> dict[str, Any]:
    if upload.status != "done":
        return upload.state_as_json()
    return upload.state_as_json() | {
        "claims": [claim.brief() for claim in claims.of_scan(database, upload.id)]
    }


def _tell(database: Connection, upload: Upload, event_type: EventType, **details: str) -> None:
    event = new_event(event_type, None, scan=upload.id, **details, **_state(database, upload))
    events.append(database, event, upload.id)
