"""The door: whether there is room for an upload, and whether its header keeps to the limits."""

import contextlib
import functools
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ccdd.daemon.events import new_id
from ccdd.daemon.journal import scans
from ccdd.daemon.journal.database import naming_errors, reading
from ccdd.daemon.journal.disk import WANTED_FREE_BYTES
from ccdd.daemon.journal.scans import Particulars, Upload
from ccdd.daemon.metrics import Refusal
from ccdd.daemon.uploads import shelf, tasks
from ccdd.daemon.uploads.context import Context
from ccdd.daemon.uploads.jobs import Jobs
from ccdd.daemon.uploads.pool import WarmPool
from ccdd.errors import CcddError

# A header that takes longer is left to the scan, which holds to the same limits.
HEADER_WITHIN_S = 5.0


class RefusedError(CcddError):
    def __init__(self, reason: Refusal, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Intake:
    def __init__(
        self,
        context: Context,
        jobs: Jobs,
        scanners: WarmPool,
        header_readers: WarmPool,
        held: Callable[[], int],
    ) -> None:
        """`held` counts the places of the uploads that have been accepted."""
        self.receiving = 0
        self._context = context
        self._jobs = jobs
        self._scanners = scanners
        self._header_readers = header_readers
        self._held = held
        self._turn = threading.Lock()

    @contextlib.contextmanager
    def place(self, idempotency_key: str | None) -> Iterator[str]:
        """Holds a place in the queue, and gives a name in the spool. A file left under it is removed."""
        most, name = self._context.settings().uploads.max_queued, new_id()
        with self._turn:
            if self.receiving + self._held() >= most and not self._is_known(idempotency_key):
                raise RefusedError("queue", f"The queue is full, with {most} uploads. Try again later.")
            self.receiving += 1
        try:
            yield name
        finally:
            with self._turn:
                self.receiving -= 1
            self._context.shelf.erase(name)

    def require_room(self, size_bytes: int) -> None:
        """Recent uploads give way to a new one. The journal and the feeds' recent past do not."""
        recent = self._context.shelf
        lacking_bytes = size_bytes + WANTED_FREE_BYTES - shutil.disk_usage(self._context.journal.state).free
        if lacking_bytes > recent.recent_bytes:
            raise RefusedError("disk", "The daemon's disk has no room for this upload. Try again later.")
        if lacking_bytes > 0:
            recent.free(lacking_bytes)

    def accept(self, name: str, particulars: Particulars, idempotency_key: str | None) -> str:
        """Returns the job's id, once the file and the job would outlast a power cut."""
        upload, job_id = Upload(particulars, {}, new_id(), time.time()), None
        spooled = self._context.shelf.spooled
        try:
            with naming_errors(self._context.journal.state):
                # From here on, a request that is cut off cannot take the file from its job.
                self._inspect(spooled(name).rename(spooled(upload.id)))
            job_id = self._jobs.add(upload, idempotency_key)
            return job_id
        finally:
            if job_id != upload.id:
                self._context.shelf.erase(upload.id)

    def _inspect(self, path: Path) -> None:
        """The file is synced while a worker reads its header."""
        read_header = functools.partial(tasks.excess, path, self._context.settings().uploads.limits)
        # A refusal must not wait behind other uploads' scans.
        header = self._scanners.submit_if_idle(read_header, within_s=HEADER_WITHIN_S)
        header = header or self._header_readers.submit(read_header, within_s=HEADER_WITHIN_S)
        shelf.sync(path)
        try:
            excess = header.result(HEADER_WITHIN_S)
        except (CcddError, TimeoutError):
            header.cancel()
            excess = None
        if excess:
            limit, cause = excess
            raise RefusedError(
                "picture" if limit == "pixels" else "duration", f"The video is refused: {cause}."
            )

    def _is_known(self, idempotency_key: str | None) -> bool:
        """A repeat adds nothing to the queue, and its caller needs to hear that the first one arrived."""
        if idempotency_key is None:
            return False
        with reading(self._context.journal.state) as database:
            return scans.by_key(database, idempotency_key) is not None
