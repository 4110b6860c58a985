"""Finding copies in frames that the caller decodes."""

import bisect
import math
from dataclasses import replace
from typing import Self, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ccdd.arrays import U8
from ccdd.matching.detector import Detector
from ccdd.matching.events import Copy, CopyEvent
from ccdd.matching.searcher import Searcher
from ccdd.video.picture import Picture, working_grey
from ccdd.video.planner import LONGEST_GAP_S, SHORTEST_GAP_S, SLOT_S
from ccdd.video.source import FALLBACK_FPS
from ccdd.video.tape import GLIMPSE_S, HISTORY_S


class _Recent:
    """The last pictures, for the detector to rewind."""

    def __init__(self) -> None:
        self.pictures: list[Picture] = []

    def append(self, picture: Picture) -> None:
        self.pictures.append(picture)
        del self.pictures[: self._position(picture.time_s - HISTORY_S)]

    def between(self, start_s: float, end_s: float) -> list[Picture]:
        return self.pictures[self._position(start_s) : self._position(end_s)]

    def glimpse(self, picture: Picture) -> list[Picture]:
        return self.between(math.nextafter(picture.time_s, math.inf), picture.time_s + GLIMPSE_S)

    def _position(self, time_s: float) -> int:
        return bisect.bisect_left(self.pictures, time_s, key=lambda picture: picture.time_s)


class Watcher:
    """Watches one video, on one thread. Get one from `Index.watch`.

    Every copy gives a "started" event and later an "ended" one. Times are on the caller's clock.
    """

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._recent = _Recent()
        self._detector = Detector(searcher, self._recent)
        self._origin_s = 0.0
        # A frame waits for the next, which tells how long it is shown.
        self._waiting: Picture | None = None
        self._keyframe_s = -math.inf
        self._is_closed = False
        self.complete = True
        """False once part of the index could not be searched, as when a shard was lost."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def push(self, frame: ArrayLike, time_s: float) -> list[CopyEvent]:
        """Take the next frame: bytes as [row, column], or [row, column, channel] in RGB or BGR order."""
        if self._is_closed:
            raise ValueError("This watcher has finished. Call watch() for another.")
        grey, shown = working_grey(_grey(frame)), self._waiting
        origin_s = self._origin_s if shown else float(time_s)
        now_s = float(time_s) - origin_s
        if not math.isfinite(now_s) or (shown and now_s <= shown.time_s):
            raise ValueError(f"Each frame's time must be later than the last one's, and {time_s} is not.")
        duration_s = shown.duration_s if shown else 1 / FALLBACK_FPS
        # After a longer wait, frames are missing: the last one is not taken to have stayed on screen.
        if shown and now_s - shown.time_s <= LONGEST_GAP_S:
            duration_s = now_s - shown.time_s
        self._origin_s, self._waiting = origin_s, Picture(now_s, duration_s, grey)
        return self._take(replace(shown, duration_s=duration_s), SLOT_S) if shown else []

    def finish(self) -> list[CopyEvent]:
        """The video has ended: end the copies that are still open, and close the watcher."""
        if self._is_closed:
            return []
        with self:
            events = self._take(self._waiting, SHORTEST_GAP_S) if self._waiting else []
            return events + self._for_caller(self._detector.finish())

    def close(self) -> None:
        """Let go of the index, without ending the copies that are open."""
        if not self._is_closed:
            self._is_closed, self._recent.pictures = True, []
            self._searcher.close()

    def _take(self, picture: Picture, gap_s: float) -> list[CopyEvent]:
        self._recent.append(picture)
        if picture.middle_s < self._keyframe_s + gap_s:
            return []
        self._keyframe_s = picture.time_s
        return self._for_caller(self._detector.push(picture))

    def _for_caller(self, events: list[CopyEvent]) -> list[CopyEvent]:
        self.complete &= self._searcher.take_lapse() is None
        return [replace(event, copy=self._on_callers_clock(event.copy)) for event in events]

    def _on_callers_clock(self, copy: Copy) -> Copy:
        start_s, end_s = (round(self._origin_s + time_s, 3) for time_s in (copy.query_start, copy.query_end))
        return replace(copy, query_start=start_s, query_end=end_s)


def _grey(frame: ArrayLike) -> U8:
    pixels = np.asarray(frame)
    if (
        pixels.dtype != np.uint8
        or pixels.shape[2:] not in [(), (1,), (3,), (4,)]
        or pixels.ndim < 2
        or not pixels.size
    ):
        raise ValueError(
            "A frame is a uint8 array of height × width, with 1, 3 or 4 channels last. "
            f"This one is {pixels.dtype}, of shape {pixels.shape}."
        )
    return (
        pixels.reshape(pixels.shape[:2])
        if pixels.shape[2:] <= (1,)
        else cast(U8, cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    )
