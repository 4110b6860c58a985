"""One χ² SVM: its grid search, and its probabilities."""

from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from ccdd.arrays import F32, F64, Bool

FOLDS = 3
# Of equally good values the first wins. gamma is for distances whose mean is 1.
GAMMAS = (2.0, 1.0, 4.0, 0.5)
COSTS = (10.0, 1.0, 100.0)
# From an SVM's output to log-odds, where there are too few examples to tell: the margin is then 0.95.
USUAL_SLOPE = 3.0


@dataclass(frozen=True, slots=True, eq=False)
class Svm:
    """A picture's log-odds are Σ coefficient × exp(−gamma × distance) + bias, over the `n` examples."""

    gamma: float
    coefficients_n: F64
    bias: float
    held_out_n: F64
    """Each example's log-odds from an SVM that had not seen it; zeros, if none can be spared."""


def fit_svm(distances_nn: F32, shows_n: Bool, seed: int) -> Svm:
    # Checking the same arguments again would take longer than fitting.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        gamma, cost, slope, offset = GAMMAS[0], COSTS[0], USUAL_SLOPE, 0.0
        outputs_n = np.zeros(len(shows_n))
        if (folds := min(FOLDS, int(shows_n.sum()), int((~shows_n).sum()))) > 1:
            grid = _held_out_outputs(
                distances_nn, shows_n, StratifiedKFold(folds, shuffle=True, random_state=seed)
            )
            gamma, cost = max(grid, key=lambda point: round(average_precision_score(shows_n, grid[point]), 9))
            outputs_n = grid[gamma, cost]
            slope, offset = _platt(outputs_n, shows_n)
        coefficients_n, bias = _solve(np.exp(-gamma * distances_nn, dtype=float), shows_n, cost)
    return Svm(gamma, slope * coefficients_n, slope * bias + offset, slope * outputs_n + offset)


def _held_out_outputs(
    distances_nn: F32, shows_n: Bool, folds: StratifiedKFold
) -> dict[tuple[float, float], F64]:
    grid = {(gamma, cost): np.empty(len(shows_n)) for gamma in GAMMAS for cost in COSTS}
    for seen, held in folds.split(shows_n, shows_n):
        among_seen, to_seen = (distances_nn[np.ix_(rows, seen)] for rows in (seen, held))
        for gamma in GAMMAS:
            seen_kernel, held_kernel = (np.exp(-gamma * part).astype(float) for part in (among_seen, to_seen))
            for cost in COSTS:
                coefficients, bias = _solve(seen_kernel, shows_n[seen], cost)
                grid[gamma, cost][held] = held_kernel @ coefficients + bias
    return grid


def _solve(kernel_nn: F64, shows_n: Bool, cost: float) -> tuple[F64, float]:
    machine = SVC(C=cost, kernel="precomputed").fit(kernel_nn, shows_n)
    coefficients_n = np.zeros(len(shows_n))
    coefficients_n[machine.support_] = machine.dual_coef_[0]
    return coefficients_n, float(machine.intercept_[0])


def _platt(outputs_n: F64, shows_n: Bool) -> tuple[float, float]:
    """The slope and offset of a sigmoid. Its targets stop short of 0 and 1, more so with fewer examples."""
    positives, negatives = shows_n.sum(), (~shows_n).sum()
    targets_n = np.where(shows_n, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    sigmoid = LogisticRegression(C=1e4).fit(
        np.tile(outputs_n, 2)[:, None], np.repeat([1, 0], len(shows_n)), np.r_[targets_n, 1 - targets_n]
    )
    slope, offset = float(sigmoid.coef_[0, 0]), float(sigmoid.intercept_[0])
    # A falling sigmoid would rank the examples themselves last.
    return (slope, offset) if slope > 0 else (USUAL_SLOPE, 0.0)
