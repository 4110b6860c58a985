"""Cross-validated average precision of the paper's four runs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score

from ccdd.arrays import F64, I64, Bool
from ccdd.concepts.errors import ConceptError
from ccdd.concepts.examples import Examples
from ccdd.concepts.model import CORRELOGRAM, SIFT
from ccdd.concepts.neighbours import neighbour_scores
from ccdd.concepts.training import train

RUNS = ("correlogram", "aggregated SIFT", "kNN", "fusion")


@dataclass(frozen=True, slots=True)
class Run:
    name: str
    average_precision: dict[str, float]
    """Of the concepts that could be judged."""

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.average_precision.values())))


def cross_validate(
    examples: Examples, fold_count: int, seed: int, steps: Callable[[range], Iterable[int]] = iter
) -> list[Run]:
    """Each picture is scored once, by a model that was trained from nothing on the other folds."""
    fold_n = deal_folds(examples.shows_nc, fold_count, seed)
    folds = np.unique(fold_n)
    # Every fold must leave a concept both kinds of example to learn from.
    judged_c = np.all([_has_both(examples.shows_nc[fold_n != fold]) for fold in folds], axis=0)
    if not judged_c.any():
        raise ConceptError("Cross-validation needs a concept with two examples, and two other pictures.")
    names = tuple(name for name, judged in zip(examples.concepts, judged_c, strict=True) if judged)
    examples = Examples(names, examples.pictures, examples.shows_nc[:, judged_c])
    scores_rnc = np.empty((len(RUNS), *examples.shows_nc.shape))
    for position in steps(range(len(folds))):
        held_n = fold_n == folds[position]
        seen, held = examples.part(np.flatnonzero(~held_n)), examples.part(np.flatnonzero(held_n))
        scores_rnc[:, held_n] = _scores(seen, held, seed)
    return [
        Run(
            run, dict(zip(names, map(average_precision_score, examples.shows_nc.T, scores_nc.T), strict=True))
        )
        for run, scores_nc in zip(RUNS, scores_rnc, strict=True)
    ]


def deal_folds(shows_nc: Bool, fold_count: int, seed: int) -> I64:
    """Each picture's fold. Those with the same concepts are shuffled, and dealt out in turn."""
    kind_n = np.unique(shows_nc, axis=0, return_inverse=True)[1]
    order = np.lexsort([np.random.default_rng(seed).random(len(kind_n)), kind_n])
    return np.argsort(order) % fold_count


def _has_both(shows_nc: Bool) -> Bool:
    return np.asarray(shows_nc.any(axis=0) & ~shows_nc.all(axis=0))


def _scores(seen: Examples, held: Examples, seed: int) -> list[F64]:
    """In the order of RUNS."""
    model = train(seen, seed)
    alone_fnc = model.probabilities_by_feature(held.pictures)
    seen_nv, held_nv = (
        np.stack([model.aggregator.aggregate(picture.sift_nd) for picture in part.pictures])
        for part in (seen, held)
    )
    # The last value is a length, which all pictures would have in common.
    neighbours_nc = neighbour_scores(seen_nv[:, :-1], seen.shows_nc, held_nv[:, :-1])
    return [alone_fnc[CORRELOGRAM], alone_fnc[SIFT], neighbours_nc, model.probabilities(held.pictures)]
