"""Keeps compiled kernels even where the package's folder and the home folder are read-only."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numba.core import config


def enable_cache(dispatcher: Any) -> None:
    """In Numba's own places if it can. With no private place at all, every process compiles afresh."""
    if config.DISABLE_JIT:
        return
    chosen = config.CACHE_DIR
    try:
        for config.CACHE_DIR in _folders(chosen):
            with contextlib.suppress(RuntimeError):
                dispatcher.enable_caching()
                return
    finally:
        config.CACHE_DIR = chosen


def _folders(chosen: str) -> Iterator[str]:
    yield chosen
    with contextlib.suppress(OSError):
        yield str(private_folder(Path(tempfile.gettempdir())))


def private_folder(parent: Path) -> Path:
    """The cache holds code, so a folder that another user could write to is refused."""
    folder = parent / f"ccdd-kernels-{os.geteuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(f"'{folder}' is not private")
    return folder
