"""A picture as a question to the index. Being alone, it can afford a wider vote than a video's keyframe."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ccdd.arrays import F32, U8
from ccdd.features.signature import Points, Signature
from ccdd.features.vocabulary import CODE_BITS, Vocabulary
from ccdd.index.segments import bag_norm
from ccdd.matching.stages import ALL_STAGES
from ccdd.matching.votes import OTHER_PHRASE_WEIGHT, Ballot

WORDS_PER_POINT = 8
MAX_DISTANCE = 12
DISTANCE_SIGMA = 8.0
_BY_DISTANCE = np.exp(-((np.arange(CODE_BITS + 1) / DISTANCE_SIGMA) ** 2))
_KERNEL_D2 = np.outer(_BY_DISTANCE, [1, OTHER_PHRASE_WEIGHT]).astype(np.float32)
# Unrelated pictures share about this much by chance, so less means nothing.
CHANCE_SHARE = 0.005
COLOUR_WEIGHT = 0.55
# Palettes of one object differ by about this much, so a closer match means no more.
PALETTE_NOISE = 0.03


@dataclass(frozen=True, slots=True, eq=False)
class Probe:
    ballot: Ballot
    norm: float
    palette: U8

    @classmethod
    def of(cls, signature: Signature, palette: U8, vocabulary: Vocabulary) -> Self:
        ballot = Ballot.of(signature, vocabulary.idf_w, ALL_STAGES)
        wide = replace(
            ballot,
            voting=np.arange(len(ballot.word_n)),
            voting_distance=MAX_DISTANCE,
            max_distance=MAX_DISTANCE,
            kernel_d2=_KERNEL_D2,
        )
        return cls(wide, bag_norm(signature.word_nk[:, 0], vocabulary.idf_w), palette)

    @classmethod
    def of_stored(cls, points: Points, palette: U8, vocabulary: Vocabulary) -> Self:
        """From an indexed photo, whose descriptors are rebuilt from their words and codes."""
        reduced = vocabulary.reconstruct(points["word"], points["code"])
        words = vocabulary.nearest_words(reduced, WORDS_PER_POINT)
        nowhere = np.zeros((len(points), 4), np.float32)
        signature = Signature(
            (0, 0), nowhere, reduced, words, vocabulary.codes(reduced, words), points["mark"]
        )
        return cls.of(signature, palette, vocabulary)

    def likeness(self, votes_n: F32, palette_cosine_n: F32) -> F32:
        """Points and colours together, on a logarithmic scale: 0 for nothing shared, about 7 for a twin."""
        by_points = np.log1p(votes_n / (self.norm * CHANCE_SHARE))
        return by_points - COLOUR_WEIGHT * np.log1p(-palette_cosine_n / (1 + PALETTE_NOISE))
