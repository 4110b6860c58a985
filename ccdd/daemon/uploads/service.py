"""The screening of uploads: joins the intake, the jobs, their workers, and what follows a decision."""

import threading
from collections.abc import Callable
from sqlite3 import Connection
from typing import Any

from ccdd.daemon.index_watch import IndexWatch
from ccdd.daemon.journal import docket, scans
from ccdd.daemon.journal.database import naming_errors, reading
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.metrics import UploadMetrics
from ccdd.daemon.settings import Settings
from ccdd.daemon.uploads.back_search import BackSearch
from ccdd.daemon.uploads.context import Context
from ccdd.daemon.uploads.erasure import Erasure
from ccdd.daemon.uploads.exhibits import Exhibits
from ccdd.daemon.uploads.intake import Intake
from ccdd.daemon.uploads.jobs import Jobs
from ccdd.daemon.uploads.pool import WarmPool
from ccdd.daemon.uploads.shelf import Shelf

# Clips and back-search give way to scans, as scans do to feeds.
BACKGROUND_NICENESS = 5
EXHIBITS_EVERY_S = 0.25
BACK_SEARCH_EVERY_S = 1.0
ERASE_EVERY_S = 5.0


class Uploads:
    def __init__(
        self,
        settings: Callable[[], Settings],
        journal: Journal,
        index_watch: IndexWatch,
        metrics: UploadMetrics,
        delivered_position: Callable[[], int],
    ) -> None:
        """No process starts before a task needs it. Uploads are accepted at once, and wait for `start`."""
        index, own = settings().config.index, settings().uploads
        with naming_errors(journal.state):
            self.shelf = Shelf(journal.state, own)
        self._context = context = Context(settings, journal, self.shelf, metrics)
        # One core stays free for the next upload.
        self._exhibit_makers = max(1, own.workers - 1)
        self.scanners = WarmPool(index, own.workers, own.niceness, keeps_one_warm=True)
        self.background = WarmPool(index, self._exhibit_makers + 1, own.niceness + BACKGROUND_NICENESS)
        self._header_readers = WarmPool(index, 1 + own.workers // 2, own.niceness)
        self._exhibits = Exhibits(context, self.scanners, self.background)
        self._back_search = BackSearch(context, index_watch, self.background, self._exhibits)
        self.jobs = Jobs(context, self.scanners, self._exhibits.want)
        self.intake = Intake(context, self.jobs, self.scanners, self._header_readers, self._held)
        self.erasure = Erasure(context, self.jobs, delivered_position)
        self._threads: list[threading.Thread] = []
        self._clear_spool()
        self._measure(metrics)

    def start(self) -> None:
        repeat = self._context.repeat
        self.jobs.start()
        self._threads = [
            repeat("Back-search of uploads", self._back_search.step, BACK_SEARCH_EVERY_S),
            repeat("Erasing old uploads", self.erasure.step, ERASE_EVERY_S),
        ]
        for _ in range(self._exhibit_makers):
            self._threads.append(repeat("Making a claim's clip", self._exhibits.step, EXHIBITS_EVERY_S))

    def close(self) -> None:
        if self._context.closing.is_set():
            return
        self._context.closing.set()
        for pool in (self.scanners, self.background, self._header_readers):
            pool.close()
        self.jobs.close()
        for thread in self._threads:
            thread.join()

    def as_json(self, database: Connection, scan_id: str) -> dict[str, Any] | None:
        """The journal's record, with the progress that only this process knows."""
        record, job = docket.scan_json(database, scan_id), self.jobs.pending.get(scan_id)
        if record and record["status"] == "queued" and job and job.task and job.is_running:
            record |= {"status": "running", "progress": round(job.task.progress, 3)}
        return record

    def _held(self) -> int:
        return len(self.jobs.pending) + len(self._exhibits.wanted)

    def _clear_spool(self) -> None:
        """A crash leaves files that were still arriving, and some that were about to move on."""
        with reading(self._context.journal.state) as database:
            for scan_id in self.shelf.spooled_ids():
                if scan_id not in self.jobs.pending and scan_id not in self._exhibits.wanted:
                    upload = scans.by_id(database, scan_id)
                    (self.shelf.retire if upload and upload.status == "done" else self.shelf.erase)(scan_id)

    def _measure(self, metrics: UploadMetrics) -> None:
        queue, jobs = metrics.queue, self.jobs
        queue.labels("receiving").set_function(lambda: self.intake.receiving)
        queue.labels("queued").set_function(lambda: len(jobs.pending) - len(jobs.running_ids()))
        queue.labels("running").set_function(lambda: len(jobs.running_ids()))
        queue.labels("exhibits").set_function(lambda: len(self._exhibits.wanted))
        metrics.queue_limit.set_function(lambda: self._context.settings().uploads.max_queued)
        metrics.recent_bytes.set_function(lambda: self.shelf.recent_bytes)
