"""`ccdd tag`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccdd import terminal
from ccdd.paths import files_in
from ccdd.terminal import JobsOption, JsonOption, clock
from ccdd.workers import core_count

if TYPE_CHECKING:
    from ccdd.concepts.results import Tagging

ModelArgument = Annotated[Path, typer.Argument(help="A model made by `ccdd-index concepts train`.")]
# The table names a shot's best few concepts. JSON has them all.
MOST_SHOWN = 3
SHOWN_FROM = 0.2


def tag(
    model: ModelArgument,
    paths: Annotated[
        list[Path], typer.Argument(help="Videos, pictures, or folders of them.", readable=False)
    ],
    shots: Annotated[
        Path | None,
        typer.Option(
            help="For one video: a CSV file of its shots' starts and ends.", show_default="detected"
        ),
    ] = None,
    as_json: JsonOption = False,
    jobs: JobsOption = None,
) -> None:
    """Say which concepts each shot or picture shows."""
    from ccdd.concepts.batch import tag_files
    from ccdd.concepts.errors import ConceptError
    from ccdd.concepts.shot_list import read_shot_list

    taggings, failed = [], False
    with terminal.plain_errors():
        files = files_in(paths)
        if shots and len(files) > 1:
            raise ConceptError(f"--shots lists the shots of one video, but {len(files)} files are named.")
        results = tag_files(model, files, jobs or core_count(), read_shot_list(shots) if shots else ())
        for tagging in terminal.with_progress(results, len(files), "Tagging"):
            if tagging.error:
                failed = True
                terminal.warn(f"Cannot tag '{tagging.query}': {tagging.error}.")
            elif not tagging.complete:
                terminal.warn(f"Warning about '{tagging.query}': only part of it could be read.")
            if as_json:
                for record in tagging.as_json():
                    terminal.print_json(record)
            elif tagging.shots:
                taggings.append(tagging)
    if taggings:
        rows = (row for tagging in sorted(taggings, key=lambda t: t.query) for row in _rows(tagging))
        terminal.print_table(("File", "Shot", "Concepts"), rows)
    if failed:
        raise typer.Exit(terminal.EXIT_BAD_INPUT)


def _rows(tagging: "Tagging") -> Iterator[tuple[str, ...]]:
    for shot in tagging.shots:
        best = sorted(tagging.scores(shot).items(), key=lambda item: -item[1])[:MOST_SHOWN]
        named = ", ".join(f"{concept} {score:.2f}" for concept, score in best if score >= SHOWN_FROM)
        yield tagging.query, f"{clock(shot.start_s)}-{clock(shot.end_s)}" if shot.end_s else "", named or "-"
