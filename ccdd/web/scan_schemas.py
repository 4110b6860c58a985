"""Scans and claims as OpenAPI describes them. The answers themselves come straight from the journal."""

from typing import Any

from pydantic import AwareDatetime, BaseModel, Field

from ccdd.daemon.journal.claims import ExhibitStatus
from ccdd.daemon.journal.reviews import Review, ReviewState
from ccdd.daemon.journal.scans import Status
from ccdd.decisions.rules import Decision
from ccdd.matching.events import Copy
from ccdd.matching.results import Outcome
from ccdd.video.limits import Limit


class _Upload(BaseModel):
    received: AwareDatetime
    query: str = Field(description="The file's name, as the caller gave it.")
    sha256: str
    bytes: int
    external_id: str | None
    uploader: str | None


class ClaimBrief(BaseModel):
    id: str
    reference: str
    status: ReviewState
    decision: Decision = Field(description="The rule's, as far as no review has changed it.")
    rule: str
    rule_version: str
    seconds: float = Field(description="Of the upload that show this reference. None counts twice.")
    upload_share: float
    reference_share: float
    time: AwareDatetime
    back_search: bool


class ScanRecord(_Upload):
    """The fields that are not required come once it is done."""

    id: str
    status: Status
    progress: float | None
    finished: AwareDatetime | None
    revision: int
    outcome: Outcome | None = None
    seconds: float | None = None
    complete: bool | None = None
    copies: list[Copy] | None = None
    error: str | None = None
    limit: Limit | None = None
    picture_delay: float | None = None
    decision: Decision | None = None
    rule: str | None = None
    claims: list[ClaimBrief] | None = None


class Evidence(BaseModel):
    status: ExhibitStatus
    clip: str | None = Field(description="The path of an MP4 with both sides.")
    exhibit: dict[str, Any] | None = Field(description="The clip's layout, and the times of its passages.")
    error: str | None


class ClaimRecord(ClaimBrief, _Upload):
    scan: str
    upload_seconds: float
    copies: list[Copy]
    rule_terms: dict[str, Any]
    reference_version: dict[str, Any] | None = Field(description="Its hash, length and labels at the time.")
    evidence: Evidence
    reviews: list[Review]


class ScanPage(BaseModel):
    scans: list[ScanRecord]
    next: str | None


class ClaimPage(BaseModel):
    claims: list[ClaimRecord]
    next: str | None
