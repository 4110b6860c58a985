"""All the measures of one run."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from index_tools.evaluation import cost, precision
from index_tools.evaluation.matches import Match
from index_tools.evaluation.runs import Run
from index_tools.evaluation.tally import Tally, tally
from index_tools.evaluation.truth import COLUMNS

HOUR_S = 3600


@dataclass(frozen=True, slots=True)
class Measures:
    """A measure that has nothing to be taken on, such as recall without true copies, is None."""

    queries: int
    query_hours: float
    reference_hours: float
    true_copies: int
    hits: int
    recall: float | None
    recall_without_false_alarms: float | None
    false_alarms: int
    false_alarms_per_hour: float | None
    extra_reports: int
    pair_micro_ap: float | None
    segment_micro_ap: float | None
    ndcr: dict[str, cost.Cost] | None
    localisation_f1: float | None
    edge_error_median_s: float | None
    edge_error_p90_s: float | None
    edge_error_max_s: float | None
    cpu_s: float | None


@dataclass(frozen=True, slots=True)
class Scored:
    system: str
    measures: Measures
    tally: Tally
    segment_curve: list[precision.Point]
    thresholds: list[cost.Threshold]
    edge_errors_s: list[float]
    unread: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        errors = {
            "missed": [_as_row(match, scored=False) for match in self.tally.misses],
            "false": [_as_row(match, scored=True) for match in self.tally.false_alarms],
            "extra": [_as_row(match, scored=True) for match in self.tally.extra_reports],
        }
        return {"system": self.system, **asdict(self.measures), "unread": self.unread, "errors": errors}


def score(system: str, truths: Sequence[Match], run: Run, references_s: float) -> Scored:
    counted, by_score = tally(truths, run.reports), tally(truths, run.reports, surest_first=True)
    thresholds, segment_curve = cost.thresholds(by_score), precision.segment_curve(truths, run.reports)
    query_hours, reference_hours = sum(run.query_lengths_s.values()) / HOUR_S, references_s / HOUR_S
    surest_false = max((report.score for report in counted.false_alarms), default=-math.inf)
    sure_hits = sum(report.score > surest_false for _, report in by_score.hits)
    edge_errors_s = [
        abs(true_s - reported_s)
        for truth, report in counted.hits
        for true_span, reported_span in zip(truth.spans, report.spans, strict=True)
        for true_s, reported_s in zip(true_span, reported_span, strict=True)
    ]

    def edge_error_s(share: float) -> float | None:
        return float(np.quantile(edge_errors_s, share, method="inverted_cdf")) if edge_errors_s else None

    measures = Measures(
        queries=len(run.query_lengths_s),
        query_hours=query_hours,
        reference_hours=reference_hours,
        true_copies=len(truths),
        hits=len(counted.hits),
        recall=_ratio(len(counted.hits), len(truths)),
        recall_without_false_alarms=_ratio(sure_hits, len(truths)),
        false_alarms=len(counted.false_alarms),
        false_alarms_per_hour=_ratio(len(counted.false_alarms), query_hours),
        extra_reports=len(counted.extra_reports),
        pair_micro_ap=precision.average_precision(precision.pair_curve(truths, run.reports))
        if truths
        else None,
        segment_micro_ap=precision.average_precision(segment_curve) if truths else None,
        ndcr=cost.costs(thresholds, query_hours, reference_hours) if truths and query_hours else None,
        localisation_f1=fmean(truth.f1(report) for truth, report in counted.hits) if counted.hits else None,
        edge_error_median_s=edge_error_s(0.5),
        edge_error_p90_s=edge_error_s(0.9),
        edge_error_max_s=edge_error_s(1.0),
        cpu_s=run.cpu_s,
    )
    unread = dict(sorted(run.unread.items()))
    return Scored(system, measures, counted, segment_curve, thresholds, edge_errors_s, unread)


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _as_row(match: Match, *, scored: bool) -> dict[str, Any]:
    values = (*match.pair, *match.in_query, *match.in_reference)
    return dict(zip(COLUMNS, values, strict=True)) | ({"score": match.score} if scored else {})
