"""The daemon's one loop. It decodes nothing, so nothing that a feed sends can block or crash it."""

import functools
import gc
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import replace
from pathlib import Path

from ccdd.cluster.opening import open_library
from ccdd.daemon.config import ConfigError, Feed
from ccdd.daemon.delivery import Delivery
from ccdd.daemon.destinations import StandardOutput
from ccdd.daemon.journal import ledger, retention, spans
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.metrics import FeedMetrics, Metrics
from ccdd.daemon.monitor import FeedMonitor
from ccdd.daemon.reviewing import Reviewing
from ccdd.daemon.roster import Roster
from ccdd.daemon.settings import Settings
from ccdd.daemon.uploads import tasks
from ccdd.daemon.uploads.service import Uploads
from ccdd.daemon.uploads.settings import FIXED_AT_START
from ccdd.errors import CcddError

log = logging.getLogger(__name__)

STEP_S = 0.05
CHECK_DISK_EVERY_S = 1.0
FORGET_EVERY_S = 60.0
LAST_DELIVERIES_WITHIN_S = 2.0
STALLED_AFTER_S = 30.0

WarmUp = Callable[[Path], object]
"""Runs every kernel once, so that workers find them compiled. It is given a scratch folder."""


class Supervisor:
    def __init__(self, settings: Settings, journal: Journal, warm_up: WarmUp) -> None:
        self.settings = settings
        self.journal = journal
        self.metrics = Metrics(settings.config.index)
        self.index_watch = self.metrics.index_watch
        self.roster = Roster(journal, settings.config.feeds)
        self.monitors: dict[str, FeedMonitor] = {}
        self.has_stopped = False
        self._warm_up = warm_up
        self._disk = journal.disk
        self._delivery = Delivery(journal, self.metrics)
        self.uploads = Uploads(
            lambda: self.settings,
            journal,
            self.index_watch,
            self.metrics.uploads,
            lambda: self._delivery.position,
        )
        self.reviewing = Reviewing(journal, open_library(settings.config.index), self.metrics.uploads)
        self._noted_feeds: Mapping[str, Feed] | None = None
        self._read_settings: Callable[[], Settings] | None = None
        self._has_kernels = self._has_loaded = self._is_stopping = False
        self._stepped_at_s = self._check_disk_at_s = self._forget_at_s = time.monotonic()
        self.metrics.reload_ok.set(1)
        self.metrics.ready.set_function(lambda: self.why_not_ready is None)
        self.metrics.feeds.set_function(lambda: len(self.roster.feeds))
        self.metrics.disk_full.set_function(lambda: self._disk.is_full)
        self.metrics.disk_free.set_function(lambda: self._disk.free_bytes)

    @property
    def is_healthy(self) -> bool:
        """Whether the loop turns."""
        return time.monotonic() - self._stepped_at_s < STALLED_AFTER_S

    @property
    def why_not_ready(self) -> str | None:
        if self._is_stopping:
            return "stopping"
        if self._disk.is_full:
            return "disk full"
        return self.index_watch.trouble if self._has_loaded else "starting"

    def reload_soon(self, read_settings: Callable[[], Settings]) -> None:
        """A signal handler may call this."""
        self._read_settings = read_settings

    def run(self, stop: threading.Event) -> None:
        """Watch the feeds until `stop` is set. Returns with every alert closed and every worker gone."""
        self._delivery.send_to([StandardOutput(), *self.settings.webhooks])
        self.journal.submit(ledger.interrupt)
        try:
            self._compile_kernels(stop)
            while not stop.is_set():
                if not self._has_loaded and all(monitor.has_loaded for monitor in self.monitors.values()):
                    self._has_loaded = True
                    # A full collection of all that is loaded by now would stall requests.
                    gc.freeze()
                    log.info("Ready.")
                self._step()
            log.info("Stopping.")
            self._is_stopping = True
            self.uploads.close()
            while self.monitors:
                self._step()
        finally:
            self._close()

    def _compile_kernels(self, stop: threading.Event) -> None:
        """The first upload worker compiles for all, and stays. The feeds' workers buffer their streams."""
        with tempfile.TemporaryDirectory(prefix="ccdd-") as scratch:
            work = functools.partial(tasks.warm_up, self._warm_up, Path(scratch))
            compiling = self.uploads.scanners.submit(work, niceness=0)
            try:
                while not (compiling.done() or stop.is_set()):
                    self._step()
            finally:
                compiling.abort()
                wait([compiling])
        if stop.is_set():
            return
        if failure := compiling.exception():
            raise CcddError(f"Cannot compile the matching kernels: {failure}")
        self.uploads.start()
        self._has_kernels = True
        for monitor in self.monitors.values():
            monitor.go()

    def _step(self) -> None:
        if self._read_settings:
            read_settings, self._read_settings = self._read_settings, None
            self._reload(read_settings)
        self._follow_roster()
        for monitor in self.monitors.values():
            monitor.step()
        self._keep_house()
        if self.journal.is_due:
            self._commit()
        self._stepped_at_s = time.monotonic()
        time.sleep(STEP_S)

    def _reload(self, read_settings: Callable[[], Settings]) -> None:
        try:
            new, old = read_settings(), self.settings
        except ConfigError as error:
            log.error("The settings stay as they were. %s", error)
            self.metrics.reload_ok.set(0)
            return
        config = replace(old.config, feeds=new.config.feeds)
        uploads = new.uploads.model_copy(update={name: getattr(old.uploads, name) for name in FIXED_AT_START})
        if (new.listen, new.config, new.uploads) != (old.listen, config, uploads):
            log.warning("A new address, state folder, worker or back-search setting needs a restart.")
        self.settings = replace(new, listen=old.listen, config=config, uploads=uploads)
        self.roster.configure(config.feeds)
        self._delivery.send_to([StandardOutput(), *new.webhooks])
        self.metrics.reload_ok.set(1)
        log.info("The settings are reloaded.")

    def _follow_roster(self) -> None:
        """A changed feed gets its new worker once the old one has let go of its port."""
        declared = self.roster.feeds
        for name, monitor in list(self.monitors.items()):
            if monitor.has_finished:
                del self.monitors[name]
                if name not in declared:
                    log.info("Feed '%s' is removed.", name)
                    self.metrics.forget("feed", name)
                    self._disk.forget_feeds_but({*declared, *self.monitors})
            elif self._is_stopping or declared.get(name) != monitor.feed:
                monitor.stop()
        if declared is not self._noted_feeds:
            self._noted_feeds, now_utc = declared, time.time()
            self.journal.submit(lambda database: spans.note_declared(database, declared, now_utc))
            self._disk.forget_feeds_but({*declared, *self.monitors})
        for name, feed in declared.items():
            if name not in self.monitors and not self._is_stopping:
                metrics = FeedMetrics(self.metrics, name)
                self.monitors[name] = FeedMonitor(self.settings.config, feed, self.journal, metrics)
                if self._has_kernels:
                    self.monitors[name].go()

    def _keep_house(self) -> None:
        now_s, now_utc = time.monotonic(), time.time()
        if now_s >= self._check_disk_at_s:
            self._check_disk_at_s = now_s + CHECK_DISK_EVERY_S
            self._disk.check(self.journal.failure)
            for monitor in self.monitors.values():
                if self._disk.is_full:
                    monitor.status.logbook.begin("disk full", now_utc)
                else:
                    monitor.status.logbook.end("disk full")
        if now_s >= self._forget_at_s:
            self._forget_at_s = now_s + FORGET_EVERY_S
            kept, position = self.settings.retention, self._delivery.position
            self.journal.submit(
                lambda database: retention.forget(database, kept, now_utc, position), replaces="retention"
            )

    def _commit(self) -> None:
        with self.metrics.stage_s.labels("journal").time():
            written = self.journal.commit()
        for event in written:
            if event["type"] == "copy.started" and (monitor := self.monitors.get(event["feed"])):
                monitor.metrics.alerts.inc()

    def _close(self) -> None:
        self.uploads.close()
        for monitor in self.monitors.values():
            monitor.finish()
        self._commit()
        self._delivery.finish(LAST_DELIVERIES_WITHIN_S)
        self._commit()
        if self.journal.failure:
            log.error("The last changes are lost: %s.", self.journal.failure)
        self.has_stopped = True
