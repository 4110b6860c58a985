"""A worker's regular report of what it has read, which also shows that it is not hung."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ccdd.daemon.child import Parent
from ccdd.daemon.messages import Progress
from ccdd.daemon.receiver import Connection

if TYPE_CHECKING:
    from ccdd.matching.rewinding import Rewinder
    from ccdd.video.picture import Picture

REPORT_EVERY_S = 0.25
REWIND_STEP_S = 0.4


class ProgressReport:
    def __init__(self, parent: Parent) -> None:
        self._parent = parent
        self._connection: Connection | None = None
        self._told_packets = 0
        self._untold = Progress()
        self._told_at_s = 0.0

    def follow(self, connection: Connection | None) -> None:
        """Count its packets as they arrive, so that a feed is up however busy its worker is."""
        self.tell()
        self._connection, self._told_packets = connection, 0

    def count(self, video_s: float, damaged_packets: int, lag_s: float) -> None:
        """Count a packet that goes to the detector."""
        untold = self._untold
        self._untold = Progress(
            video_s=untold.video_s + video_s,
            damaged_packets=untold.damaged_packets + damaged_packets,
            lag_s=max(untold.lag_s, lag_s),
        )

    def carry_on(self) -> bool:
        """Report if it is time, and say whether the supervisor wants more."""
        if time.monotonic() - self._told_at_s >= REPORT_EVERY_S:
            self.tell()
        return not self._parent.says_stop.is_set()

    def tell(self) -> None:
        progress = self._untold
        if connection := self._connection:
            packets = connection.arrived_packets - self._told_packets
            self._told_packets += packets
            progress = replace(progress, packets=packets, lag_s=max(progress.lag_s, connection.backlog.lag_s))
        self._parent.tell(progress)
        self._untold, self._told_at_s = Progress(), time.monotonic()


@dataclass(frozen=True, slots=True)
class ReportingRewinder:
    """A proof may rewind through many seconds. On a busy machine, that must not look like a hang."""

    rewinder: "Rewinder"
    progress: ProgressReport

    def between(self, start_s: float, end_s: float) -> Sequence["Picture"]:
        pictures: list[Picture] = []
        while True:
            self.progress.carry_on()
            stop_s = min(start_s + REWIND_STEP_S, end_s) if math.isfinite(end_s - start_s) else end_s
            pictures += self.rewinder.between(start_s, stop_s)
            if stop_s >= end_s:
                return pictures
            start_s = stop_s

    def glimpse(self, picture: "Picture") -> Sequence["Picture"]:
        return self.rewinder.glimpse(picture)
