"""The measures, for people to read."""

from collections.abc import Iterator, Sequence

from ccdd import terminal
from ccdd.terminal import clock
from index_tools.evaluation.scoring import HOUR_S, Measures, Scored


def print_measures(measures: Measures) -> None:
    terminal.print_table(("Measure", "Value", "Notes"), _measure_rows(measures))


def print_errors(scored: Scored) -> None:
    tally = scored.tally
    kinds = {"miss": tally.misses, "false alarm": tally.false_alarms, "extra report": tally.extra_reports}
    rows = [
        (
            kind,
            *match.pair,
            *(f"{clock(span.start_s)}-{clock(span.end_s)}" for span in match.spans),
            "" if matches is tally.misses else f"{match.score:.2f}",
        )
        for kind, matches in kinds.items()
        for match in matches
    ]
    if rows:
        print()
        terminal.print_table(
            ("Error", "Query", "Reference", "In the query", "In the reference", "Score"), rows
        )


def print_comparison(systems: Sequence[Scored]) -> None:
    def row(name: str, measures: Measures) -> tuple[str, ...]:
        optimal = measures.ndcr["balanced"].optimal if measures.ndcr else None
        shares = (measures.segment_micro_ap, optimal, measures.localisation_f1)
        wrong = (str(measures.false_alarms), str(measures.extra_reports))
        return name, _figure(measures.recall), *wrong, *map(_figure, shares), _figure(measures.cpu_s, 1)

    header = ("System", "Recall", "False", "Extra", "µAP", "NDCR", "F1", "CPU s")
    terminal.print_table(header, (row(scored.system, scored.measures) for scored in systems))
    print("µAP is over segments. NDCR is optimal, for the balanced profile. PV is post-verification.")


def _measure_rows(measures: Measures) -> Iterator[tuple[str, str, str]]:
    lengths = (clock(hours * HOUR_S) for hours in (measures.query_hours, measures.reference_hours))
    yield "Queries", str(measures.queries), "{} against {} of references".format(*lengths)
    yield "Recall", _figure(measures.recall), f"{measures.hits} of {measures.true_copies} copies"
    yield "Recall without false alarms", _figure(measures.recall_without_false_alarms), ""
    yield (
        "False alarms per hour",
        _figure(measures.false_alarms_per_hour, 2),
        f"{measures.false_alarms} in all",
    )
    yield "Extra reports", str(measures.extra_reports), ""
    yield "µAP of pairs", _figure(measures.pair_micro_ap), ""
    yield "µAP of segments", _figure(measures.segment_micro_ap), ""
    for name, cost in (measures.ndcr or {}).items():
        profile, least = name.replace("_", " "), cost.optimal_min_score
        yield f"Actual NDCR, {profile}", _figure(cost.actual), f"β = {cost.beta:,.0f}"
        threshold = "by reporting nothing" if least is None else f"from score {least:g} up"
        yield f"Optimal NDCR, {profile}", _figure(cost.optimal), threshold
    yield "Localisation F1", _figure(measures.localisation_f1), ""
    yield "Edge error in seconds, median", _figure(measures.edge_error_median_s), ""
    worst = f"at most {_figure(measures.edge_error_max_s)}" if measures.hits else ""
    yield "Edge error in seconds, 9 in 10", _figure(measures.edge_error_p90_s), worst
    if measures.cpu_s is not None:
        yield "CPU seconds", _figure(measures.cpu_s, 1), ""


def _figure(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:,.{decimals}f}"
