"""Cuts the excluded parts of references out of the detector's copies."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ccdd.index.catalogue import Reference
from ccdd.matching.events import Copy, CopyEvent
from ccdd.matching.evidence import SHORTEST_COPY_S

Spans = tuple[tuple[float, float], ...]


@dataclass(slots=True)
class _Whole:
    """A copy as it was proved."""

    excluded_s: Spans
    parts: dict[int, tuple[int, Copy]] = field(default_factory=dict)
    """What has been reported of it, with its number, by the count of exclusions before it."""


class Exclusions:
    """An excluded part is still followed, since it tells where the parts around it begin and end."""

    def __init__(self) -> None:
        self._excluded_s: dict[str, Spans] = {}
        self._wholes: dict[int, _Whole] = {}
        self._numbers = itertools.count()

    def learn(self, references: Iterable[Reference]) -> None:
        """Take note of the references that may be proved next."""
        for reference in references:
            if reference.labels.excluded_s or reference.id in self._excluded_s:
                self._excluded_s[reference.id] = reference.labels.excluded_s

    def open_copies(self) -> dict[int, Copy]:
        return dict(part for whole in self._wholes.values() for part in whole.parts.values())

    def apply(self, events: Iterable[CopyEvent], open_copies: Mapping[int, Copy]) -> list[CopyEvent]:
        """The events of the parts, from those of whole copies and the present state of the open ones."""
        passed: list[CopyEvent] = []
        for event in events:
            passed += self._follow(event.number, event.copy)
            if event.kind == "ended":
                passed += (
                    CopyEvent("ended", *part) for part in self._wholes.pop(event.number).parts.values()
                )
        for number, copy in open_copies.items():
            passed += self._follow(number, copy)
        return passed

    def _follow(self, number: int, copy: Copy) -> Iterator[CopyEvent]:
        whole = self._wholes.setdefault(number, _Whole(self._excluded_s.get(copy.reference, ())))
        for position, part in claimable_parts(copy, whole.excluded_s).items():
            known = whole.parts.get(position)
            whole.parts[position] = known[0] if known else next(self._numbers), part
            if not known:
                yield CopyEvent("started", *whole.parts[position])


def claimable_parts(copy: Copy, excluded_s: Spans) -> dict[int, Copy]:
    """What is left of a copy and still long enough for one, by the count of exclusions before it."""
    edges_s = [-math.inf, *itertools.chain.from_iterable(excluded_s), math.inf]
    parts = {}
    for position, (from_s, to_s) in enumerate(zip(edges_s[::2], edges_s[1::2], strict=True)):
        start_s, end_s = max(from_s, copy.reference_start), min(to_s, copy.reference_end)
        if (start_s, end_s) == (copy.reference_start, copy.reference_end):
            parts[position] = copy
        elif start_s < end_s:
            part = _showing(copy, start_s, end_s)
            if part.query_end - part.query_start >= SHORTEST_COPY_S:
                parts[position] = part
    return parts


def _showing(copy: Copy, start_s: float, end_s: float) -> Copy:
    return replace(
        copy,
        query_start=round(copy.query_start + (start_s - copy.reference_start) / copy.pace, 3),
        query_end=round(copy.query_start + (end_s - copy.reference_start) / copy.pace, 3),
        reference_start=start_s,
        reference_end=end_s,
    )
