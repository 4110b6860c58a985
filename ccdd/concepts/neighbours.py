"""The nearest-neighbour classifier, which is the paper's baseline."""

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

from ccdd.arrays import F32, F64, Bool

NEIGHBOURS = 80


def neighbour_scores(examples_nd: F32, shows_nc: Bool, queries_qd: F32) -> F64:
    """Each concept's share of the cosine similarity among a query's nearest."""
    similarity_qn = np.maximum(cosine_similarity(queries_qd, examples_nd), 0).astype(float)
    np.put_along_axis(similarity_qn, np.argsort(-similarity_qn)[:, NEIGHBOURS:], 0, axis=1)
    return similarity_qn @ shows_nc / np.maximum(similarity_qn.sum(axis=1, keepdims=True), 1e-12)
