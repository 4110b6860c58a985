"""`ccdd serve`."""

import logging
import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.commands.arguments import IndexArgument, StateOption
from ccdd.errors import CcddError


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
