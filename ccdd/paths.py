"""The files that users mean when they name files and folders."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ccdd.errors import CcddError
from ccdd.sidecars import is_sidecar


def files_in(paths: Sequence[Path]) -> list[Path]:
    if not (files := expand(paths)):
        raise CcddError(f"There are no files in {', '.join(repr(str(path)) for path in paths)}.")
    return files


def expand(paths: Iterable[Path]) -> list[Path]:
    """Each file once. Folders are searched to any depth, leaving out hidden names and sidecars.

    What is missing or cannot be listed is kept, so that reading it reports the cause.
    """
    seen_folders: set[str] = set()

    def walk(path: Path) -> Iterator[Path]:
        try:
            children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
        except OSError:
            yield path
            return
        if (real := os.path.realpath(path)) not in seen_folders:
            seen_folders.add(real)
            for child in children:
                if not is_sidecar(child):
                    yield from walk(child)

    return list(dict.fromkeys(file for path in paths for file in walk(path)))
