"""The `ccdd-index evaluate` commands."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ccdd import terminal
from ccdd.paths import files_in
from ccdd.terminal import JobsOption, JsonOption
from ccdd.workers import core_count
from index_tools.arguments import IndexArgument, output_file
from index_tools.evaluation.matches import EvaluationError
from index_tools.evaluation.stills_cli import stills


class CopiesByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if named else ["copies", *args])


app = terminal.new_app("Score ccdd on your own data. Without a command, `copies` is meant.")


@app.command()
def copies(
    index: IndexArgument,
    queries: Annotated[Path, typer.Argument(help="A folder of query videos.", exists=True)],
    truth: Annotated[
        Path, typer.Argument(help="CSV: query_id, ref_id, query_start, query_end, ref_start, ref_end.")
    ],
    scans: Annotated[Path | None, typer.Option(help="Score this output of `ccdd scan --json`.")] = None,
    ablate: Annotated[
        bool, typer.Option("--ablate", help="Compare the paper's systems, and drop each stage in turn.")
    ] = False,
    sift_vocabulary: Annotated[
        Path | None, typer.Option(help="For --ablate: a file made by `train --plain-sift`.")
    ] = None,
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out truth rows whose query or reference is absent.")
    ] = False,
    errors: Annotated[bool, typer.Option("--errors", help="List each miss and wrong report too.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the curves into this PNG, SVG or PDF file.")] = None,
    as_json: JsonOption = False,
    jobs: JobsOption = None,
) -> None:
    """Scan queries, and score the reports against the true copies."""
    from index_tools.evaluation import tables
    from index_tools.evaluation.copies import Evaluation

    with terminal.plain_errors(), contextlib.ExitStack() as stack:
        if ablate and (scans or errors):
            raise EvaluationError("--ablate scans many times, so it takes neither --scans nor --errors.")
        if sift_vocabulary and not ablate:
            raise EvaluationError("--sift-vocabulary serves only --ablate.")
        if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise EvaluationError(f"Cannot draw '{plot}': end its name with .png, .svg or .pdf.")
        # People keep these beside their queries.
        own_files = {path.resolve() for path in (truth, scans, plot, sift_vocabulary) if path}
        query_files = [path for path in files_in([queries]) if path.resolve() not in own_files]
        evaluation = Evaluation(index, query_files, truth, skip_unknown=skip_unknown)
        plot_file = stack.enter_context(output_file(plot)) if plot else None
        if scans:
            systems = [evaluation.of_saved_scans(scans)]
        elif ablate:
            systems = evaluation.of_all_systems(jobs or core_count(), sift_vocabulary)
        else:
            systems = [evaluation.of_full_system(jobs or core_count())]
        if plot and plot_file:
            from index_tools.evaluation.plot import draw

            draw(systems, plot_file, plot.suffix[1:].lower())
    if as_json:
        for scored in systems:
            terminal.print_json(scored.as_json() | {"notes": evaluation.notes})
    elif ablate:
        tables.print_comparison(systems)
    else:
        tables.print_measures(systems[0].measures)
        if errors:
            tables.print_errors(systems[0])
    # Below a table, the notes belong to the figures and must be saved with them.
    for note in evaluation.notes:
        print(terminal.printable(note), file=sys.stderr if as_json else sys.stdout)
    if any(scored.unread for scored in systems):
        raise typer.Exit(terminal.EXIT_BAD_INPUT)


app.command()(stills)
