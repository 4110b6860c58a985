"""A worker's regular report of what it has read, which also shows that it is not hung."""

import time

from ccdd.daemon.child import Parent
from ccdd.daemon.messages import Progress

REPORT_EVERY_S = 0.25


class ProgressReport:
    def __init__(self, parent: Parent) -> None:
        self._parent = parent
        self._untold = Progress()
        self._told_at_s = 0.0

    def count(self, video_s: float, damaged_packets: int, lag_s: float) -> None:
        """Count one packet."""
        untold = self._untold
        self._untold = Progress(
            untold.packets + 1, untold.video_s + video_s, untold.damaged_packets + damaged_packets, lag_s
        )

    def carry_on(self) -> bool:
        """Report if it is time, and say whether the supervisor wants more."""
        if time.monotonic() - self._told_at_s >= REPORT_EVERY_S:
            self.tell()
        return not self._parent.says_stop.is_set()

    def tell(self) -> None:
        self._parent.tell(self._untold)
        self._untold, self._told_at_s = Progress(), time.monotonic()
