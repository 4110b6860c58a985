"""Keeps room for the journal, at the cost of back-search data."""

import contextlib
import logging
import os
import shutil
from collections.abc import Collection
from pathlib import Path

log = logging.getLogger(__name__)

RECENT, SPOOL, EXHIBITS = "recent", "spool", "exhibits"
# Under RECENT, by a name that no feed can have.
RECENT_UPLOADS = ".uploads"
WANTED_FREE_BYTES = 256_000_000
FULL_BELOW_BYTES = 16_000_000


class Disk:
    def __init__(self, state: Path) -> None:
        self.is_full = False
        self.free_bytes = 0
        self._state = state
        self._recent = state / RECENT
        self._is_short = False

    def check(self, write_failure: str | None = None) -> None:
        """A failed write counts whatever the free space is, as under a quota."""
        self._measure()
        is_short = self.free_bytes < WANTED_FREE_BYTES or bool(write_failure)
        if is_short and not self._is_short:
            log.warning("The state folder is short of room. The oldest back-search data is deleted.")
        # Deleting keeps the room near the limit, and each crossing is no news.
        self._is_short = is_short or (self._is_short and self.free_bytes < 2 * WANTED_FREE_BYTES)
        if is_short:
            self._delete_oldest(WANTED_FREE_BYTES - (0 if write_failure else self.free_bytes))
            self._measure()
        is_full = self.free_bytes < FULL_BELOW_BYTES or bool(write_failure)
        if is_full and not self.is_full:
            cause = write_failure or f"{self.free_bytes / 1e6:.0f} MB are free"
            log.error("The state folder is full (%s). All feeds count as unwatched.", cause)
        elif self.is_full and not is_full:
            log.info("The state folder has room again.")
        self.is_full = is_full

    def forget_feeds_but(self, kept: Collection[str]) -> None:
        for folder in self._recent.glob("*"):
            if folder.name not in (*kept, RECENT_UPLOADS):
                shutil.rmtree(folder, ignore_errors=True)

    def _measure(self) -> None:
        with contextlib.suppress(OSError):
            self.free_bytes = shutil.disk_usage(self._state).free

    def _delete_oldest(self, wanted_bytes: int) -> None:
        files = []
        # Workers add and delete files meanwhile.
        for folder, _, names in os.walk(self._recent):
            for path in (Path(folder, name) for name in names):
                with contextlib.suppress(OSError):
                    status = path.stat()
                    files.append((status.st_mtime, status.st_size, path))
        for _, size_bytes, path in sorted(files):
            if wanted_bytes <= 0:
                return
            with contextlib.suppress(OSError):
                path.unlink()
                wanted_bytes -= size_bytes
