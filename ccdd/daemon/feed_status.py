"""One feed's state, as its worker reports it. Each change goes to the log, the metrics and the journal."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from ccdd.daemon.events import EventType, iso_time, new_event
from ccdd.daemon.journal import events
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.logbook import Logbook
from ccdd.daemon.messages import Examined, PictureState, Progress, Skipped
from ccdd.daemon.metrics import FeedMetrics

log = logging.getLogger(__name__)

# Skips that are closer together than this are one spell, and are logged once.
SPELL_S = 60.0


@dataclass(slots=True)
class Condition:
    state: Literal["starting", "up", "down"] = "starting"
    since_utc: float = field(default_factory=time.time)
    reason: str | None = None
    picture: PictureState | None = None
    lag_s: float = 0.0

    def as_json(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "since": iso_time(self.since_utc),
            "reason": self.reason,
            "picture": self.picture,
            "lag_seconds": round(self.lag_s, 3),
        }


class FeedStatus:
    def __init__(self, feed: str, journal: Journal, metrics: FeedMetrics) -> None:
        self.now = Condition()
        self.logbook = Logbook(feed, journal)
        self._feed = feed
        self._journal = journal
        self._metrics = metrics
        self._spell_ends_s: dict[str, float] = {}

    def progressed(self, progress: Progress) -> None:
        self._metrics.video_s.inc(max(progress.video_s, 0))
        self._metrics.decode_errors.inc(progress.damaged_packets)
        if progress.packets:
            self._set_lag(progress.lag_s)
            self._set_up()

    def examined(self, keyframe: Examined) -> None:
        self._metrics.keyframes.inc()
        self._metrics.keyframe_s.observe(keyframe.took_s)
        self._metrics.last_keyframe.set_to_current_time()
        for stage, took_s in keyframe.stage_s.items():
            self._metrics.stage_s.labels(stage).observe(took_s)
        self.logbook.watched(keyframe.from_utc, keyframe.until_utc)

    def skipped(self, skip: Skipped) -> None:
        length_s, now_s = max(skip.end_utc - skip.start_utc, 0), time.monotonic()
        self._metrics.skipped_s[skip.reason].inc(length_s)
        self.logbook.skipped(skip.start_utc, skip.start_utc + length_s, skip.reason)
        if now_s > self._spell_ends_s.get(skip.reason, 0):
            log.warning("Feed '%s' is not wholly examined: %s.", self._feed, skip.reason)
        self._spell_ends_s[skip.reason] = now_s + SPELL_S

    def picture_changed(self, picture: PictureState, since_utc: float) -> None:
        log.info("The picture of feed '%s' is %s.", self._feed, picture)
        self._set_picture(picture)
        self.logbook.end("black", "frozen", at_utc=since_utc)
        if picture != "normal":
            self.logbook.begin(picture, since_utc)

    def set_down(self, reason: str) -> None:
        self._set_lag(0.0)
        if self.now.state != "down":
            self.now = Condition("down", reason=reason)
            log.warning("Feed '%s' is down: %s.", self._feed, reason)
            self._metrics.up.set(0)
            self._set_picture(None)
            self.logbook.went_down(reason)
            self._tell("feed.down", reason=reason)

    def _set_up(self) -> None:
        if self.now.state != "up":
            self.now = Condition("up", picture=self.now.picture, lag_s=self.now.lag_s)
            log.info("Feed '%s' is up.", self._feed)
            self._metrics.up.set(1)
            self._set_picture(self.now.picture or "normal")
            self.logbook.came_up()
            self._tell("feed.up")

    def _set_lag(self, lag_s: float) -> None:
        self.now.lag_s = lag_s
        self._metrics.lag_s.set(lag_s)

    def _set_picture(self, picture: PictureState | None) -> None:
        self.now.picture = picture
        for state, series in self._metrics.picture.items():
            series.set(state == picture)

    def _tell(self, event_type: EventType, **details: str) -> None:
        event = new_event(event_type, self._feed, **details)
        self._journal.submit(lambda database: events.append(database, event))
