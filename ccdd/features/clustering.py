"""K-means, for everything that learns words or picks typical examples."""

from collections.abc import Iterator
from typing import cast

import faiss
import numpy as np

from ccdd.arrays import F32, I64


def k_means(points_nd: F32, count: int, seed: int, attempts: int = 1) -> F32:
    """The centres of `count` clusters. It takes at least as many points, and uses up to 256 for each."""
    clustering = faiss.Kmeans(
        points_nd.shape[1], count, niter=15, nredo=attempts, seed=seed, min_points_per_centroid=1
    )
    clustering.train(points_nd)
    return cast(F32, clustering.centroids)


def nearest_centres(points_nd: F32, centres_kd: F32) -> I64:
    return (points_nd @ centres_kd.T - (centres_kd**2).sum(axis=1) / 2).argmax(axis=1)


def members(word_n: I64) -> Iterator[tuple[int, I64]]:
    """Each word that occurs, and where."""
    order = np.argsort(word_n, kind="stable")
    words, starts = np.unique(word_n[order], return_index=True)
    return zip(words.tolist(), np.split(order, starts[1:]), strict=True)
