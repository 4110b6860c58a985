"""`ccdd scan`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccdd import terminal
from ccdd.commands.arguments import IndexArgument
from ccdd.paths import files_in
from ccdd.terminal import JobsOption, JsonOption, clock
from ccdd.workers import core_count

if TYPE_CHECKING:
    from ccdd.matching.scan import Scan


def scan(
    index: IndexArgument,
    paths: Annotated[list[Path], typer.Argument(help="Video files, or folders of them.", readable=False)],
    as_json: JsonOption = False,
    jobs: JobsOption = None,
) -> None:
    """Say which references appear in videos, and when."""
    from ccdd.cluster.batch import scan_files

    scans = []
    with terminal.plain_errors():
        files = files_in(paths)
        for result in terminal.with_progress(
            scan_files(index, files, jobs or core_count()), len(files), "Scanning"
        ):
            scans.append(result)
            if as_json:
                terminal.print_json(result.as_json())
    if not as_json:
        header = ("Video", "Outcome", "Reference", "In the video", "In the reference", "Score", "Notes")
        terminal.print_table(
            header, (row for result in sorted(scans, key=lambda s: s.query) for row in _rows(result))
        )
    if any(result.outcome == "unreadable" for result in scans):
        raise typer.Exit(terminal.EXIT_BAD_INPUT)


def _rows(result: "Scan") -> Iterator[tuple[str, ...]]:
    partly = [] if result.complete else ["only partly read"]
    if not result.copies:
        doubt = "too little picture to judge" if result.outcome == "inconclusive" else ""
        yield result.query, result.outcome, "", "", "", "", result.error or "".join(partly) or doubt
    for copy in result.copies:
        notes = (
            ["mirrored"] * copy.mirrored
            + [f"speed {copy.speed:.2f}"] * (abs(copy.speed - 1) >= 0.01)
            + partly
        )
        yield (
            result.query,
            result.outcome,
            copy.reference,
            f"{clock(copy.query_start)}-{clock(copy.query_end)}",
            f"{clock(copy.reference_start)}-{clock(copy.reference_end)}",
            f"{copy.score:.2f}",
            ", ".join(notes),
        )
