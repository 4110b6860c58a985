"""The `ccdd` command. Each command imports what it needs, so that `--help` answers at once."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ccdd import terminal
from ccdd.errors import CcddError
from ccdd.paths import files_in
from ccdd.terminal import JobsOption, JsonOption, clock
from ccdd.workers import core_count, tune_process

if TYPE_CHECKING:
    from ccdd.matching.scan import Scan

app = terminal.new_app("Find copies of reference videos in files and live feeds.")
app.callback()(tune_process)

IndexArgument = Annotated[Path, typer.Argument(help="An index made by `ccdd-index add`.")]
StateOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The folder of the daemon's journal.", show_default="~/.local/state/ccdd"
    ),
]


@app.command()
def scan(
    index: IndexArgument,
    paths: Annotated[list[Path], typer.Argument(help="Video files, or folders of them.", readable=False)],
    as_json: JsonOption = False,
    jobs: JobsOption = None,
) -> None:
    """Say which references appear in videos, and when."""
    from ccdd.matching.batch import scan_files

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


# Stray arguments are refused below: the parser would echo them, and one may be a URL with a password.
@app.command(context_settings={"allow_extra_args": True})
def serve(
    context: typer.Context,
    index: IndexArgument,
    feed: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=URL", help="A stream to watch, or a file to play once. May be repeated."),
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Where to serve HTTP.", show_default="127.0.0.1:9480"),
    ] = None,
    state: StateOption = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TOML file of feeds, webhooks and settings. SIGHUP reloads it."),
    ] = None,
) -> None:
    """Watch live feeds, and print one JSON line per event."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("ccdd").setLevel(logging.INFO)

    from ccdd.daemon.config import parse_feeds
    from ccdd.daemon.settings import CommandLine
    from ccdd.demo.rehearsal import rehearse
    from ccdd.web.daemon import run_daemon

    with terminal.plain_errors():
        if context.args:
            raise CcddError("There are arguments after INDEX. Give each feed as --feed NAME=URL.")
        run_daemon(CommandLine(index, parse_feeds(feed or []), listen, state, config), rehearse, stop)


@app.command()
def report(
    log: Annotated[
        Literal["airings", "coverage"],
        typer.Argument(help="The as-run log, or when each feed was and was not watched."),
    ] = "airings",
    state: StateOption = None,
    from_time: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Such as 2026-03-29 or 2026-03-29T06:00.")
    ] = None,
    to_time: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="The period ends just before this.")
    ] = None,
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="Of the period and the report, such as Europe/Paris.")
    ] = "UTC",
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed.")] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this reference's airings.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines instead of CSV.")] = False,
) -> None:
    """Print what the daemon's journal holds for a period. The daemon may be running or not."""
    from ccdd.daemon import report as reports
    from ccdd.daemon.config import default_state_folder
    from ccdd.daemon.journal.alerts import Selection
    from ccdd.daemon.journal.database import reading

    with terminal.plain_errors(), reading(state or default_state_folder()) as database:
        if reference and log == "coverage":
            raise CcddError("--reference applies only to the airings.")
        zone = reports.parse_zone(timezone)
        period = reports.parse_time("--from", from_time, zone), reports.parse_time("--to", to_time, zone)
        selection = Selection(*period, feed, reference)
        reports.check_selection(database, selection)
        rows, columns = reports.LOGS[log]
        if as_json:
            reports.write_json_lines(rows(database, selection, zone), sys.stdout)
        else:
            reports.write_csv(rows(database, selection, zone), columns, sys.stdout)


@app.command()
def demo() -> None:
    """Watch the daemon find two disguised copies in a sample stream. Needs no files and no network."""
    from ccdd.demo.show import run_demo

    # Clean up as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with terminal.plain_errors():
        if not run_demo():
            raise typer.Exit(1)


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


if __name__ == "__main__":
    app(prog_name="ccdd")
