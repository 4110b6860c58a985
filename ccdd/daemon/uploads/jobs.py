"""The uploads that are accepted and not yet decided. The journal has them all, so a restart loses none."""

import functools
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from ccdd.daemon.journal import docket, scans
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.scans import Upload
from ccdd.daemon.uploads import tasks
from ccdd.daemon.uploads.context import Context
from ccdd.daemon.uploads.pool import Task, TaskStoppedError, WarmPool, WorkerLostError
from ccdd.daemon.uploads.tasks import Findings
from ccdd.decisions.judging import judge
from ccdd.errors import CcddError
from ccdd.matching.results import Scan
from ccdd.workers import cores_per_job

log = logging.getLogger(__name__)


class KeyReusedError(CcddError):
    """An idempotency key came again with another upload."""


@dataclass(slots=True)
class Job:
    upload: Upload
    task: Task[Findings] | None = None
    is_second_try: bool = False
    over: Future[None] = field(default_factory=Future)
    """Set when the job has ended, or the daemon stops."""

    def __post_init__(self) -> None:
        # A caller that stops waiting must not cancel it for the others.
        self.over.set_running_or_notify_cancel()

    @property
    def is_running(self) -> bool:
        return self.task is not None and (self.task.running() or self.task.done())


class Jobs:
    """`pending` changes only inside the journal's transactions, which run one at a time."""

    def __init__(self, context: Context, scanners: WarmPool, on_claimed: Callable[[str], None]) -> None:
        self._context = context
        self._scanners = scanners
        self._on_claimed = on_claimed
        self._has_started = False
        # A worker need not wait for the disk before its next upload.
        self._clerk = ThreadPoolExecutor(1, "upload clerk")
        with reading(context.journal.state) as database:
            self.pending = {upload.id: Job(upload) for upload in scans.queued(database)}

    def start(self) -> None:
        with self._context.journal.transaction():
            self._has_started = True
            for job in self.pending.values():
                self._submit(job)

    def close(self) -> None:
        """After the pool has closed. What is left is queued again at the next start."""
        self._clerk.shutdown()
        with self._context.journal.transaction():
            self._has_started = False
            while self.pending:
                self.pending.popitem()[1].over.set_result(None)

    def running_ids(self) -> list[str]:
        return [job.upload.id for job in list(self.pending.values()) if job.is_running]

    def add(self, upload: Upload, idempotency_key: str | None) -> str:
        """Returns its id, or that of the same upload if this key was used before."""
        with self._context.journal.transaction() as database:
            if earlier := scans.by_key(database, idempotency_key):
                if replace(earlier.particulars, query=upload.particulars.query) != upload.particulars:
                    raise KeyReusedError(
                        "This Idempotency-Key came with another file, external_id or uploader."
                    )
                return earlier.id
            scans.add(database, upload, idempotency_key)
            job = Job(upload)
            # The scan need not wait for the disk. Its result does, since that takes a transaction too.
            if self._has_started:
                self._submit(job)
            try:
                database.commit()
            except BaseException:
                _abort(job)
                raise
            if not self._context.closing.is_set():
                self.pending[upload.id] = job
        return upload.id

    def cancel(self, scan_id: str) -> None:
        """Does nothing to a job that has ended."""
        with self._context.journal.transaction() as database:
            if not ((upload := scans.by_id(database, scan_id)) and upload.status == "queued"):
                return
            docket.cancel(database, upload)
            database.commit()
            self._context.shelf.erase(scan_id)
            self._context.metrics.finished.labels("cancelled").inc()
            if job := self.pending.pop(scan_id, None):
                _abort(job)
                job.over.set_result(None)

    def _submit(self, job: Job) -> None:
        settings = self._context.settings().uploads
        threads = cores_per_job(self._scanners.size, len(self.pending.keys() | {job.upload.id}))
        work = functools.partial(tasks.scan, self._path_of(job), settings.limits, threads)
        job.task = self._scanners.submit(
            work, within_s=settings.scan_minutes * 60, is_urgent=job.is_second_try
        )
        job.task.add_done_callback(functools.partial(self._hand_in, job))

    def _hand_in(self, job: Job, task: Future[Findings]) -> None:
        if not (task.cancelled() or isinstance(task.exception(), TaskStoppedError)):
            self._clerk.submit(self._context.persist, "Recording a scan", lambda: self._settle(job))

    def _settle(self, job: Job) -> None:
        assert job.task
        context, error = self._context, job.task.exception()
        with context.journal.transaction() as database:
            if job.upload.id not in self.pending:
                return
            if isinstance(error, WorkerLostError):
                log.warning("Upload %s lost its worker: %s.", job.upload.id, error)
                context.metrics.lost_workers.inc()
                # The file may be innocent, as when the system kills a process to free memory.
                if error.has_crashed and not job.is_second_try:
                    job.is_second_try = True
                    self._submit(job)
                    return
            findings = Findings.of_failure(self._path_of(job), error) if error else job.task.result()
            scan, uploader = findings.scan, job.upload.particulars.uploader
            judgement = judge(scan, findings.references, context.settings().rules, uploader)
            upload = replace(job.upload, searched_number=findings.searched_number)
            docket.finish(database, upload, scan, judgement)
            database.commit()
            context.metrics.finished.labels(scan.outcome).inc()
            context.metrics.decided.labels(judgement.rule.decision).inc()
            context.metrics.video_s.inc(max(scan.seconds, 0.0))
            context.metrics.scan_s.observe(job.task.seconds)
            context.metrics.answer_s.observe(time.time() - upload.received_utc)
            try:
                self._pass_on(upload.id, scan)
            finally:
                del self.pending[upload.id]
                job.over.set_result(None)

    def _pass_on(self, scan_id: str, scan: Scan) -> None:
        if scan.copies:
            self._on_claimed(scan_id)
        elif scan.outcome == "unreadable":
            self._context.shelf.erase(scan_id)
        else:
            self._context.shelf.retire(scan_id)

    def _path_of(self, job: Job) -> Path:
        return self._context.shelf.spooled(job.upload.id)


def _abort(job: Job) -> None:
    if job.task:
        job.task.abort()
