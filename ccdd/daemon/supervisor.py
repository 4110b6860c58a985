"""The daemon's one loop. It decodes nothing, so nothing that a feed sends can block or crash it."""

import contextlib
import functools
import logging
import tempfile
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from pathlib import Path

from ccdd.daemon.child import Child, Parent
from ccdd.daemon.config import Config
from ccdd.daemon.events import Publish
from ccdd.daemon.metrics import FeedMetrics, Metrics
from ccdd.daemon.monitor import FeedMonitor
from ccdd.errors import CcddError
from ccdd.matching.searcher import IndexSearcher

log = logging.getLogger(__name__)

STEP_S = 0.1
STOP_GRACE_S = 3.0
STALLED_AFTER_S = 30.0

WarmUp = Callable[[Path], object]
"""Runs every kernel once, so that workers find them compiled. It is given a scratch folder."""


class Supervisor:
    def __init__(self, config: Config, publish: Publish, warm_up: WarmUp) -> None:
        """Raises UnusableIndexError if the index is missing or empty."""
        IndexSearcher(config.index).close()
        self.metrics = Metrics()
        self.metrics.ready.set_function(lambda: self.is_ready)
        self.is_ready = False
        self.monitors = {
            feed.name: FeedMonitor(config, feed, publish, FeedMetrics(self.metrics, feed.name))
            for feed in config.feeds
        }
        self._warm_up = warm_up
        self._stepped_at_s = time.monotonic()

    @property
    def is_healthy(self) -> bool:
        """Whether the loop turns. It stalls if nobody reads the events."""
        return time.monotonic() - self._stepped_at_s < STALLED_AFTER_S

    def run(self, stop: threading.Event) -> None:
        """Watch the feeds until `stop` is set. Returns with every alert closed and every worker gone."""
        with contextlib.ExitStack() as cleanup:
            for monitor in self.monitors.values():
                cleanup.callback(monitor.end_worker)
            self._compile_kernels(stop)
            while not stop.is_set():
                if not self.is_ready and all(monitor.has_loaded for monitor in self.monitors.values()):
                    self.is_ready = True
                    log.info("Ready.")
                self._step()
            self._stop_workers()

    def _compile_kernels(self, stop: threading.Event) -> None:
        """One process compiles for all. The workers meanwhile load the index and buffer their feeds."""
        with tempfile.TemporaryDirectory(prefix="ccdd-") as scratch:
            compiler = Child(functools.partial(_run_warm_up, self._warm_up, Path(scratch)))
            try:
                while not (compiler.has_exited or stop.is_set()):
                    self._step()
                    list(compiler.messages())
            finally:
                failure = compiler.end()
        if stop.is_set():
            return
        if failure:
            raise CcddError(f"Cannot compile the matching kernels: {failure}")
        for monitor in self.monitors.values():
            monitor.go()

    def _stop_workers(self) -> None:
        log.info("Stopping.")
        self.is_ready = False
        for monitor in self.monitors.values():
            monitor.stop()
        deadline_s = time.monotonic() + STOP_GRACE_S
        while time.monotonic() < deadline_s and any(monitor.worker for monitor in self.monitors.values()):
            self._step()

    def _step(self) -> None:
        wait([monitor.worker.connection for monitor in self.monitors.values() if monitor.worker], STEP_S)
        for monitor in self.monitors.values():
            monitor.step()
        self._stepped_at_s = time.monotonic()


def _run_warm_up(warm_up: WarmUp, scratch: Path, _parent: Parent) -> None:
    warm_up(scratch)
