"""An index's folder: its locks, its scratch space, and the exchange of its files while it is in use.

The locks are the kernel's, so a killed process leaves none behind.
"""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

DATA_FILE, LOCK_FILE = "data.mdb", "lock.mdb"
SHARDS_FILE = "shards.json"
SUCCESSOR = "next"
SCRATCH_PREFIX = ".ccdd-scratch-"

Identity = tuple[int, int]


def identity(file: Path | int) -> Identity | None:
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino


def names_in(folder: Path) -> set[str]:
    """Leaving out what an index that never came to be may have left."""
    names = {entry.name for entry in folder.iterdir() if not entry.name.startswith(SCRATCH_PREFIX)}
    return names - {LOCK_FILE, "lost+found"}


@contextlib.contextmanager
def locked(path: Path, kind: int = fcntl.LOCK_EX) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def steady(folder: Path) -> Iterator[None]:
    """Meanwhile, the data file and the lock file belong together."""
    # Whoever may not write here cannot finish an exchange, and reads the old data.
    with contextlib.suppress(OSError):
        _finish_exchange(folder)
    with locked(folder, fcntl.LOCK_SH):
        yield


@contextlib.contextmanager
def writers_turn(folder: Path, *, only_looking: bool = False) -> Iterator[None]:
    """Meanwhile nobody else writes to the index, or replaces it."""
    while True:
        with locked(folder / DATA_FILE, fcntl.LOCK_SH if only_looking else fcntl.LOCK_EX) as descriptor:
            _finish_exchange(folder)
            if identity(descriptor) == identity(folder / DATA_FILE):
                yield
                return


@contextlib.contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A private folder for the length of the block. Those that killed processes left are removed first."""
    with contextlib.ExitStack() as stack:
        with locked(parent):
            for other in parent.glob(f"{SCRATCH_PREFIX}*"):
                with contextlib.suppress(OSError), locked(other, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(other)
            path = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent))
            stack.enter_context(locked(path))
        stack.callback(shutil.rmtree, path, ignore_errors=True)
        yield path


def exchange(folder: Path, draft: Path) -> None:
    """Put a draft's files in the place of the index's. The caller has the writer's turn.

    Two files cannot be renamed at once. So one rename decides, and whoever comes next finishes the rest.
    """
    for name in (DATA_FILE, LOCK_FILE):
        with contextlib.suppress(FileNotFoundError):
            _copy_access(folder / name, draft / name)
    _copy_access(folder, draft)
    sync(draft)
    with locked(folder):
        draft.rename(folder / SUCCESSOR)
        sync(folder)
        _move_up(folder)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _finish_exchange(folder: Path) -> None:
    if (folder / SUCCESSOR).exists():
        with locked(folder), contextlib.suppress(FileNotFoundError):
            _move_up(folder)


def _move_up(folder: Path) -> None:
    for name in (LOCK_FILE, DATA_FILE):
        with contextlib.suppress(FileNotFoundError):
            (folder / SUCCESSOR / name).replace(folder / name)
    (folder / SUCCESSOR).rmdir()
    sync(folder)


def _copy_access(old: Path, new: Path) -> None:
    """A daemon that runs as another user must still get in."""
    status = old.stat()
    for owner in (status.st_uid, -1):
        with contextlib.suppress(PermissionError):
            os.chown(new, owner, status.st_gid)
    shutil.copymode(old, new)
