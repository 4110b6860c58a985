"""Decides what is worth a closer look, so that a logo or a studio on air all day is not examined all day."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from ccdd.arrays import I64
from ccdd.index.catalogue import Reference
from ccdd.matching.anchor import Anchor
from ccdd.matching.line import FASTEST, SLOWEST
from ccdd.matching.proposer import Candidate

MEMORY_S = 20.0
# One failure may be bad luck with a true copy.
FREE_TRIES = 2
GRID = 16
# Where less of the picture than this agrees, the matches came from a logo or a caption.
GRAPHIC_SHARE = 0.6
# A candidate is news when it has this share of its matches where the failed ones had none, or this many more.
NEW_MATCH_SHARE = 0.25

MIN_TRUSTED_SHARE = 0.45
# A covered copy is high in the one agreement, and a degraded copy fair in both.
MIN_AGREEMENTS_SUM = 1.2
# Few look-alikes agree this well, and most copies do. A weaker anchor must line up with earlier ones,
# or be fair and of a reference that has not just been refuted.
STRONG_AGREEMENT = 0.925
FAIR_AGREEMENT = 0.84
HINT_MEMORY_S = 7.0
IN_LINE_S = 0.25

PAUSE_PER_FAILURE_S = 2.0
LONGEST_PAUSE_S = 8.0
# An anchor is news when it removes this share of the disagreement that the best refuted one had.
NEW_AGREEMENT_SHARE = 0.25
ALWAYS_EXAMINED_AGREEMENT = 0.95


@dataclass(slots=True)
class _Graphic:
    last_s: float
    most_matches: int
    failures: I64
    """In how many keyframes each cell of the reference's picture held matches that led nowhere."""


@dataclass(slots=True)
class _LookAlike:
    last_s: float
    failures: int
    agreement: float


@dataclass(frozen=True, slots=True)
class _Hint:
    reference: Reference
    query_s: float
    reference_s: float


class Screen:
    def __init__(self) -> None:
        self._graphics: dict[Reference, _Graphic] = {}
        self._look_alikes: dict[Reference, _LookAlike] = {}
        self._hints: list[_Hint] = []

    def move_to(self, now_s: float) -> None:
        """Forget what is old."""
        self._graphics = {key: old for key, old in self._graphics.items() if old.last_s > now_s - MEMORY_S}
        self._look_alikes = {
            key: old for key, old in self._look_alikes.items() if old.last_s > now_s - MEMORY_S
        }
        self._hints = [hint for hint in self._hints if hint.query_s > now_s - HINT_MEMORY_S]

    def is_worth_anchoring(self, candidate: Candidate) -> bool:
        graphic = self._graphics.get(candidate.reference)
        if graphic is None or candidate.matches > (1 + NEW_MATCH_SHARE) * graphic.most_matches:
            return True
        return bool((graphic.failures[_cells(candidate)] < FREE_TRIES).mean() >= NEW_MATCH_SHARE)

    def worth_rewinding(self, candidate: Candidate, anchor: Anchor | None, time_s: float) -> Anchor | None:
        """Judge what came of anchoring a candidate, and remember it."""
        if (
            anchor is None
            or anchor.trusted_share < MIN_TRUSTED_SHARE
            or anchor.agreement + anchor.moving_agreement < MIN_AGREEMENTS_SUM
        ):
            if anchor is None or anchor.trusted_share < GRAPHIC_SHARE:
                self._note_graphic(candidate, time_s)
            return None
        hint = _Hint(anchor.reference, anchor.picture.middle_s, anchor.reference_s)
        least = STRONG_AGREEMENT if anchor.reference in self._look_alikes else FAIR_AGREEMENT
        anchor = replace(anchor, lines_up=self._lines_up(hint))
        self._hints.append(hint)
        promising = anchor.lines_up or anchor.agreement >= least
        return anchor if promising and not self._is_known_look_alike(anchor) else None

    def note_refuted(self, anchor: Anchor) -> None:
        time_s = anchor.picture.time_s
        known = self._look_alikes.setdefault(anchor.reference, _LookAlike(-1.0, 0, 0.0))
        known.failures += known.last_s < time_s
        known.last_s, known.agreement = max(known.last_s, time_s), max(known.agreement, anchor.agreement)

    def note_proved(self, reference: Reference) -> None:
        self._graphics.pop(reference, None)
        self._look_alikes.pop(reference, None)

    def _note_graphic(self, candidate: Candidate, time_s: float) -> None:
        graphic = self._graphics.setdefault(
            candidate.reference, _Graphic(-1.0, 0, np.zeros(GRID**2, np.int64))
        )
        graphic.failures[_cells(candidate)] += graphic.last_s < time_s
        graphic.last_s, graphic.most_matches = time_s, max(graphic.most_matches, candidate.matches)

    def _lines_up(self, new: _Hint) -> bool:
        """With one earlier anchor at the reference's own speed, or with two at any."""
        steps = [
            (new.query_s - hint.query_s, new.reference_s - hint.reference_s)
            for hint in self._hints
            if hint.reference == new.reference and hint.query_s < new.query_s
        ]
        return any(abs(query_s - reference_s) <= IN_LINE_S for query_s, reference_s in steps) or any(
            near_s < far_s
            and SLOWEST <= (speed := far_reference_s / far_s) <= FASTEST
            and abs(near_s * speed - near_reference_s) <= IN_LINE_S / 2
            for (far_s, far_reference_s), (near_s, near_reference_s) in itertools.combinations(steps, 2)
        )

    def _is_known_look_alike(self, anchor: Anchor) -> bool:
        known = self._look_alikes.get(anchor.reference)
        if known is None or known.failures < FREE_TRIES:
            return False
        pause_s = min(known.failures * PAUSE_PER_FAILURE_S, LONGEST_PAUSE_S)
        bar = min(known.agreement + NEW_AGREEMENT_SHARE * (1 - known.agreement), ALWAYS_EXAMINED_AGREEMENT)
        return anchor.picture.time_s < known.last_s + pause_s and anchor.agreement < bar


def _cells(candidate: Candidate) -> I64:
    column, row = (candidate.matched_m2 * GRID).astype(np.int64).clip(0, GRID - 1).T
    return row * GRID + column
