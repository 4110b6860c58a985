"""TRECVID's normalised detection cost rate: NDCR = P_miss + β × R_FA, where 0 is perfect and 1 is silence."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

from index_tools.evaluation.tally import Tally

MISS_COST = 1.0
FALSE_ALARM_COSTS = {"balanced": 1.0, "no_false_alarms": 1000.0}
# Copies expected for each hour of queries and hour of references.
TARGETS_PER_SQUARE_HOUR = 0.005


class Threshold(NamedTuple):
    """The errors when only reports of at least this score count. TRECVID calls extra reports false too."""

    min_score: float
    miss_share: float
    wrong_reports: int


@dataclass(frozen=True, slots=True)
class Cost:
    """`optimal_min_score` is None when reporting nothing would cost least."""

    beta: float
    actual: float
    optimal: float
    optimal_min_score: float | None


def thresholds(tally: Tally) -> list[Threshold]:
    """From reporting nothing to reporting everything."""
    copy_count, found, wrong = len(tally.hits) + len(tally.misses), 0, 0
    verdicts = [(report.score, True) for _, report in tally.hits]
    verdicts += [(report.score, False) for report in tally.extra_reports + tally.false_alarms]
    sweep = [Threshold(math.inf, 1.0, 0)]
    for score, group in itertools.groupby(sorted(verdicts, reverse=True), key=lambda verdict: verdict[0]):
        for _, is_hit in group:
            found, wrong = found + is_hit, wrong + (not is_hit)
        sweep.append(Threshold(score, 1 - found / max(1, copy_count), wrong))
    return sweep


def costs(sweep: list[Threshold], query_hours: float, reference_hours: float) -> dict[str, Cost]:
    def cost(false_alarm_cost: float) -> Cost:
        beta = false_alarm_cost / (MISS_COST * TARGETS_PER_SQUARE_HOUR)
        ndcr = [
            step.miss_share + beta * step.wrong_reports / (query_hours * reference_hours) for step in sweep
        ]
        best = ndcr.index(min(ndcr))
        return Cost(beta, ndcr[-1], ndcr[best], sweep[best].min_score if best else None)

    return {profile: cost(false_alarm_cost) for profile, false_alarm_cost in FALSE_ALARM_COSTS.items()}
