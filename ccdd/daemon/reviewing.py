"""A person confirms or dismisses a claim or an alert, and may take the footage out of matching."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ccdd.cluster.library import Library
from ccdd.daemon.events import iso_time
from ccdd.daemon.journal import alerts, claims, docket, ledger, scans
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.reviews import Review, Verdict
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.metrics import UploadMetrics
from ccdd.errors import CcddError, UnknownReferenceError
from ccdd.spans import Span, union


class ReviewError(CcddError):
    """The review cannot be taken as things stand."""


class NewReview(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    verdict: Verdict
    note: str = Field("", max_length=4000)
    reviewer: str | None = Field(None, max_length=200, description="Who it is. The token's name is kept too.")
    exclude: bool = Field(
        False, description="With a dismissal: never claim these parts of the reference again."
    )

    @model_validator(mode="after")
    def _only_a_dismissal_excludes(self) -> Self:
        if self.exclude and self.verdict != "dismissed":
            raise ValueError("only a dismissal can become an exclusion")
        return self


class Reviewing:
    """A review of a record that does not exist has no effect."""

    def __init__(self, journal: Journal, library: Library, metrics: UploadMetrics) -> None:
        self._journal = journal
        self._library = library
        self._metrics = metrics

    def review_claim(self, claim_id: str, new: NewReview, token: str | None) -> None:
        with reading(self._journal.state) as database:
            claim = claims.by_id(database, claim_id)
            if not (claim and (upload := scans.by_id(database, claim.scan))):
                return
        spans = ((copy["reference_start"], copy["reference_end"]) for copy in claim.copies_in(upload))
        sha256 = (claim.grounds["reference_version"] or {}).get("sha256", "")
        review = _review(new, token, self._exclude(claim.reference, spans, sha256) if new.exclude else ())
        with self._journal.transaction() as database:
            if not (claim := claims.by_id(database, claim_id)):
                return
            docket.review(database, claim, review)
        self._metrics.reviews.labels(new.verdict).inc()

    def review_alert(self, alert_id: str, new: NewReview, token: str | None) -> None:
        with reading(self._journal.state) as database:
            if not (alert := alerts.by_id(database, alert_id)):
                return
        if alert.status in ("open", "repeat"):
            raise ReviewError(
                "This airing is still on air, and its record provisional. Review it once it ends."
            )
        airing = alert.airing
        spans = [(airing.reference_start, airing.reference_end)]
        review = _review(new, token, self._exclude(airing.reference, spans) if new.exclude else ())
        with self._journal.transaction() as database:
            if not (alert := alerts.by_id(database, alert_id)):
                return
            ledger.review(database, alert, review)
        self._metrics.reviews.labels(new.verdict).inc()

    def _exclude(
        self, reference_id: str, spans: Iterable[Span], sha256: str | None = None
    ) -> tuple[Span, ...]:
        """Comes before the review is recorded, so that a request that fails can simply be sent again."""
        gone = ReviewError("The reference has been removed or replaced since. Dismiss without excluding.")
        reference = self._library.reference(reference_id)
        if not reference or sha256 not in (None, reference.sha256):
            raise gone
        if not (excluded := tuple(union(spans))):
            raise ReviewError("A picture has no parts to exclude. Disable the reference instead.")
        try:
            self._library.relabel(
                reference_id, lambda labels: replace(labels, excluded_s=labels.excluded_s + excluded)
            )
        except UnknownReferenceError:
            raise gone from None
        return excluded


def _review(new: NewReview, token: str | None, excluded: tuple[Span, ...]) -> Review:
    return Review(new.verdict, iso_time(time.time()), new.note, new.reviewer or None, token, excluded)
