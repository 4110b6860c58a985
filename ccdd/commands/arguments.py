"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

IndexArgument = Annotated[Path, typer.Argument(help="An index made by `ccdd-index add`.")]
StateOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The folder of the daemon's journal.", show_default="~/.local/state/ccdd"
    ),
]
