"""Aggregated SIFT: a picture's residuals from a few words, summed for each word and reduced by PCA."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ccdd.arrays import F32, U8
from ccdd.concepts.grid import BYTE_STEP
from ccdd.features.clustering import k_means, nearest_centres

WORDS = 16
AXES = 128
MOST_PICTURES_FOR_AXES = 2000
DESCRIPTORS_FOR_WORDS = 20_000


@dataclass(frozen=True, slots=True, eq=False)
class Aggregator:
    """`d` is the length of a SIFT descriptor, `r` that of all words' residuals, and `a` counts axes."""

    words_wd: F32
    mean_r: F32
    axes_ar: F32

    @classmethod
    def learn(cls, pictures: Sequence[U8], seed: int) -> Self:
        """From each picture's descriptors. Fewer than AXES pictures give fewer axes."""
        rng = np.random.default_rng(seed)
        sample = [pictures[i] for i in rng.permutation(len(pictures))[:MOST_PICTURES_FOR_AXES]]
        drawn = [rng.choice(sift_nd, DESCRIPTORS_FOR_WORDS // len(sample)) for sift_nd in sample]
        words_wd = k_means(np.concatenate(drawn) * BYTE_STEP, WORDS, seed)
        residuals_nr = np.stack([summed_residuals(sift_nd, words_wd) for sift_nd in sample])
        mean_r = residuals_nr.mean(axis=0)
        axes_ar = np.linalg.svd(residuals_nr - mean_r, full_matrices=False).Vh
        return cls(words_wd, mean_r, axes_ar[: min(AXES, len(sample) - 1)].copy())

    def aggregate(self, sift_nd: U8) -> F32:
        """A vector of length 1: its part along each axis, and then the length of what the axes miss.

        Without that last value, the few axes of a small model would make any picture look like an example.
        """
        along_a = self.axes_ar @ _unit(summed_residuals(sift_nd, self.words_wd) - self.mean_r)
        return np.append(along_a, np.sqrt(np.maximum(1 - along_a @ along_a, 0)))


def summed_residuals(sift_nd: U8, words_wd: F32) -> F32:
    """Square roots, and one length for every word, keep a repeated texture from drowning the rest."""
    points_nd = sift_nd * BYTE_STEP
    members_wn = (nearest_centres(points_nd, words_wd) == np.arange(len(words_wd))[:, None]).astype(
        np.float32
    )
    sums_wd = members_wn @ points_nd - members_wn.sum(axis=1, keepdims=True) * words_wd
    return _unit(_unit(np.sign(sums_wd) * np.sqrt(np.abs(sums_wd))).ravel())


def _unit(vectors: F32) -> F32:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-6))
