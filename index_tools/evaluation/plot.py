"""Three panels with a line for each system: precision and recall, the trade of errors, and the edges."""

from collections.abc import Sequence
from typing import BinaryIO

from matplotlib import colormaps
from matplotlib.figure import Figure

from index_tools.evaluation.scoring import Scored

# Below one frame's time, the axis of edge errors is linear; above, logarithmic.
_FRAME_S = 0.04


def draw(systems: Sequence[Scored], file: BinaryIO, file_format: str) -> None:
    figure = Figure(figsize=(13, 4.6), dpi=120, layout="constrained")
    segments, errors, edges = figure.subplots(1, 3)
    shares = (-0.02, 1.02)
    segments.set(title="Segments", xlabel="Recall", ylabel="Precision", xlim=shares, ylim=shares)
    errors.set(title="Detection errors", xlabel="False and extra reports per hour", ylabel="Share missed")
    edges.set(title="Localisation", xlabel="Edge error (s)", ylabel="Share of edges within")
    errors.set_xscale("symlog", linthresh=1)
    edges.set_xscale("symlog", linthresh=_FRAME_S)
    palette = colormaps["tab10"]
    for number, scored in enumerate(systems):
        style = {"color": palette(number % palette.N), "linestyle": "-" if number < palette.N else "--"}
        curve, hours = scored.segment_curve, scored.measures.query_hours or 1
        recalls, precisions = [point.recall for point in curve], [point.precision for point in curve]
        segments.step([0.0, *recalls][: 2 * len(curve)], precisions[:1] + precisions, where="pre", **style)
        rates = [step.wrong_reports / hours for step in scored.thresholds]
        missed = [step.miss_share for step in scored.thresholds]
        # The dot is the system as it runs, with no threshold on its scores.
        errors.plot(rates, missed, marker="o", markevery=[-1], label=scored.system, **style)
        if scored.edge_errors_s:
            edges.ecdf(scored.edge_errors_s, **style)
    errors.set(xlim=(-0.05, max(10, errors.get_xlim()[1])), ylim=shares)
    edges.set(xlim=(0, max(1, edges.get_xlim()[1])), ylim=shares)
    for panel in (segments, errors, edges):
        panel.grid(alpha=0.3)
    for panel in (errors, edges):
        panel.xaxis.set_major_formatter("{x:g}")
    if len(systems) > 1:
        figure.legend(loc="outside lower center", ncols=6)
    figure.savefig(file, format=file_format)
