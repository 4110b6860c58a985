"""`ccdd-index evaluate stills`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.terminal import JobsOption, JsonOption
from ccdd.workers import core_count


def stills(
    folder: Annotated[
        Path,
        typer.Argument(
            help="Pictures in runs of near-duplicates, or a subfolder for each group.",
            exists=True,
            file_okay=False,
        ),
    ],
    group: Annotated[int, typer.Option(min=2, help="The length of a run, in the order of the names.")] = 4,
    dense: Annotated[bool, typer.Option("--dense", help="Take regions from a grid, not a detector.")] = False,
    scale_ratio: Annotated[
        float, typer.Option(min=1.0, max=4.0, help="Of each scale of a spatial phrase to the one before.")
    ] = 2.0,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="For training the vocabularies.")] = 0,
    as_json: JsonOption = False,
    jobs: JobsOption = None,
) -> None:
    """Compare words, coherent phrases and `ccdd find` at finding near-duplicate pictures."""
    from ccdd.stills.phrases.regions import Describer
    from index_tools.evaluation.stills import Comparison, Groups, find_row

    with terminal.plain_errors():
        groups = Groups.in_folder(folder, group)
        rows = list(Comparison(groups, Describer(dense, scale_ratio), seed).rows())
        rows.append(find_row(groups, jobs or core_count()))
    if as_json:
        for row in rows:
            terminal.print_json(asdict(row))
        return
    sizes = {int(size) for size in groups.sizes if size > 1}
    recall = f"Top-{groups.largest} recall" if len(sizes) == 1 else "Group recall"
    cells = ((row.system, f"{row.recall:.4f}", f"{row.top_1:.4f}", f"{row.ms_per_query:.1f}") for row in rows)
    terminal.print_table(("System", recall, "Top-1", "ms per query"), cells)
