"""What was examined in vain, so that a logo or a studio that is on air all day is not examined all day."""

from dataclasses import dataclass

import numpy as np

from ccdd.arrays import I64
from ccdd.index.catalogue import Reference
from ccdd.matching.anchor import Anchor
from ccdd.matching.proposer import Candidate

MEMORY_S = 30.0
# One failure may be bad luck with a true copy.
FREE_TRIES = 2
GRID = 16
# A candidate is news when this share of its matches lies where the failed ones had none.
NEW_MATCH_SHARE = 0.25
PAUSE_PER_FAILURE_S = 2.0
LONGEST_PAUSE_S = 16.0
# An anchor is news when it removes this share of the disagreement that the best failed one had.
NEW_AGREEMENT_SHARE = 0.25
ALWAYS_EXAMINED_AGREEMENT = 0.92


@dataclass(slots=True)
class _Graphic:
    """In how many keyframes each cell of the reference's picture held matches that led nowhere."""

    last_s: float
    failures: I64


@dataclass(slots=True)
class _LookAlike:
    last_s: float
    failures: int
    agreement: float


class Refutations:
    def __init__(self) -> None:
        self._graphics: dict[Reference, _Graphic] = {}
        self._look_alikes: dict[Reference, _LookAlike] = {}

    def note_failed_candidate(self, candidate: Candidate, time_s: float) -> None:
        self._graphics = {key: old for key, old in self._graphics.items() if old.last_s > time_s - MEMORY_S}
        graphic = self._graphics.setdefault(candidate.reference, _Graphic(-1.0, np.zeros(GRID**2, np.int64)))
        if graphic.last_s < time_s:
            graphic.last_s = time_s
            graphic.failures[_cells(candidate)] += 1

    def is_known_graphic(self, candidate: Candidate, time_s: float) -> bool:
        graphic = self._graphics.get(candidate.reference)
        if graphic is None or graphic.last_s <= time_s - MEMORY_S:
            return False
        return bool((graphic.failures[_cells(candidate)] < FREE_TRIES).mean() < NEW_MATCH_SHARE)

    def note_failed_track(self, anchor: Anchor) -> None:
        time_s = anchor.picture.time_s
        self._look_alikes = {key: old for key, old in self._look_alikes.items() if old.last_s > time_s - MEMORY_S}
        known = self._look_alikes.setdefault(anchor.reference, _LookAlike(-1.0, 0, 0.0))
        known.failures += known.last_s < time_s
        known.last_s, known.agreement = max(known.last_s, time_s), max(known.agreement, anchor.moving_agreement)

    def is_known_look_alike(self, anchor: Anchor) -> bool:
        known = self._look_alikes.get(anchor.reference)
        if known is None or known.failures < FREE_TRIES:
            return False
        paused = anchor.picture.time_s < known.last_s + min(known.failures * PAUSE_PER_FAILURE_S, LONGEST_PAUSE_S)
        bar = min(known.agreement + NEW_AGREEMENT_SHARE * (1 - known.agreement), ALWAYS_EXAMINED_AGREEMENT)
        return paused and anchor.moving_agreement < bar

    def forget(self, reference: Reference) -> None:
        self._graphics.pop(reference, None)
        self._look_alikes.pop(reference, None)


def _cells(candidate: Candidate) -> I64:
    column, row = (candidate.matched_m2 * GRID).astype(np.int64).clip(0, GRID - 1).T
    return row * GRID + column
