"""Hamming and phrase votes: which reference keyframes share points with a query keyframe."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ccdd.arrays import F32, I64, U8, U32
from ccdd.features.signature import Points, Signature
from ccdd.features.vocabulary import CODE_BITS
from ccdd.index.segments import MARK_BITS, Segment
from ccdd.kernels import NEAR_BLOCK, count_bits, kernel, lowest_bit, near_codes
from ccdd.matching.stages import Stages

MAX_DISTANCE = 10
# Voting reads the whole index, so it uses only each point's nearest words and the nearer codes.
VOTING_WORDS = 2
VOTING_DISTANCE = 8
DISTANCE_SIGMA = 6.0
# Agreement of the phrase's second word is a weight: demanding it loses damaged copies.
OTHER_PHRASE_WEIGHT = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Ballot:
    """A query keyframe's look-ups, one for each word of each point, sorted by word."""

    point_n: I64
    word_n: I64
    code_n: U32
    mark_n: U8
    weight_n: F32
    """idf², damped where the word comes in a burst."""
    voting: I64
    """Which look-ups vote."""
    max_distance: int
    voting_distance: int
    kernel_d2: F32
    """A match's weight by Hamming distance, and by whether the phrase words differ."""
    by_curl: bool

    @classmethod
    def of(cls, signature: Signature, idf_w: F32, stages: Stages) -> Self:
        words = signature.word_nk.ravel()
        order = np.argsort(words, kind="stable")
        order = order[idf_w[words[order]] > 0]
        words, points = words[order], order // signature.word_nk.shape[1]
        burst = np.searchsorted(words, words, "right") - np.searchsorted(words, words)
        distance = np.arange(CODE_BITS + 1)
        by_distance = (
            np.exp(-((distance / DISTANCE_SIGMA) ** 2)) if stages.hamming else np.ones(len(distance))
        )
        return cls(
            point_n=points,
            word_n=words,
            code_n=signature.code_nk.ravel()[order],
            mark_n=signature.mark_n[points],
            weight_n=(idf_w[words] ** 2 / np.sqrt(burst)).astype(np.float32),
            voting=np.flatnonzero(order % signature.word_nk.shape[1] < VOTING_WORDS),
            max_distance=MAX_DISTANCE if stages.hamming else CODE_BITS,
            voting_distance=VOTING_DISTANCE if stages.hamming else CODE_BITS,
            kernel_d2=np.outer(by_distance, [1, OTHER_PHRASE_WEIGHT if stages.phrases else 1]).astype(
                np.float32
            ),
            by_curl=stages.curl,
        )

    def frame_scores(self, segment: Segment) -> F32:
        """Each keyframe's votes.

        Mirrored and unmirrored matches are counted apart, and the larger sum stands.
        """
        votes_f2 = np.zeros((len(segment.inverse_norm_f), 2), np.float32)
        _vote(
            self.voting, self.word_n, self.code_n, self.mark_n, self.weight_n, self.voting_distance,
            self.kernel_d2, segment.starts_w, segment.code_n, segment.tag_n, votes_f2,
        )  # fmt: skip
        combine = np.maximum if self.by_curl else np.add
        return combine(votes_f2[:, 0], votes_f2[:, 1]) * segment.inverse_norm_f

    def voters(self) -> Self:
        """Only what `frame_scores` reads, to be sent to an index elsewhere."""
        voting = self.voting
        return replace(
            self,
            point_n=self.point_n[:0],
            word_n=self.word_n[voting],
            code_n=self.code_n[voting],
            mark_n=self.mark_n[voting],
            weight_n=self.weight_n[voting],
            voting=np.arange(len(voting)),
        )

    def matches(self, points: Points) -> tuple[I64, I64, F32]:
        """The query point, reference point and weight of each match with one keyframe."""
        pairs_m2, weight_m = np.empty((len(points), 2), np.int64), np.empty(len(points), np.float32)
        count = _join(
            self.word_n, self.code_n, self.mark_n, self.weight_n, self.max_distance, self.kernel_d2,
            points["word"].copy(), points["code"].copy(), points["mark"].copy(), pairs_m2, weight_m,
        )  # fmt: skip
        return self.point_n[pairs_m2[:count, 0]], pairs_m2[:count, 1], weight_m[:count]


@kernel
def _vote(
    voting: I64, word_n: I64, code_n: U32, mark_n: U8, weight_n: F32, max_distance: int, kernel_d2: F32,
    starts_w: U32, posted_code: U32, posted_tag: U32, votes_f2: F32,
) -> None:  # fmt: skip
    near = np.empty(len(posted_code) // len(starts_w) + 1024, np.int64)
    for i in voting:
        start, end = _list_bounds(starts_w, word_n[i], len(posted_code))
        if end - start > len(near):
            near = np.empty(end - start, np.int64)
        # Finding all near codes first lets the processor fetch their scattered tags side by side.
        count = _find_near(posted_code, start, end, code_n[i], max_distance, near)
        last_frame, last_vote = -1, np.float32(0)
        for j in near[:count]:
            distance = count_bits(posted_code[j] ^ code_n[i])
            frame, difference = posted_tag[j] >> MARK_BITS, (posted_tag[j] ^ mark_n[i]) & 255
            # Tags come from disk, and Numba checks no bounds.
            if frame >= len(votes_f2):
                continue
            # A point that matches a burst in one frame votes once, with its best match.
            vote = weight_n[i] * kernel_d2[distance, int(difference > 1)]
            counted = last_vote if frame == last_frame else np.float32(0)
            if vote > counted:
                votes_f2[frame, difference & 1] += vote - counted
                last_frame, last_vote = frame, vote


@kernel
def _list_bounds(starts_w: U32, word: int, posting_count: int) -> tuple[int, int]:
    return min(starts_w[word], posting_count), min(starts_w[word + 1], posting_count)


@kernel
def _find_near(codes: U32, start: int, end: int, code: int, max_distance: int, near: I64) -> int:
    count = 0
    while start + NEAR_BLOCK <= end:
        mask = near_codes(codes, start, code, max_distance)
        while mask:
            near[count] = start + lowest_bit(mask)
            count += 1
            mask &= mask - np.uint64(1)
        start += NEAR_BLOCK
    for j in range(start, end):
        near[count] = j
        count += count_bits(codes[j] ^ code) <= max_distance
    return count


@kernel
def _join(
    word_n: I64, code_n: U32, mark_n: U8, weight_n: F32, max_distance: int, kernel_d2: F32,
    point_word: Points, point_code: U32, point_mark: U8, pairs_m2: I64, weight_m: F32,
) -> int:  # fmt: skip
    """Give each reference point its best look-up; both sides are sorted by word."""
    count = first = 0
    for point in range(len(point_word)):
        while first < len(word_n) and word_n[first] < point_word[point]:
            first += 1
        best, i = np.float32(0), first
        while i < len(word_n) and word_n[i] == point_word[point]:
            distance = count_bits(code_n[i] ^ point_code[point])
            weight = weight_n[i] * kernel_d2[distance, int(mark_n[i] ^ point_mark[point] > 1)]
            if distance <= max_distance and weight > best:
                best, pairs_m2[count, 0], pairs_m2[count, 1], weight_m[count] = weight, i, point, weight
            i += 1
        count += int(best > 0)
    return count
