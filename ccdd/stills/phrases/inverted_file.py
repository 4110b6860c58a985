"""The intersection of sparse histograms, which visits only the pictures that share a term with the query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccdd.arrays import F32, I64
from ccdd.kernels import kernel


class Histogram(NamedTuple):
    term_t: I64
    """Each once."""
    share_t: F32


class InvertedFile:
    def __init__(self, histograms: Sequence[Histogram]) -> None:
        terms, shares = (np.concatenate(column) for column in zip(*histograms, strict=True))
        pictures = np.repeat(np.arange(len(histograms)), [len(one.term_t) for one in histograms])
        order = np.argsort(terms, kind="stable")
        self._term_n, self._picture_n, self._share_n = terms[order], pictures[order], shares[order]
        self._picture_count = len(histograms)

    def intersections(self, query: Histogram) -> F32:
        """For each picture, the sum over the terms of the smaller share."""
        starts, ends = (self._term_n.searchsorted(query.term_t, side) for side in ("left", "right"))
        sums = np.zeros(self._picture_count, np.float32)
        _intersect(starts, ends, query.share_t, self._picture_n, self._share_n, sums)
        return sums


@kernel
def _intersect(start_t: I64, end_t: I64, share_t: F32, picture_n: I64, share_n: F32, sum_p: F32) -> None:
    for t in range(len(share_t)):
        for n in range(start_t[t], end_t[t]):
            sum_p[picture_n[n]] += min(share_t[t], share_n[n])
