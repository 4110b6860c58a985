"""The supervisor's side of one feed: keeps a worker on it, and turns its messages into events and metrics."""

import functools
import logging
import time

from ccdd.daemon.alerts import Alerts
from ccdd.daemon.backoff import Backoff
from ccdd.daemon.child import Child
from ccdd.daemon.config import Config, Feed
from ccdd.daemon.events import Publish, new_event
from ccdd.daemon.messages import Disconnected, Examined, Found, Message, Progress
from ccdd.daemon.metrics import FeedMetrics
from ccdd.daemon.worker import watch_feed

log = logging.getLogger(__name__)

LONGEST_LOAD_S = 120.0
# A worker that reports nothing for this long is replaced.
HUNG_AFTER_S = 20.0
# A worker gets this long to report silence itself, which it does after ending its copies.
SILENCE_MARGIN_S = 3.0


class FeedMonitor:
    def __init__(self, config: Config, feed: Feed, publish: Publish, metrics: FeedMetrics) -> None:
        self.worker: Child | None = None
        self.has_loaded = False
        self._config = config
        self._feed = feed
        self._publish = publish
        self._metrics = metrics
        self._alerts = Alerts(feed.name, publish, metrics)
        self._backoff = Backoff()
        self._is_up: bool | None = None
        self._may_examine = self._is_stopping = False
        self._start_at_s = self._hung_at_s = self._video_at_s = time.monotonic()

    def go(self) -> None:
        """The kernels are compiled, so workers may begin to examine what they receive."""
        self._may_examine = True
        self._video_at_s = time.monotonic()
        if self.worker:
            self.worker.order("go")

    def stop(self) -> None:
        """Ask the worker to end its copies and exit."""
        self._is_stopping = True
        if self.worker:
            self.worker.order("stop")

    def step(self) -> None:
        # Taken before the messages are read, so that a stall of ours is not blamed on the worker.
        now_s = time.monotonic()
        if self.worker is None:
            if now_s >= self._start_at_s and not self._is_stopping:
                self._start_worker()
            return
        for message in self.worker.messages():
            self._take(message)
        if self._is_stopping:
            if self.worker.has_exited:
                self.end_worker()
        elif self.worker.has_exited or now_s > self._hung_at_s:
            self._replace_worker(hung=not self.worker.has_exited)
        elif self._may_examine and self.has_loaded:
            self._check_silence(now_s)

    def end_worker(self) -> str | None:
        """Kill the worker and close its alerts. Returns how it failed, if it did."""
        worker, self.worker = self.worker, None
        failure = worker.end() if worker else None
        self._alerts.interrupt()
        return failure

    def _start_worker(self) -> None:
        self.worker = Child(functools.partial(watch_feed, self._config, self._feed))
        self._start_at_s = time.monotonic()
        self._hung_at_s = self._start_at_s + LONGEST_LOAD_S
        log.info("Feed '%s' has worker %d.", self._feed.name, self.worker.pid)
        if self._may_examine:
            self.go()

    def _replace_worker(self, *, hung: bool) -> None:
        failure = self.end_worker()
        reason = "its worker hung" if hung else "its worker failed"
        log.error("Feed '%s': %s (%s) and will be replaced.", self._feed.name, reason, failure or "it exited")
        self._metrics.worker_restarts.inc()
        self._set_down(reason)
        now_s = time.monotonic()
        self._start_at_s = now_s + self._backoff.pause_s(now_s - self._start_at_s)

    def _take(self, message: Message) -> None:
        now_s = time.monotonic()
        self._hung_at_s = now_s + HUNG_AFTER_S
        if not self.has_loaded:
            self.has_loaded, self._video_at_s = True, now_s
        match message:
            case Progress(packets, video_s, damaged_packets) if packets:
                self._video_at_s = now_s
                self._metrics.video_s.inc(video_s)
                self._metrics.decode_errors.inc(damaged_packets)
                self._set_up()
            case Examined(took_s):
                self._metrics.keyframes.inc()
                self._metrics.keyframe_s.observe(took_s)
                self._metrics.last_keyframe.set_to_current_time()
            case Found(event):
                self._alerts.take(event)
            case Disconnected(reason):
                self._metrics.reconnects.inc()
                self._set_down(reason)

    def _check_silence(self, now_s: float) -> None:
        if now_s - self._video_at_s > self._feed.silence_s + SILENCE_MARGIN_S:
            self._set_down(f"no video for {self._feed.silence_s:g} s")

    def _set_up(self) -> None:
        if not self._is_up:
            self._is_up = True
            self._metrics.up.set(1)
            log.info("Feed '%s' is up.", self._feed.name)
            self._publish(new_event("feed.up", self._feed.name))

    def _set_down(self, reason: str) -> None:
        if self._is_up is not False:
            self._is_up = False
            self._metrics.up.set(0)
            log.warning("Feed '%s' is down: %s.", self._feed.name, reason)
            self._publish(new_event("feed.down", self._feed.name, reason=reason))
