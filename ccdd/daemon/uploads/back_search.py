"""Scans the recent uploads again when references have been added, and revises their decisions."""

import functools
import logging
import time
from dataclasses import replace

from ccdd.daemon.index_watch import IndexWatch
from ccdd.daemon.journal import docket, scans
from ccdd.daemon.journal.database import reading
from ccdd.daemon.uploads import tasks
from ccdd.daemon.uploads.context import Context
from ccdd.daemon.uploads.exhibits import Exhibits
from ccdd.daemon.uploads.pool import WarmPool, WorkerLostError
from ccdd.daemon.uploads.tasks import Findings
from ccdd.decisions.judging import judge
from ccdd.errors import UnusableIndexError

log = logging.getLogger(__name__)

RETRY_AFTER_S = 60.0


class BackSearch:
    def __init__(self, context: Context, index: IndexWatch, workers: WarmPool, exhibits: Exhibits) -> None:
        self._context = context
        self._index = index
        self._workers = workers
        self._exhibits = exhibits
        self._searched: dict[str, int] = {}
        """Each recent upload's `searched_number`, as far as the journal has been asked."""
        self._retry_at_s: dict[str, float] = {}

    def step(self) -> None:
        """One pass, newest first. An upload is scanned once, however many references have come meanwhile."""
        recent_ids = self._context.shelf.recent_ids()
        self._searched = {scan_id: self._searched.get(scan_id, -1) for scan_id in recent_ids}
        if not (recent_ids and (census := self._index.census)):
            return
        self._retry_at_s = {name: at_s for name, at_s in self._retry_at_s.items() if at_s > time.monotonic()}
        for scan_id in reversed(recent_ids):
            is_due = self._searched[scan_id] < census.newest_number and scan_id not in self._retry_at_s
            if is_due and not self._context.closing.is_set():
                try:
                    self._searched[scan_id] = self._catch_up(scan_id, census.newest_number)
                except UnusableIndexError as error:
                    log.warning("Back-search of upload %s fails, and is retried: %s", scan_id, error)
                    self._retry_at_s[scan_id] = time.monotonic() + RETRY_AFTER_S

    def _catch_up(self, scan_id: str, newest_number: int) -> int:
        """Returns the number up to which it needs no more searching."""
        context, path = self._context, self._context.shelf.recent(scan_id)
        with reading(context.journal.state) as database:
            upload = scans.by_id(database, scan_id)
        if upload and upload.searched_number >= newest_number:
            return upload.searched_number
        if not (upload and path.exists()):
            context.shelf.erase(scan_id)
            return newest_number
        settings = context.settings().uploads
        work = functools.partial(tasks.scan, path, settings.limits, 1)
        try:
            findings = self._workers.submit(work, within_s=settings.scan_minutes * 60).result()
        except WorkerLostError as error:
            findings = Findings.of_failure(path, error)
        if findings.scan.outcome == "unreadable":
            # One that has expired meanwhile is no loss.
            if path.exists():
                log.warning("Back-search cannot read upload %s: %s.", scan_id, findings.scan.error)
                context.metrics.revised.labels("failed").inc()
            return newest_number
        if findings.scan.error:
            raise UnusableIndexError(findings.scan.error)
        self._record(scan_id, findings)
        return max(findings.searched_number, newest_number)

    def _record(self, scan_id: str, findings: Findings) -> None:
        context = self._context
        with context.journal.transaction() as database:
            if not (upload := scans.by_id(database, scan_id)):
                return
            rules, uploader = context.settings().rules, upload.particulars.uploader
            judgement = judge(findings.scan, findings.references, rules, uploader)
            upload = replace(upload, searched_number=findings.searched_number)
            if is_revised := docket.add_found(database, upload, findings.scan, judgement):
                context.shelf.recall(scan_id)
                try:
                    database.commit()
                finally:
                    # If the commit has failed, this only takes the file back.
                    self._exhibits.want(scan_id)
        context.metrics.revised.labels("revised" if is_revised else "same").inc()
