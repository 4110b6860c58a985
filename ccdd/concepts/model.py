"""A trained model, which is only arrays, and the probabilities that it gives. It needs no scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, F64, Bool
from ccdd.concepts.aggregation import Aggregator
from ccdd.concepts.chi_square import chi_square_distances
from ccdd.concepts.description import Description

SIFT, CORRELOGRAM = range(2)
# Beyond its reach, a concept's probability falls as a Gaussian of this width.
FADE = 0.08


@dataclass(frozen=True, slots=True, eq=False)
class Classifiers:
    """A χ² SVM for each feature `f` and concept `c`. They share the `s` examples that were kept."""

    sift_sv: F32
    correlogram_sk: F32
    unit_distance_f: F32
    """The mean distance between examples, in which all other distances are measured."""
    gamma_fc: F32
    coefficients_fcs: F32
    bias_fc: F32
    """Platt's sigmoid is folded into these two, so that an SVM gives log-odds."""
    weight_fc: F32
    shows_cs: Bool
    reach_c: F32
    """How far from its nearest example a concept is found undiminished."""


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    concepts: tuple[str, ...]
    aggregator: Aggregator
    classifiers: Classifiers

    def probabilities(self, pictures: Sequence[Description]) -> F64:
        """By [picture, concept], from both features. Each concept is judged by itself."""
        own = self.classifiers
        distances_fns = self._distances(pictures)
        fused_nc = logistic((own.weight_fc[:, None] * self._log_odds(distances_fns)).sum(axis=0))
        # An SVM knows only the border between its examples, and extends it to pictures like none of them.
        distances_ns = distances_fns.mean(axis=0)
        nearest_nc = np.column_stack([distances_ns[:, shows_s].min(axis=1) for shows_s in own.shows_cs])
        return fused_nc * np.exp(-((np.maximum(nearest_nc - own.reach_c, 0) / FADE) ** 2) / 2)

    def probabilities_by_feature(self, pictures: Sequence[Description]) -> F64:
        """By [feature, picture, concept]."""
        return logistic(self._log_odds(self._distances(pictures)))

    def _distances(self, pictures: Sequence[Description]) -> F32:
        own = self.classifiers
        sift_nv, correlogram_nk = features(self.aggregator, pictures)
        distances = [
            chi_square_distances(sift_nv, own.sift_sv),
            chi_square_distances(correlogram_nk, own.correlogram_sk),
        ]
        return np.stack(distances) / own.unit_distance_f[:, None, None]

    def _log_odds(self, distances_fns: F32) -> F64:
        own = self.classifiers
        sums_fnc = np.empty((*distances_fns.shape[:2], len(self.concepts)))
        for feature, gamma_c in enumerate(own.gamma_fc):
            for gamma in set(gamma_c.tolist()):
                kernel_ns, users_c = np.exp(-gamma * distances_fns[feature]), gamma_c == gamma
                sums_fnc[feature][:, users_c] = kernel_ns @ own.coefficients_fcs[feature, users_c].T
        return sums_fnc + own.bias_fc[:, None]


def features(aggregator: Aggregator, pictures: Sequence[Description]) -> tuple[F32, F32]:
    """Aggregated SIFT, moved from [−1, 1] to [0, 2] since χ² takes no negative values; and correlograms."""
    sift_nv = np.stack([aggregator.aggregate(picture.sift_nd) for picture in pictures])
    return np.maximum(sift_nv + 1, 0), np.stack([picture.correlogram for picture in pictures])


def logistic(log_odds: F64) -> F64:
    return np.exp(-np.logaddexp(0, -log_odds))
