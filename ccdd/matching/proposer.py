"""The cheap half of matching: a query keyframe's signature to candidates. It is tuned for recall."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, F64, I64, Bool
from ccdd.features.signature import Signature, point_geometry
from ccdd.index.catalogue import Reference
from ccdd.index.segments import bag_norm
from ccdd.matching import placement
from ccdd.matching.geometry import Consensus, consensus
from ccdd.matching.hough import Hough, Vote
from ccdd.matching.searcher import Hit, Searcher
from ccdd.matching.stages import Stages
from ccdd.matching.votes import Ballot

MIN_PAIR_MATCHES = 2
# The weakest pairs are post-verified only while there are few better ones.
VERIFIED_PAIRS = 6
SURE_PAIR_MATCHES = 10
PAIRS_PER_REFERENCE = 3
MIN_VERIFIED_MATCHES = 6
MAX_ENTROPY = 0.8
MIN_FITTED_MATCHES = 6


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """A guess that a query keyframe shows a reference at about this time and place."""

    reference: Reference
    reference_s: float
    slope: float
    placement: F64
    matched_m2: F32
    """Where its matches lie, in fractions of the reference's picture."""
    similarity: float

    @property
    def matches(self) -> int:
        return len(self.matched_m2)


@dataclass(frozen=True, slots=True, eq=False)
class _Matches:
    """Point matches between the query keyframe and a hit, and those among them that agree."""

    hit: Hit
    query_m4: F32
    reference_xy_m2: F32
    consensus: Consensus
    similarity: float

    @property
    def count(self) -> int:
        return len(self.query_m4)


class Proposer:
    def __init__(self, searcher: Searcher, stages: Stages) -> None:
        self._searcher = searcher
        self._stages = stages
        self._hough = Hough()

    def propose(
        self, signature: Signature, time_s: float, known: Callable[[Reference], list[F64]]
    ) -> list[Candidate]:
        """Candidates, likeliest first.

        `known` gives the places where a reference is already being followed.
        """
        ballot = Ballot.of(signature, self._searcher.vocabulary.idf_w, self._stages)
        query_fractions = placement.project(
            placement.to_fractions(signature.size_px), signature.geometry_n4[:, :2]
        )
        free: dict[str, Bool] = {}
        pairs = []
        for hit in self._searcher.search(ballot):
            if (free_n := free.get(hit.reference.id)) is None:
                free_n = free[hit.reference.id] = np.ones(len(query_fractions), bool)
                for place in known(hit.reference):
                    free_n &= ~placement.covers(place, query_fractions)
            query_m, reference_m, weight_m = ballot.matches(hit.keyframe.points)
            kept = free_n[query_m]
            if kept.sum() >= MIN_PAIR_MATCHES:
                pair = self._agreeing(signature, hit, query_m[kept], reference_m[kept], weight_m[kept])
                if pair.count >= MIN_PAIR_MATCHES:
                    pairs.append(pair)
        votes = [Vote(p.hit.reference.id, time_s, p.hit.keyframe.time_s, p.similarity) for p in pairs]
        peaks = sorted(zip(self._hough.add(votes), pairs, strict=True), key=lambda peak: -peak[0][0])
        candidates = []
        tried: Counter[str] = Counter()
        for (_, slope), pair in peaks:
            reference_id = pair.hit.reference.id
            worthwhile = tried.total() < VERIFIED_PAIRS or pair.count >= SURE_PAIR_MATCHES
            if worthwhile and tried[reference_id] < PAIRS_PER_REFERENCE:
                tried[reference_id] += 1
                if self._stages.post_verification:
                    pair = self._post_verified(signature, pair.hit, free[reference_id])
                if candidate := self._candidate(signature, pair, slope):
                    candidates.append(candidate)
        return candidates

    def _agreeing(
        self, signature: Signature, hit: Hit, query_m: I64, reference_m: I64, weight_m: F32
    ) -> _Matches:
        points, idf_w = hit.keyframe.points, self._searcher.vocabulary.idf_w
        query_m4 = signature.geometry_n4[query_m]
        reference_m4 = point_geometry(points, hit.reference.size_px)[reference_m]
        opposite_curl_m = ((signature.mark_n[query_m] ^ points["mark"][reference_m]) & 1).astype(bool)
        agreed = consensus(query_m4, reference_m4, opposite_curl_m, weight_m, self._stages)
        similarity = (
            agreed.weight / bag_norm(signature.word_nk[:, 0], idf_w) / bag_norm(points["word"], idf_w)
        )
        return _Matches(hit, query_m4[agreed.member_m], reference_m4[agreed.member_m, :2], agreed, similarity)

    def _post_verified(self, signature: Signature, hit: Hit, free_n: Bool) -> _Matches:
        """OOS: match again without words, keeping the points that are each other's nearest."""
        points, free = hit.keyframe.points, np.flatnonzero(free_n)
        query, reference = (
            signature.reduced_nd[free],
            self._searcher.vocabulary.reconstruct(points["word"], points["code"]),
        )
        query_m, reference_m = mutual_nearest(query, reference)
        return self._agreeing(signature, hit, free[query_m], reference_m, np.ones(len(query_m), np.float32))

    def _candidate(self, signature: Signature, pair: _Matches, slope: float) -> Candidate | None:
        if pair.count < MIN_VERIFIED_MATCHES or pair.consensus.entropy > MAX_ENTROPY:
            return None
        scale_px = math.exp(pair.query_m4[:, 2].mean())
        fitted = placement.fit(pair.reference_xy_m2, pair.query_m4[:, :2], pair.consensus.mirrored, scale_px)
        if fitted is None or fitted[1] < MIN_FITTED_MATCHES:
            return None
        reference = pair.hit.reference
        place = placement.to_fractions(signature.size_px) @ fitted[0] @ placement.to_pixels(reference.size_px)
        if not placement.is_plausible(place):
            return None
        matched = (pair.reference_xy_m2 / reference.size_px).astype(np.float32)
        return Candidate(reference, pair.hit.keyframe.time_s, slope, place, matched, pair.similarity)


def mutual_nearest(first_nd: F32, second_md: F32) -> tuple[I64, I64]:
    """The positions of the vectors that are each other's nearest."""
    closeness = first_nd @ second_md.T
    closeness -= np.einsum("nd,nd->n", first_nd, first_nd)[:, None] / 2
    closeness -= np.einsum("md,md->m", second_md, second_md) / 2
    nearest_first, nearest_second = closeness.argmax(axis=0), closeness.argmax(axis=1)
    second = np.flatnonzero(nearest_second[nearest_first] == np.arange(len(second_md)))
    return nearest_first[second], second
