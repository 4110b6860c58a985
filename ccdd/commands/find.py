"""`ccdd find`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.commands.arguments import IndexArgument
from ccdd.paths import files_in
from ccdd.stills.results import DEFAULT_TOP, MAX_TOP, Finding
from ccdd.terminal import JobsOption, JsonOption, clock
from ccdd.workers import core_count


def find(
    index: IndexArgument,
    pictures: Annotated[
        list[Path], typer.Argument(help="JPEG, PNG or WebP files, or folders of them.", readable=False)
    ],
    top: Annotated[
        int, typer.Option(metavar="K", min=1, max=MAX_TOP, help="How many results to give for each.")
    ] = DEFAULT_TOP,
    as_json: JsonOption = False,
    jobs: JobsOption = None,
) -> None:
    """Say which reference pictures, or moments of reference videos, a picture comes from."""
    from ccdd.cluster.finding import find_files

    findings = []
    with terminal.plain_errors():
        files = files_in(pictures)
        found = find_files(index, files, top, jobs or core_count())
        for finding in terminal.with_progress(found, len(files), "Searching"):
            findings.append(finding)
            if as_json:
                terminal.print_json(finding.as_json())
    if not as_json:
        header = ("Picture", "Outcome", "Reference", "Time", "Score", "Notes")
        terminal.print_table(header, (row for finding in findings for row in _rows(finding)))
    if any(finding.outcome == "unreadable" for finding in findings):
        raise typer.Exit(terminal.EXIT_BAD_INPUT)


def _rows(finding: Finding) -> Iterator[tuple[str, ...]]:
    lead: tuple[str, str] = (finding.query, finding.outcome)
    if finding.error or not finding.results:
        yield *lead, "", "", "", finding.error or ""
        lead = ("", "")
    for result in finding.results:
        notes = ["verified" if result.verified else "looks alike", *["mirrored"] * result.mirrored]
        time = clock(result.time) if result.time else ""
        yield *lead, result.reference, time, f"{result.score:.2f}", ", ".join(notes)
        lead = ("", "")
