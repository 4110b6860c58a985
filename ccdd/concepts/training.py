"""Labelled pictures to a model. Everything that is learnt is learnt here, from these pictures alone."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ccdd.arrays import F32, F64, I64, Bool
from ccdd.concepts.aggregation import Aggregator
from ccdd.concepts.chi_square import chi_square_distances
from ccdd.concepts.examples import Examples
from ccdd.concepts.model import CORRELOGRAM, SIFT, Classifiers, Model, features, logistic
from ccdd.concepts.svm import fit_svm

MOST_POSITIVES = 3000
MOST_NEGATIVES = 6000
# Weights start from equal, with the force of this many examples. From a few, free ones do worse.
WEIGHT_PRIOR = 10
_WEIGHTS = np.linspace(0.02, 0.98, 49)
_SAMPLE_FOR_UNIT = 1000
_SMALLEST_UNIT = 1e-6


def train(examples: Examples, seed: int = 0, steps: Callable[[range], Iterable[int]] = iter) -> Model:
    """Every concept needs a positive and a negative. `steps` may show progress over the concepts."""
    rng = np.random.default_rng(seed)
    aggregator = Aggregator.learn([picture.sift_nd for picture in examples.pictures], seed)
    vectors = features(aggregator, examples.pictures)
    distances = _Distances(vectors, rng)
    count, concept_count = examples.shows_nc.shape
    gamma_fc, bias_fc, weight_fc = np.zeros((3, len(vectors), concept_count), np.float32)
    coefficients_fcn = np.zeros((len(vectors), concept_count, count), np.float32)
    shows_cn = np.zeros((concept_count, count), bool)
    reach_c = np.zeros(concept_count, np.float32)
    for concept in steps(range(concept_count)):
        rows = _drawn_rows(examples.shows_nc[:, concept], rng)
        shows_cn[concept, rows] = shows_n = examples.shows_nc[rows, concept]
        distances_fnn = distances.among(rows)
        svms = [fit_svm(distances_nn, shows_n, seed) for distances_nn in distances_fnn]
        for feature, svm in enumerate(svms):
            gamma_fc[feature, concept], bias_fc[feature, concept] = svm.gamma, svm.bias
            coefficients_fcn[feature, concept, rows] = svm.coefficients_n
        weight = sift_weight(svms[SIFT].held_out_n, svms[CORRELOGRAM].held_out_n, shows_n)
        weight_fc[[SIFT, CORRELOGRAM], concept] = weight, 1 - weight
        reach_c[concept] = _reach(distances_fnn[:, :, shows_n].mean(axis=0), shows_n)
    kept = shows_cn.any(axis=0) | coefficients_fcn.any(axis=(0, 1))
    classifiers = Classifiers(
        sift_sv=vectors[SIFT][kept],
        correlogram_sk=vectors[CORRELOGRAM][kept],
        unit_distance_f=distances.unit_f,
        gamma_fc=gamma_fc,
        coefficients_fcs=coefficients_fcn.compress(kept, axis=-1),
        bias_fc=bias_fc,
        weight_fc=weight_fc,
        shows_cs=shows_cn.compress(kept, axis=-1),
        reach_c=reach_c,
    )
    return Model(examples.concepts, aggregator, classifiers)


def sift_weight(sift_log_odds_n: F64, colour_log_odds_n: F64, shows_n: Bool) -> float:
    """The weight that makes the held-out examples likeliest."""
    fused_wn = np.outer(_WEIGHTS, sift_log_odds_n) + np.outer(1 - _WEIGHTS, colour_log_odds_n)
    likelihood_w = np.log(logistic(np.where(shows_n, fused_wn, -fused_wn))).sum(axis=1)
    return float(_WEIGHTS[(likelihood_w + WEIGHT_PRIOR * np.log(_WEIGHTS * (1 - _WEIGHTS))).argmax()])


def _drawn_rows(shows_n: Bool, rng: np.random.Generator) -> I64:
    positives, negatives = (rng.permutation(np.flatnonzero(side)) for side in (shows_n, ~shows_n))
    return np.sort(np.concatenate([positives[:MOST_POSITIVES], negatives[:MOST_NEGATIVES]]))


def _reach(to_positives_np: F32, shows_n: Bool) -> float:
    """How far from a concept's examples it may still be found: as far as they are from one another, and at
    least as far as the nearer negatives, since the examples may be frames of a few shots.
    """
    strangers = to_positives_np[~shows_n].min(axis=1)
    # An example's nearest is itself.
    fellows = np.sort(to_positives_np[shows_n])[:, min(1, shows_n.sum() - 1)]
    return float(max(np.quantile(fellows, 0.95), np.quantile(strangers, 0.1)))


class _Distances:
    """χ² between examples, for each feature. A set that concepts use nearly whole is measured only once."""

    def __init__(self, vectors: Sequence[F32], rng: np.random.Generator) -> None:
        self._vectors = vectors
        count = len(vectors[0])
        sample_fnn = self._measure(rng.permutation(count)[:_SAMPLE_FOR_UNIT])
        self.unit_f: F32 = np.maximum(sample_fnn.mean(axis=(1, 2)), np.float32(_SMALLEST_UNIT))
        self._all_fnn = self._measure(np.arange(count)) if count <= MOST_POSITIVES + MOST_NEGATIVES else None

    def among(self, rows: I64) -> F32:
        distances_fnn = (
            self._measure(rows) if self._all_fnn is None else self._all_fnn[:, rows[:, None], rows]
        )
        distances_fnn /= self.unit_f[:, None, None]
        return distances_fnn

    def _measure(self, rows: I64) -> F32:
        return np.stack([chi_square_distances(vectors[rows], vectors[rows]) for vectors in self._vectors])
