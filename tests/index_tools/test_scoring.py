import itertools
from dataclasses import replace

import numpy as np
import pytest

from index_tools.evaluation import cost
from index_tools.evaluation.matches import Match, Span
from index_tools.evaluation.runs import Run
from index_tools.evaluation.scoring import HOUR_S, score
from index_tools.evaluation.tally import tally

seeded = pytest.mark.parametrize("seed", range(20))


def match(query, start_s, end_s, offset_s=0, confidence=1.0, reference="r"):
    return Match(
        query, reference, Span(start_s, end_s), Span(start_s + offset_s, end_s + offset_s), confidence
    )


def measures(truths, reports, query_hours=2, reference_hours=400):
    run = Run(reports, {"all": query_hours * HOUR_S})
    return score("test", truths, run, reference_hours * HOUR_S).measures


def random_matches(rng, count):
    """In whole seconds below 40, and with many equal scores."""
    rows = rng.integers((0, 0, 1, 0, 1), (2, 20, 12, 6, 5), (count, 5)).tolist()
    found = (match(f"q{q}", start, start + length, offset, s / 4) for q, start, length, offset, s in rows)
    return list(dict.fromkeys(found))


def test_a_worked_example():
    truths = [match(query, 10, 20) for query in "abcd"]
    reports = [
        match("a", 10, 20, confidence=0.9),
        match("x", 0, 10, confidence=0.8),
        match("b", 10, 15, confidence=0.7),
        match("c", 10, 20, offset_s=50, confidence=0.6),
    ]
    found = measures(truths, reports)
    assert (found.recall, found.recall_without_false_alarms) == (0.5, 0.25)
    assert (found.false_alarms, found.false_alarms_per_hour, found.extra_reports) == (1, 0.5, 1)
    assert found.pair_micro_ap == pytest.approx((1 + 2 / 3 + 3 / 4) / 4)
    assert found.segment_micro_ap == pytest.approx(10 / 40 * 1 + 5 / 40 * 15 / 25)
    assert found.localisation_f1 == pytest.approx((1 + 2 / 3) / 2)
    assert (found.edge_error_median_s, found.edge_error_p90_s) == (0, 5)
    # At β = 200, each wrong report costs 200 / (2 × 400) = 0.25.
    assert found.ndcr["balanced"] == cost.Cost(200, actual=1.0, optimal=0.75, optimal_min_score=0.9)
    assert found.ndcr["no_false_alarms"].actual == pytest.approx(500.5)


def test_perfection_and_silence():
    truths = [match("a", 0, 5), match("a", 8, 9, offset_s=3), match("b", 1, 2)]
    perfect, silent = measures(truths, truths), measures(truths, [])
    assert [perfect.recall, perfect.pair_micro_ap, perfect.segment_micro_ap] == pytest.approx([1, 1, 1])
    assert (perfect.ndcr["balanced"].actual, perfect.edge_error_max_s) == (0, 0)
    assert (silent.recall, silent.segment_micro_ap, silent.localisation_f1) == (0, 0, None)
    assert silent.ndcr["balanced"] == cost.Cost(200, actual=1, optimal=1, optimal_min_score=None)


def test_without_true_copies_only_false_alarms_are_measured():
    found = measures([], [match("a", 0, 5)])
    assert (found.false_alarms_per_hour, found.recall, found.segment_micro_ap, found.ndcr) == (
        0.5,
        None,
        None,
        None,
    )


def test_the_best_fitting_report_is_the_hit_and_a_repeat_is_extra():
    truth, fitting, scrap = match("a", 0, 10), match("a", 0, 9, confidence=0.5), match("a", 9, 10)
    elsewhere, other = match("a", 20, 30), match("a", 0, 10, reference="other")
    counted = tally([truth], [scrap, fitting, elsewhere, other])
    assert (counted.hits, counted.extra_reports) == ([(truth, fitting)], [scrap])
    assert set(counted.false_alarms) == {elsewhere, other}


@seeded
def test_every_threshold_has_as_many_hits_as_any_assignment(seed):
    rng = np.random.default_rng(seed)
    truths, reports = random_matches(rng, 4), random_matches(rng, 6)
    for step in cost.thresholds(tally(truths, reports, surest_first=True)):
        kept = [report for report in reports if report.score >= step.min_score]
        choices = [[None, *(r for r in kept if r.pair == t.pair and r.overlaps(t))] for t in truths]
        most = max(len(set(choice) - {None}) for choice in itertools.product(*choices))
        assert (step.miss_share, step.wrong_reports) == (1 - most / len(truths), len(kept) - most)


@seeded
def test_segment_precision_agrees_with_counting_seconds(seed):
    rng = np.random.default_rng(seed)
    truths, reports = random_matches(rng, 5), random_matches(rng, 9)

    def seconds(matches, timeline):
        return {(m.pair, second) for m in matches for second in range(*m.spans[timeline])}

    expected = recall_before = 0
    for least in sorted({report.score for report in reports}, reverse=True):
        kept = [report for report in reports if report.score >= least]
        touched = [t for t in truths if any(t.pair == r.pair and t.overlaps(r) for r in kept)]
        right = np.prod([len(seconds(kept, axis) & seconds(touched, axis)) for axis in (0, 1)])
        recall, precision = (
            np.sqrt(right / len(seconds(whole, 0)) / len(seconds(whole, 1))) for whole in (truths, kept)
        )
        expected, recall_before = expected + precision * (recall - recall_before), recall
    assert measures(truths, reports).segment_micro_ap == pytest.approx(expected)


@seeded
def test_the_order_of_reports_does_not_matter(seed):
    rng = np.random.default_rng(seed)
    truths = list(dict.fromkeys(replace(truth, score=1.0) for truth in random_matches(rng, 5)))
    reports = random_matches(rng, 9)
    assert measures(truths, reports) == measures(truths, reports[::-1])
