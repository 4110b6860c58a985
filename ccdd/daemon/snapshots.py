"""A feed's latest picture, for the pages. Colour is costly, so it is rare while nobody looks."""

import math
import time

from ccdd.daemon.child import Parent
from ccdd.index import previews
from ccdd.video.frame import Frame

SIDE_PX = 384
UNASKED_EVERY_S = 60.0


class Snapshots:
    """In a feed's worker. The supervisor may ask for one more at any time."""

    def __init__(self, parent: Parent) -> None:
        self._is_wanted = parent.wants_snapshot
        self._due_at_s = -math.inf

    def jpeg_if_due(self, frame: Frame | None) -> bytes | None:
        if self._is_wanted.is_set():
            self._is_wanted.clear()
            self._due_at_s = -math.inf
        if frame is None or (now_s := time.monotonic()) < self._due_at_s:
            return None
        self._due_at_s = now_s + UNASKED_EVERY_S
        return previews.encode(frame.rgb(SIDE_PX))
