"""Micro average precision as the VSC2022 challenge defines it, over pairs of videos and over seconds."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ccdd.arrays import F64
from index_tools.evaluation.matches import Match, Span, by_pair


class Point(NamedTuple):
    recall: float
    precision: float


def average_precision(curve: Sequence[Point]) -> float:
    steps = itertools.pairwise([Point(0.0, 0.0), *curve])
    return sum((point.recall - before.recall) * point.precision for before, point in steps)


def pair_curve(truths: Sequence[Match], reports: Sequence[Match]) -> list[Point]:
    """Each pair of query and reference counts once, at its best score, wherever the copy is said to lie."""
    true_pairs = {truth.pair for truth in truths}
    reported: set[tuple[str, str]] = set()
    curve, found = [], 0
    for group in _by_falling_score(reports if truths else []):
        new = {report.pair for report in group} - reported
        reported |= new
        found += len(new & true_pairs)
        curve.append(Point(found / len(true_pairs), found / len(reported)))
    return curve


def segment_curve(truths: Sequence[Match], reports: Sequence[Match]) -> list[Point]:
    """Recall and precision in seconds, each the geometric mean of its values on the two timelines."""
    truths_of = by_pair(truths)
    true_s_2 = sum(map(_covered_s_2, truths_of.values()), np.zeros(2))
    accepted: dict[tuple[str, str], list[Match]] = {}
    curve, totals_s_22 = [], np.zeros((2, 2))
    for group in _by_falling_score(reports if truths else []):
        for pair, new in by_pair(group).items():
            own, own_truths = accepted.setdefault(pair, []), truths_of.get(pair, [])
            totals_s_22 -= _right_and_reported_s_22(own_truths, own)
            own += new
            totals_s_22 += _right_and_reported_s_22(own_truths, own)
        right_s_2, reported_s_2 = totals_s_22
        curve.append(Point(_mean_share(right_s_2, true_s_2), _mean_share(right_s_2, reported_s_2)))
    return curve


def _by_falling_score(reports: Sequence[Match]) -> Iterator[list[Match]]:
    """Equal scores enter together, since no threshold can part them."""
    ranked = sorted(reports, key=lambda report: -report.score)
    return (list(group) for _, group in itertools.groupby(ranked, key=lambda report: report.score))


def _right_and_reported_s_22(truths: list[Match], reports: list[Match]) -> F64:
    """Only the copies that some report overlaps on both timelines can make its seconds right."""
    touched = [truth for truth in truths if any(map(truth.overlaps, reports))]
    reported_s_2 = _covered_s_2(reports)
    return np.stack([reported_s_2 + _covered_s_2(touched) - _covered_s_2(reports + touched), reported_s_2])


def _covered_s_2(matches: list[Match]) -> F64:
    return np.array([_union_s(match.spans[timeline] for match in matches) for timeline in (0, 1)])


def _union_s(spans: Iterable[Span]) -> float:
    total_s, reached_s = 0.0, -np.inf
    for start_s, end_s in sorted(spans):
        total_s += max(0.0, end_s - max(start_s, reached_s))
        reached_s = max(reached_s, end_s)
    return total_s


def _mean_share(part_2: F64, whole_2: F64) -> float:
    return float(np.sqrt(abs(part_2.prod()) / whole_2.prod())) if whole_2.all() else 0.0
