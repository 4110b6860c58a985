"""Makes each claim's clip, after its decision is out and on cores that no scan wants."""

import functools
import logging
import threading
import time
from dataclasses import replace
from typing import Any

from ccdd.daemon.journal import claims, scans
from ccdd.daemon.journal.claims import Claim, ExhibitStatus
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.scans import Upload
from ccdd.daemon.uploads import shelf, tasks
from ccdd.daemon.uploads.context import Context
from ccdd.daemon.uploads.pool import TaskStoppedError, WarmPool, WorkerLostError
from ccdd.errors import CcddError, UnusableIndexError
from ccdd.matching.events import Copy

log = logging.getLogger(__name__)

# After this long, a clip is made even while scans wait. Its reference may not stay in the index for ever.
OVERDUE_AFTER_S = 300.0
WITHIN_S = 1800.0
# For so long, a fault of the index is taken to be passing.
RETRIED_FOR_S = 3600.0


class Exhibits:
    def __init__(self, context: Context, scanners: WarmPool, workers: WarmPool) -> None:
        self._context = context
        self._scanners = scanners
        self._workers = workers
        self._turn = threading.Lock()
        self._begun: set[str] = set()
        with reading(context.journal.state) as database:
            self.wanted = dict.fromkeys(claims.scans_that_lack_exhibits(database), time.monotonic())
            """The uploads that stay in the spool for this, and since when."""

    def want(self, scan_id: str) -> None:
        with self._turn:
            self.wanted[scan_id] = time.monotonic()

    def step(self) -> bool:
        """Make one upload's clips, if any are due. Several threads may do so at once."""
        with self._turn:
            scan_id = next((scan_id for scan_id in self.wanted if scan_id not in self._begun), None)
            if scan_id is None or not self._is_due(self.wanted[scan_id]):
                return False
            self._begun.add(scan_id)
        try:
            self._make_all(scan_id)
            # In one step, since back-search may want it again as soon as it has retired.
            with self._turn:
                self._context.shelf.retire(scan_id)
                del self.wanted[scan_id]
        finally:
            with self._turn:
                self._begun.remove(scan_id)
                if scan_id in self.wanted:
                    # One that keeps failing must not hold up the others.
                    self.wanted[scan_id] = self.wanted.pop(scan_id)
        return True

    def _is_due(self, wanted_since_s: float) -> bool:
        is_crowded = 2 * len(self.wanted) >= self._context.settings().uploads.max_queued
        is_overdue = time.monotonic() - wanted_since_s > OVERDUE_AFTER_S
        return self._scanners.spare > len(self._begun) or is_crowded or is_overdue

    def _make_all(self, scan_id: str) -> None:
        with reading(self._context.journal.state) as database:
            upload, made = scans.by_id(database, scan_id), claims.of_scan(database, scan_id)
        for claim in made:
            if upload and claim.exhibit_status == "pending":
                self._make(upload, claim)

    def _make(self, upload: Upload, claim: Claim, *, is_second_try: bool = False) -> None:
        copies = [_copy(stored) for stored in claim.copies_in(upload)]
        path = self._context.shelf.spooled(upload.id)
        work = functools.partial(tasks.exhibit, path, copies, claim.grounds["reference_version"])
        try:
            exhibit = self._workers.submit(work, within_s=WITHIN_S).result()
        except TaskStoppedError:
            raise
        except CcddError as error:
            if isinstance(error, UnusableIndexError) and time.time() < claim.time_utc + RETRIED_FOR_S:
                raise
            if isinstance(error, WorkerLostError) and error.has_crashed and not is_second_try:
                self._make(upload, claim, is_second_try=True)
            elif self._store(claim, "failed", {"error": str(error)}):
                log.warning("Claim %s has no clip: %s", claim.id, error)
        else:
            self._store(claim, "ready", exhibit.as_json(), exhibit.mp4)

    def _store(self, claim: Claim, status: ExhibitStatus, exhibit: dict[str, Any], mp4: bytes = b"") -> bool:
        """Within the transaction, so that a purge comes wholly before or after it."""
        with self._context.journal.transaction() as database:
            if not claims.by_id(database, claim.id):
                return False
            if mp4:
                path = self._context.shelf.exhibit(claim.id)
                path.write_bytes(mp4)
                shelf.sync(path)
            claims.set_exhibit(database, claim.id, status, exhibit)
        self._context.metrics.exhibits.labels(status).inc()
        return True


def _copy(stored: dict[str, Any]) -> Copy:
    return replace(Copy(**stored), placement=tuple(map(tuple, stored["placement"])))
