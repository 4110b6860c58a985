"""Vocabulary trees. A flat vocabulary is a tree of depth 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ccdd.arrays import F32, I64, U8
from ccdd.features.clustering import k_means, members, nearest_centres

# More examples than this for each leaf would slow training, and hardly move the centres.
EXAMPLES_PER_LEAF = 100
MOST_EXAMPLES = 500_000


@dataclass(frozen=True, slots=True, eq=False)
class Tree:
    """`levels[l][w]` holds the centres of the children of word w of level l. The root is level 0."""

    levels: list[F32]

    @classmethod
    def train(cls, pictures: Sequence[U8], branching: int, depth: int, seed: int) -> Self:
        """From each picture's descriptors, or from a random share of them."""
        rng, most = np.random.default_rng(seed), min(EXAMPLES_PER_LEAF * branching**depth, MOST_EXAMPLES)
        share = most / sum(map(len, pictures))
        points = np.concatenate([own_nd[rng.random(len(own_nd)) < share] for own_nd in pictures])
        word_n, levels = np.zeros(len(points), np.int64), []
        for level in range(depth):
            centres = np.zeros((branching**level, branching, points.shape[1]), np.float32)
            for word, rows in members(word_n):
                own = points[rows].astype(np.float32)
                # Too few to cluster are each a word. Their repeats are never the first nearest.
                few = len(own) <= branching
                centres[word] = np.resize(own, centres[word].shape) if few else k_means(own, branching, seed)
                word_n[rows] = word * branching + nearest_centres(own, centres[word])
            levels.append(centres)
        return cls(levels)

    def words(self, descriptors_nd: U8) -> I64:
        """Each descriptor's word at each level below the root, as [level, descriptor]."""
        points = descriptors_nd.astype(np.float32)
        path = [nearest_centres(points, self.levels[0][0])]
        for centres in self.levels[1:]:
            offsets_nbd = centres[path[-1]] - points[:, None]
            nearest_n = np.einsum("nbd,nbd->nb", offsets_nbd, offsets_nbd).argmin(axis=1)
            path.append(path[-1] * centres.shape[1] + nearest_n)
        return np.array(path)
