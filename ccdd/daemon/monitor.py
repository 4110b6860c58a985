"""The supervisor's side of one feed: keeps a worker on it, and passes on what the worker says."""

import functools
import logging
import math
import time

from ccdd.daemon.alerts import AiringMessage, Alerts
from ccdd.daemon.backoff import Backoff
from ccdd.daemon.child import Child
from ccdd.daemon.config import Config, Feed
from ccdd.daemon.feed_status import FeedStatus
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.messages import (
    Disconnected,
    Examined,
    Message,
    Notice,
    PictureChanged,
    Progress,
    Skipped,
    Snapshot,
)
from ccdd.daemon.metrics import FeedMetrics
from ccdd.daemon.worker import watch_feed

log = logging.getLogger(__name__)

LONGEST_LOAD_S = 120.0
# A worker that reports nothing for this long is replaced. Time spent waiting for a core does not count.
HUNG_AFTER_S = 20.0
# A worker gets this long to report silence itself, which it does after ending its copies.
SILENCE_MARGIN_S = 3.0
STOP_GRACE_S = 3.0
CHECK_STARVATION_EVERY_S = 1.0


class FeedMonitor:
    def __init__(self, config: Config, feed: Feed, journal: Journal, metrics: FeedMetrics) -> None:
        self.feed = feed
        self.metrics = metrics
        self.status = FeedStatus(feed.name, journal, metrics)
        self.worker: Child | None = None
        self.has_loaded = self.has_finished = False
        self.snapshot_jpeg: bytes | None = None
        self.wants_snapshot = False
        """Any thread may set it."""
        self._config = config
        self._alerts = Alerts(feed, journal)
        self._backoff = Backoff()
        self._may_examine = False
        self._kill_at_s = math.inf
        self._start_at_s = self._hung_at_s = self._video_at_s = self._check_starvation_at_s = time.monotonic()
        metrics.open_alerts.set_function(lambda: len(self._alerts.open_ids))

    @property
    def is_stopping(self) -> bool:
        return self._kill_at_s < math.inf

    def go(self) -> None:
        """The kernels are compiled, so workers may begin to examine what they receive."""
        self._may_examine = True
        self._video_at_s = time.monotonic()
        if self.worker:
            self.worker.order("go")

    def stop(self) -> None:
        """Ask the worker to end its copies and exit. Further steps lead to `has_finished`."""
        if not self.is_stopping:
            self._kill_at_s = time.monotonic() + STOP_GRACE_S
            if self.worker:
                self.worker.order("stop")

    def finish(self) -> None:
        """Stop at once."""
        self._end_worker()
        self.status.logbook.end_all()
        self.has_finished = True

    def step(self) -> None:
        # Taken before the messages are read, so that a stall of ours is not blamed on the worker.
        now_s = time.monotonic()
        self._allow_for_starvation(now_s)
        for message in self.worker.messages() if self.worker else ():
            self._take(message)
        self.status.logbook.extend()
        if self.is_stopping:
            if not self.worker or self.worker.has_exited or now_s > self._kill_at_s:
                self.finish()
        elif not self.worker:
            if now_s >= self._start_at_s:
                self._start_worker()
        elif self.worker.has_exited or now_s > self._hung_at_s:
            self._replace_worker(hung=not self.worker.has_exited)
        elif self._may_examine and self.has_loaded:
            self._check_silence(now_s)

    def _allow_for_starvation(self, now_s: float) -> None:
        """Overload is neither a hang nor an outage, and a new worker would only add to the load."""
        if self.worker and now_s >= self._check_starvation_at_s:
            self._check_starvation_at_s = now_s + CHECK_STARVATION_EVERY_S
            starved_s = self.worker.take_starved_s()
            self._hung_at_s += starved_s
            self._video_at_s = min(self._video_at_s + starved_s, now_s)

    def _start_worker(self) -> None:
        self._start_at_s = time.monotonic()
        try:
            self.worker = Child(functools.partial(watch_feed, self._config, self.feed))
        except OSError as error:
            self._try_again(f"its worker cannot be started ({error.strerror})")
            return
        self._hung_at_s = self._start_at_s + LONGEST_LOAD_S
        log.info("Feed '%s' has worker %d.", self.feed.name, self.worker.pid)
        if self._may_examine:
            self.go()

    def _end_worker(self) -> str | None:
        """Kill the worker and close its alerts. Returns how it failed, if it did."""
        worker, self.worker = self.worker, None
        self._alerts.end_connection()
        return worker.end() if worker else None

    def _replace_worker(self, *, hung: bool) -> None:
        failure = self._end_worker()
        reason = "its worker hung" if hung else "its worker failed"
        log.error("Feed '%s': %s (%s) and will be replaced.", self.feed.name, reason, failure or "it exited")
        self._try_again(reason)

    def _try_again(self, reason: str) -> None:
        self.metrics.worker_restarts.inc()
        self.status.set_down(reason)
        now_s = time.monotonic()
        self._start_at_s = now_s + self._backoff.pause_s(now_s - self._start_at_s)

    def _take(self, message: Message) -> None:
        now_s = time.monotonic()
        self._hung_at_s = now_s + HUNG_AFTER_S
        if not self.has_loaded:
            self.has_loaded, self._video_at_s = True, now_s
        match message:
            case Progress(packets):
                self._video_at_s = now_s if packets else self._video_at_s
                self.status.progressed(message)
            case Examined():
                self.status.examined(message)
                if self.wants_snapshot and self.worker:
                    self.wants_snapshot = False
                    self.worker.order("snapshot")
            case Snapshot(jpeg):
                self.snapshot_jpeg = jpeg
            case Skipped():
                self.status.skipped(message)
            case PictureChanged(state, since_utc):
                self.status.picture_changed(state, since_utc)
            case Notice(text):
                log.warning("Feed '%s': %s", self.feed.name, text)
            case Disconnected(reason):
                self.metrics.reconnects.inc()
                self._alerts.end_connection()
                self.status.set_down(reason)
            case _ if isinstance(message, AiringMessage):
                self._alerts.take(message)

    def _check_silence(self, now_s: float) -> None:
        if now_s - self._video_at_s > self.feed.silence_s + SILENCE_MARGIN_S:
            self.status.set_down(f"no video for {self.feed.silence_s:g} s")
