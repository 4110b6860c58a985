"""Sorts reports into hits, extra reports and false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass

from index_tools.evaluation.matches import Match, by_pair


@dataclass(frozen=True, slots=True)
class Tally:
    """A hit is a true copy and the one report that found it.

    An extra report names a reference that is copied at that point of the query, but repeats a hit or
    points to the wrong part of the reference. Any other report is a false alarm.
    """

    hits: list[tuple[Match, Match]]
    misses: list[Match]
    extra_reports: list[Match]
    false_alarms: list[Match]


def tally(truths: Sequence[Match], reports: Sequence[Match], *, surest_first: bool = False) -> Tally:
    """As many hits as can be. Of a copy's reports, the one that fits best is the hit.

    With `surest_first` it is the surest, so that the reports above any score are tallied rightly too.
    """
    truths_of = by_pair(truths)
    finder_of: dict[Match, Match] = {}

    def fitting(report: Match) -> list[Match]:
        return sorted(filter(report.overlaps, truths_of.get(report.pair, [])), key=report.f1, reverse=True)

    def place(report: Match, tried: set[Match]) -> bool:
        """Take a free copy, or else one whose finder can move to another."""
        for truth in sorted(fitting(report), key=finder_of.__contains__):
            if truth not in tried:
                tried.add(truth)
                if truth not in finder_of or place(finder_of[truth], tried):
                    finder_of[truth] = report
                    return True
        return False

    def precedence(report: Match) -> tuple[object, ...]:
        fit = max(map(report.f1, fitting(report)), default=0.0)
        merit = (report.score, fit) if surest_first else (fit, report.score)
        return merit, report.pair, report.spans

    extra_reports: list[Match] = []
    false_alarms: list[Match] = []
    for report in sorted(reports, key=precedence, reverse=True):
        if not place(report, set()):
            copied = any(report.in_query.shared_s(truth.in_query) for truth in truths_of.get(report.pair, []))
            (extra_reports if copied else false_alarms).append(report)
    hits = [(truth, finder_of[truth]) for truth in truths if truth in finder_of]
    return Tally(hits, [truth for truth in truths if truth not in finder_of], extra_reports, false_alarms)
