"""`ccdd scan`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccdd import terminal
from ccdd.commands.arguments import IndexArgument
from ccdd.paths import files_in
from ccdd.terminal import JobsOption, JsonOption, RayOption, clock
from ccdd.workers import core_count

if TYPE_CHECKING:
    from ccdd.decisions.judging import Judgement
    from ccdd.decisions.rules import Rules
    from ccdd.matching.results import Scan

EXIT_FLAGGED = 3
_HEADER = ("Video", "Outcome", "Reference", "In the video", "In the reference", "Score", "Notes")


class Trigger(StrEnum):
    MATCH = "match"
    REVIEW = "review"
    BLOCK = "block"


def scan(
    index: IndexArgument,
    paths: Annotated[list[Path], typer.Argument(help="Video files, or folders of them.", readable=False)],
    as_json: JsonOption = False,
    jobs: JobsOption = None,
    ray: RayOption = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of rules that allow, review or block.")
    ] = None,
    uploader: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose videos these are, for the rules' allow-lists.")
    ] = None,
    fail_on: Annotated[
        Trigger | None,
        typer.Option(help="Exit with 3 on any match, or on this decision or a stricter one."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Also write the evidence, with clips, as one file to send."),
    ] = None,
) -> None:
    """Say which references appear in videos, and when."""
    from ccdd.cluster.running import runner_for
    from ccdd.decisions.screening import screen_files

    results = []
    with terminal.plain_errors():
        files = files_in(paths)
        if report:
            from ccdd.web.report import require_writable, write_report

            require_writable(report)
        screened = screen_files(
            index, files, jobs or core_count(), _read_rules(rules), uploader, runner_for(ray, jobs)
        )
        for result, judgement in terminal.with_progress(screened, len(files), "Scanning"):
            results.append((result, judgement))
            if as_json:
                terminal.print_json(result.as_json() | judgement.as_json())
    if not as_json:
        _print_table(results, with_decisions=rules is not None)
    if report:
        with terminal.plain_errors():
            write_report(report, index, [result for result, _ in results], jobs or core_count())
    if fail_on and any(_triggers(fail_on, *pair) for pair in results):
        raise typer.Exit(EXIT_FLAGGED)
    if any(result.outcome == "unreadable" for result, _ in results):
        raise typer.Exit(terminal.EXIT_BAD_INPUT)


def _read_rules(path: Path | None) -> "Rules":
    from ccdd.decisions.rules import Rules

    if path is None:
        return Rules()
    from ccdd.decisions.rules_file import read_rules

    return read_rules(path)


def _triggers(trigger: Trigger, result: "Scan", judgement: "Judgement") -> bool:
    if trigger is Trigger.MATCH:
        return result.outcome == "match"
    return judgement.rule.decision in (trigger.value, "block")


def _print_table(results: list[tuple["Scan", "Judgement"]], *, with_decisions: bool) -> None:
    rows = (
        row + (judgement.rule.decision, judgement.rule.name) * with_decisions
        for result, judgement in sorted(results, key=lambda pair: pair[0].query)
        for row in _rows(result)
    )
    terminal.print_table(_HEADER + ("Decision", "Rule") * with_decisions, rows)


def _rows(result: "Scan") -> Iterator[tuple[str, ...]]:
    partly = [] if result.complete else [result.error or "only partly read"]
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
