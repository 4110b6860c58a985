"""What several commands of `ccdd-index` do with the paths that they are given."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from ccdd.errors import CcddError

IndexArgument = Annotated[Path, typer.Argument(help="The index's folder.")]


@contextlib.contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes this name once the block has ended well.

    It is opened at once, so that a wrong path is refused before the long work that fills it.
    """
    if path.is_dir():
        raise CcddError(f"Cannot write '{path}': it is a folder.")
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise CcddError(f"Cannot write '{path}': {error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def disk_size(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:,.2f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"
