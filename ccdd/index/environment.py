"""LMDB environments. Each is open once in a process, since a second opening would break its locks."""

import itertools
import os
import sys
import threading
import weakref
from pathlib import Path
from typing import Any

import lmdb

from ccdd.errors import UnusableIndexError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import folder
from ccdd.index.folder import DATA_FILE, LOCK_FILE, Identity

MAP_SIZE_BYTES = 1 << 40
MAX_READERS = 1024
_TRANSACTION_BITS = 40
_LOCK_BYTES = 128 + 64 * MAX_READERS


class DamagedIndexError(UnusableIndexError):
    """An index's file is not as it was written."""


class Environment:
    """One data file. Compacting or restoring an index gives it another."""

    _serials = itertools.count()

    def __init__(self, path: Path) -> None:
        lock, data = path / LOCK_FILE, path / DATA_FILE
        # Where nobody may write, readers need no locks.
        frozen = not (lock if lock.exists() else path).stat().st_mode & 0o222 and data.exists()
        options: dict[str, Any] = {"map_size": MAP_SIZE_BYTES, "max_readers": MAX_READERS, "lib_version": 0}
        _reserve(lock)
        try:
            self.handle = lmdb.open(str(path), readahead=False, mode=0o777, **options)
        except lmdb.ReadonlyError:
            self.handle = lmdb.open(str(path), readonly=True, lock=not frozen, **options)
        # Pages past the end of a cut file would crash the process that touches them.
        if (self.handle.info()["last_pgno"] + 1) * self.handle.stat()["psize"] > data.stat().st_size:
            self.handle.close()
            raise damage(path, f"{DATA_FILE} is cut short")
        # A killed reader leaves its slot taken, which would stop pages from being reused.
        self.handle.reader_check()
        self.identity = folder.identity(data)
        self.vocabulary: Vocabulary | None = None
        self.first_version = next(self._serials) << _TRANSACTION_BITS

    def announce_last_commit(self) -> None:
        """Readers miss a commit whose writer was killed at its very end, until the next write begins."""
        self.handle.begin(write=True).abort()


_open: weakref.WeakValueDictionary[Identity | None, Environment] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def environment_at(path: Path) -> Environment:
    with _opening, folder.steady(path):
        if (environment := _open.get(folder.identity(path / DATA_FILE))) is None:
            environment = Environment(path)
            _open[environment.identity] = environment
        return environment


def _reserve(lock: Path) -> None:
    """LMDB maps its lock file without taking disk for it, and a full disk would then be a crash."""
    try:
        descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    except OSError:
        return
    try:
        if sys.platform == "linux":
            os.posix_fallocate(descriptor, 0, _LOCK_BYTES)
    except OSError:
        lock.unlink()
        raise
    finally:
        os.close(descriptor)


def damage(path: Path, what: str) -> UnusableIndexError:
    return DamagedIndexError(f"Index '{path}' is damaged: {what}. Restore or rebuild it.")
