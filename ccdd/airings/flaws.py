"""Finds the frames that do not show the reference, and says what they show instead."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ccdd.airings.pairing import Pairing
from ccdd.airings.picture_state import is_black
from ccdd.airings.record import FaultKind
from ccdd.arrays import F64, U8
from ccdd.matching.maps import blur
from ccdd.matching.placement import CORNERS, project
from ccdd.matching.still import largest_difference
from ccdd.spans import Span
from ccdd.video.picture import Picture

# Rate conversion and heavy compression spoil single frames of a sound airing.
SHORTEST_FLAW_S = 0.19
# Frames that agree less than this share of the usual level show something else.
FLOOR_SHARE = 0.5
# Local mean squares of maps: coding noise stays below the first, and real movement exceeds the second.
FROZEN_DIFFERENCE = 0.06
MOVING_DIFFERENCE = 0.3
# After lost packets, pictures are soon smeared, and stay so until the next key frame.
SMEARED_WITHIN_S = 0.8


@dataclass(frozen=True, slots=True)
class Flaw:
    """A fault, in the feed's time."""

    kind: FaultKind
    start_s: float
    end_s: float

    @property
    def span(self) -> Span:
        return self.start_s, self.end_s


def frame_faults(pairing: Pairing) -> list[FaultKind | None]:
    """For each frame, what is wrong with it."""
    pictures, placements = pairing.laid.pictures, pairing.laid.placements
    kinds: list[FaultKind | None] = [None] * len(pictures)
    for k in np.flatnonzero(pairing.agreement_k < FLOOR_SHARE * pairing.level).tolist():
        kinds[k] = "black" if is_black(_crop(pictures[k].grey, placements[k])) else "replaced"
    for held in _held_frames(pairing):
        # A slate stands still too, but it never was the reference's picture.
        if kinds[held.start] is None:
            kinds[held.start + 1 : held.stop] = ["frozen"] * (len(held) - 1)
    return kinds


def flaws_of(pictures: Sequence[Picture], kinds: Sequence[FaultKind | None]) -> list[Flaw]:
    holes = [
        Flaw("unseen", before.end_s, after.time_s)
        for before, after in itertools.pairwise(pictures)
        if after.time_s - before.end_s >= max(SHORTEST_FLAW_S, before.duration_s)
    ]
    flaws = list(holes)
    for kind, group in itertools.groupby(zip(kinds, pictures, strict=True), key=lambda judged: judged[0]):
        run = [picture for _, picture in group]
        start_s, end_s = run[0].time_s, run[-1].end_s
        if kind and end_s - start_s >= SHORTEST_FLAW_S:
            smeared = any(start_s - SMEARED_WITHIN_S < hole.end_s < end_s for hole in holes)
            flaws.append(Flaw("unseen" if smeared else kind, start_s, end_s))
    return flaws


def _held_frames(pairing: Pairing) -> Iterator[range]:
    """The runs of frames in which the feed stands still while the reference moves."""
    time_s_k = pairing.laid.time_s_k
    for still in _still_frames(pairing):
        if time_s_k[still[-1]] - time_s_k[still[0]] < SHORTEST_FLAW_S:
            continue
        missed_k = np.array([_missed_change(pairing, still[0], k) for k in still])
        if (missed_k > MOVING_DIFFERENCE).sum() > 1:
            # The reference may have stood still as well at first.
            moves_s = time_s_k[still[int(np.argmax(missed_k > FROZEN_DIFFERENCE))]]
            yield range(
                max(still[0], int(np.searchsorted(time_s_k, moves_s - 2 * SHORTEST_FLAW_S))), still.stop
            )


def _still_frames(pairing: Pairing) -> Iterator[range]:
    query_khw, first = pairing.laid.maps_khw, 0
    for k in range(1, len(query_khw)):
        if largest_difference(query_khw[first], query_khw[k], pairing.weight_hw) > FROZEN_DIFFERENCE:
            yield range(first, k)
            first = k
    yield range(first, len(query_khw))


def _missed_change(pairing: Pairing, since: int, k: int) -> float:
    """How much better, somewhere, a frame fits an earlier reference frame than its own.

    Coding noise makes a proxy change too, but does not lead it away from the feed.
    """
    own_hw, earlier_hw = (pairing.laid.maps_khw[k] - pairing.reference_khw[at] for at in (k, since))
    return float(blur(pairing.weight_hw * (own_hw**2 - earlier_hw**2), 2.0).max())


def _crop(grey: U8, placement: F64) -> U8:
    corners_px = project(placement, CORNERS).clip(0, 1) * grey.shape[::-1]
    (left, top), (right, bottom) = corners_px.min(axis=0).astype(int), corners_px.max(axis=0).astype(int)
    return grey[top : bottom + 1, left : right + 1]
