"""The files of uploads. Each is named by an id of ours, never by anything that a caller sent.

An upload lies in the spool until it is scanned and its exhibits are made. It then lies among the recent ones,
for back-search, until it is too old or the room is needed.
"""

import contextlib
import os
import threading
import time
from collections.abc import Collection
from pathlib import Path

from ccdd.daemon.journal.disk import EXHIBITS, RECENT, RECENT_UPLOADS, SPOOL
from ccdd.daemon.uploads.settings import UploadSettings


class Shelf:
    def __init__(self, state: Path, settings: UploadSettings) -> None:
        self.recent_bytes = 0
        self._spool, self._exhibits = state / SPOOL, state / EXHIBITS
        self._recent = state / RECENT / RECENT_UPLOADS
        self._keep_s = settings.back_search_hours * 3600
        self._keep_bytes = settings.back_search_megabytes * 1e6 if self._keep_s else 0
        self._turn = threading.RLock()
        for folder in (self._spool, self._exhibits, self._recent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._kept: dict[str, tuple[float, int]] = {}
        """The recent uploads' times and sizes, oldest first but for those that were recalled."""
        for path in sorted(self._recent.iterdir(), key=os.path.getmtime):
            self._enter(path)
        self.prune()

    def spooled(self, scan_id: str) -> Path:
        return self._spool / scan_id

    def recent(self, scan_id: str) -> Path:
        return self._recent / scan_id

    def exhibit(self, claim_id: str) -> Path:
        return self._exhibits / f"{claim_id}.mp4"

    def spooled_ids(self) -> list[str]:
        return [path.name for path in self._spool.iterdir()]

    def recent_ids(self) -> list[str]:
        with self._turn:
            return list(self._kept)

    def retire(self, scan_id: str) -> None:
        """Move an upload from the spool to the recent ones, if it fits there."""
        spooled = self.spooled(scan_id)
        with self._turn:
            with contextlib.suppress(OSError):
                if spooled.stat().st_size <= self._keep_bytes:
                    self._enter(spooled.rename(self.recent(scan_id)))
            spooled.unlink(missing_ok=True)
            self.free(self.recent_bytes - self._keep_bytes)

    def recall(self, scan_id: str) -> None:
        """Move it back, if it is still there, so that nothing deletes it before its new exhibits are made."""
        with self._turn:
            with contextlib.suppress(OSError):
                self.recent(scan_id).rename(self.spooled(scan_id))
            self._drop_recent(scan_id)

    def erase(self, scan_id: str, claim_ids: Collection[str] = ()) -> None:
        with self._turn:
            self._drop_recent(scan_id)
            exhibits = map(self.exhibit, claim_ids)
            for path in (self.spooled(scan_id), *exhibits):
                path.unlink(missing_ok=True)

    def prune(self) -> None:
        with self._turn:
            before_utc = time.time() - self._keep_s
            for scan_id in [name for name, (time_utc, _) in self._kept.items() if time_utc < before_utc]:
                self._drop_recent(scan_id)
            self.free(self.recent_bytes - self._keep_bytes)

    def free(self, wanted_bytes: float) -> None:
        """Delete the oldest recent uploads."""
        with self._turn:
            left_bytes = self.recent_bytes - wanted_bytes
            while self._kept and self.recent_bytes > left_bytes:
                self._drop_recent(next(iter(self._kept)))

    def _enter(self, path: Path) -> None:
        status = path.stat()
        self._kept[path.name] = status.st_mtime, status.st_size
        self.recent_bytes += status.st_size

    def _drop_recent(self, scan_id: str) -> None:
        self.recent_bytes -= self._kept.pop(scan_id, (0, 0))[1]
        self.recent(scan_id).unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Have the file and its name outlast a power cut."""
    for each in (path, path.parent):
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
