"""What both command-line tools share: errors, progress bars, tables and JSON Lines."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, TypeVar

import typer

from ccdd.errors import CcddError

Item = TypeVar("Item")

EXIT_BAD_INPUT = 1
EXIT_WRONG_CALL = 2

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines instead of a table.")]
JobsOption = Annotated[int | None, typer.Option(min=1, help="Cores to use.", show_default="all")]
RayOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Share the files out over a Ray cluster: HOST:PORT, auto or local."),
]


def new_app(help_text: str) -> typer.Typer:
    # Plain help, since loading Rich to format it would take most of the time.
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """End with the message and status 2, not with a traceback."""
    try:
        yield
    except CcddError as error:
        warn(f"Error: {error}")
        raise typer.Exit(EXIT_WRONG_CALL) from error


def printable(text: str) -> str:
    """Names come from users' files: control characters in them are shown, not obeyed."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(record: dict[str, Any]) -> None:
    print(json.dumps(record), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(title, overflow="fold") for title in header), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # In a pipe, a row stays on one line.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def with_progress(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """Pass the items on, with a bar on standard error when that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(items, total, description=description)


def clock(seconds: float) -> str:
    """1:02:03.45, or 2:03.45 within the first hour."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{hundredths / 100:05.2f}"
