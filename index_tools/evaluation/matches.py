"""A copy as evaluation sees it, whether true or reported."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ccdd.errors import CcddError


class EvaluationError(CcddError):
    """The truth, the scans, the queries and the index do not fit together."""


class Span(NamedTuple):
    start_s: float
    end_s: float

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def shared_s(self, other: "Span") -> float:
        return max(0.0, min(self.end_s, other.end_s) - max(self.start_s, other.start_s))


@dataclass(frozen=True, slots=True)
class Match:
    query: str
    reference: str
    in_query: Span
    in_reference: Span
    score: float = 1.0

    @property
    def pair(self) -> tuple[str, str]:
        return self.query, self.reference

    @property
    def spans(self) -> tuple[Span, Span]:
        return self.in_query, self.in_reference

    def overlaps(self, other: "Match") -> bool:
        """On both timelines."""
        return all(mine.shared_s(theirs) for mine, theirs in zip(self.spans, other.spans, strict=True))

    def f1(self, other: "Match") -> float:
        """The harmonic mean of the shares that each covers of the other, on the reference's timeline."""
        mine, theirs = self.in_reference, other.in_reference
        return 2 * mine.shared_s(theirs) / (mine.length_s + theirs.length_s)


def by_pair(matches: Iterable[Match]) -> dict[tuple[str, str], list[Match]]:
    groups: dict[tuple[str, str], list[Match]] = {}
    for match in matches:
        groups.setdefault(match.pair, []).append(match)
    return groups
