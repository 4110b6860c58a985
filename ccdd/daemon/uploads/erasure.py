"""Purging uploads, on demand and when their retention ends."""

import time
from collections.abc import Callable
from sqlite3 import Connection

from ccdd.daemon.journal import claims, docket, scans
from ccdd.daemon.journal.retention import DAY_S
from ccdd.daemon.uploads.context import Context
from ccdd.daemon.uploads.jobs import Jobs

EXPIRED_AT_A_TIME = 100
READERS_DONE_WITHIN_S = 2.0
POLL_S = 0.02


class Erasure:
    def __init__(self, context: Context, jobs: Jobs, delivered_position: Callable[[], int]) -> None:
        self._context = context
        self._jobs = jobs
        self._delivered_position = delivered_position
        # The last daemon may have died in the middle of a purge.
        self._log_holds_traces = True

    def purge(self, scan_id: str) -> bool:
        """Returns whether there was such an upload."""
        self._jobs.cancel(scan_id)
        with self._context.journal.transaction() as database:
            if not scans.by_id(database, scan_id):
                return False
            self._erase(database, scan_id)
            docket.tell_purge(database, scan_id)
        return True

    def wipe(self) -> bool:
        """Whether the old pages are gone too. If a long reader holds on to them, `step` sees to it later."""
        deadline_s = time.monotonic() + READERS_DONE_WITHIN_S
        while self._log_holds_traces and time.monotonic() < deadline_s:
            with self._context.journal.transaction():
                self._log_holds_traces = not self._context.journal.empty_log()
            if self._log_holds_traces:
                time.sleep(POLL_S)
        return not self._log_holds_traces

    def step(self) -> bool:
        """Remove some of what has expired. Returns whether there may be more."""
        self._context.shelf.prune()
        settings = self._context.settings()
        before_utc = time.time() - (settings.uploads.retention_days or settings.retention.days) * DAY_S
        with self._context.journal.transaction() as database:
            expired = scans.expired(database, before_utc, self._delivered_position(), EXPIRED_AT_A_TIME)
            for scan_id in expired:
                self._erase(database, scan_id)
        self.wipe()
        return len(expired) == EXPIRED_AT_A_TIME

    def _erase(self, database: Connection, scan_id: str) -> None:
        """The files go first: after a crash, a record without them can be purged again."""
        self._context.shelf.erase(scan_id, [claim.id for claim in claims.of_scan(database, scan_id)])
        scans.delete(database, scan_id)
        self._log_holds_traces = True
