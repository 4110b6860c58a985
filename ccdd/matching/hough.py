"""Hough localisation: recent frame pairs vote for a reference, a time offset and a slope."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F64

MEMORY_S = 8.0
SLOPES = np.array([1.0, 0.8, 1.25, 0.5, 1.6, 2.0])
# Copies at their own speed are the rule, so another slope has to earn its place.
OTHER_SLOPE_SHARE = 0.8
# The two sides' keyframes are up to half a slot apart at either end of a step.
OFFSET_TOLERANCE_S = 1.2


@dataclass(frozen=True, slots=True)
class Vote:
    reference_id: str
    query_s: float
    reference_s: float
    similarity: float


class Hough:
    def __init__(self) -> None:
        self._votes: list[Vote] = []

    def add(self, votes: list[Vote]) -> list[tuple[float, float]]:
        """Take one keyframe's votes. Returns, for each, the height and slope of the best peak through it."""
        if not votes:
            return []
        self._votes = [vote for vote in self._votes if vote.query_s >= votes[0].query_s - MEMORY_S]
        earlier = defaultdict(list)
        for vote in self._votes:
            earlier[vote.reference_id].append((vote.query_s, vote.reference_s, vote.similarity))
        self._votes += votes
        return [_peak(vote, np.array(earlier[vote.reference_id])) for vote in votes]


def _peak(vote: Vote, earlier_n3: F64) -> tuple[float, float]:
    if not len(earlier_n3):
        return vote.similarity, 1.0
    query_s, reference_s, similarity = earlier_n3.T
    offsets_s = reference_s - vote.reference_s - SLOPES[:, None] * (query_s - vote.query_s)
    weights = similarity * (np.abs(offsets_s) <= OFFSET_TOLERANCE_S)
    # Each earlier keyframe counts once, however many of its pairs lie near the line.
    firsts = np.flatnonzero(np.diff(query_s, prepend=-np.inf))
    heights = np.maximum.reduceat(weights, firsts, axis=1).sum(axis=1)
    heights[1:] *= OTHER_SLOPE_SHARE
    return vote.similarity + float(heights.max()), float(SLOPES[heights.argmax()])
