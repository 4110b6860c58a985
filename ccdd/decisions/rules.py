"""The rules, and which of them applies."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, get_args

Decision = Literal["allow", "review", "block"]
DECISIONS: tuple[Decision, ...] = get_args(Decision)
"""From the mildest to the strictest."""
DEFAULT_PREFIX = "default."


@dataclass(frozen=True, slots=True)
class Extent:
    """How much of one reference a video holds. No second counts twice."""

    seconds: float
    upload_share: float
    reference_share: float


@dataclass(frozen=True)
class Rule:
    """It applies where all of its conditions hold. None is no condition, and bounds are inclusive."""

    name: str
    decision: Decision
    collections: frozenset[str] | None = None
    uploaders: frozenset[str] | None = None
    min_seconds: float | None = None
    max_seconds: float | None = None
    min_upload_share: float | None = None
    max_upload_share: float | None = None
    min_reference_share: float | None = None
    max_reference_share: float | None = None

    @cached_property
    def version(self) -> str:
        """Changes whenever the rule does."""
        text = json.dumps([self.terms, sorted(self.uploaders or ())], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @property
    def terms(self) -> dict[str, Any]:
        """Without the uploaders, whose names are no business of each other's claims."""
        terms = {field.name: getattr(self, field.name) for field in fields(self)}
        terms |= {"collections": self.collections and sorted(self.collections), "uploaders": None}
        return {name: value for name, value in terms.items() if value is not None}

    def covers(self, collection: str | None, uploader: str | None) -> bool:
        return (self.collections is None or collection in self.collections) and (
            self.uploaders is None or uploader in self.uploaders
        )

    def fits(self, extent: Extent) -> bool:
        bounded = (
            (self.min_seconds, extent.seconds, self.max_seconds),
            (self.min_upload_share, extent.upload_share, self.max_upload_share),
            (self.min_reference_share, extent.reference_share, self.max_reference_share),
        )
        return all(
            (least or 0) <= value and (most is None or value <= most) for least, value, most in bounded
        )


CLEAN = Rule(f"{DEFAULT_PREFIX}clean", "allow")


@dataclass(frozen=True, slots=True)
class Rules:
    rules: tuple[Rule, ...] = ()
    allow_lists: tuple[Rule, ...] = ()
    match: Decision = "review"
    """For a match to which no rule applies."""
    unexamined: Decision = "review"

    def for_match(self, collection: str | None, extent: Extent, uploader: str | None) -> Rule:
        applying = (rule for rule in self.rules if rule.covers(collection, uploader) and rule.fits(extent))
        return (
            self._allow_list(collection, uploader)
            or strictest(applying)
            or Rule(f"{DEFAULT_PREFIX}match", self.match)
        )

    def for_unexamined(self, uploader: str | None) -> Rule:
        """What was not seen may be of any collection, so only an allow-list for all of them covers it."""
        return self._allow_list(None, uploader) or Rule(f"{DEFAULT_PREFIX}unexamined", self.unexamined)

    def _allow_list(self, collection: str | None, uploader: str | None) -> Rule | None:
        return next((listed for listed in self.allow_lists if listed.covers(collection, uploader)), None)


def strictest(rules: Iterable[Rule]) -> Rule | None:
    """The first of equals."""
    return max(rules, key=lambda rule: DECISIONS.index(rule.decision), default=None)
