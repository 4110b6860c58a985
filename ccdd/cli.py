"""The `ccdd` command. Each command imports what it needs, so that `--help` answers at once."""

import logging
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccdd import terminal
from ccdd.errors import CcddError
from ccdd.paths import expand
from ccdd.terminal import JobsOption, JsonOption, clock
from ccdd.workers import core_count, use_one_thread_per_library

if TYPE_CHECKING:
    from ccdd.matching.scan import Scan

app = terminal.new_app("Find copies of reference videos in files and live feeds.")
app.callback()(use_one_thread_per_library)

IndexArgument = Annotated[Path, typer.Argument(help="An index made by `ccdd-index add`.")]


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
        if not (files := expand(paths)):
            raise CcddError(f"There are no files in {', '.join(repr(str(path)) for path in paths)}.")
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
        str, typer.Option(metavar="HOST:PORT", help="Where to serve /metrics, /healthz and /readyz.")
    ] = "127.0.0.1:9480",
) -> None:
    """Watch live feeds, and print one JSON line per event."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("ccdd").setLevel(logging.INFO)

    from ccdd.daemon.config import Config, parse_feeds
    from ccdd.daemon.supervisor import Supervisor
    from ccdd.demo.rehearsal import rehearse
    from ccdd.web.app import create_app
    from ccdd.web.server import bind, serving

    with terminal.plain_errors():
        if context.args:
            raise CcddError("There are arguments after INDEX. Give each feed as --feed NAME=URL.")
        supervisor = Supervisor(Config(index, parse_feeds(feed or [])), terminal.print_json, rehearse)
        with bind(listen) as listener, serving(create_app(supervisor), listener):
            supervisor.run(stop)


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
