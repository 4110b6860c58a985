"""The tiny pictures from which cuts and keyframes are chosen."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from av.video.reformatter import VideoReformatter

from ccdd.arrays import U8
from ccdd.video.frame import Frame

WIDTH_PX, HEIGHT_PX = 48, 32


class Thumbnail:
    """A frame, whose tiny picture is made when it is first wanted."""

    def __init__(self, frame: Frame, scaler: VideoReformatter) -> None:
        self.frame = frame
        self._scaler = scaler

    @cached_property
    def bgr(self) -> U8:
        """Single pixels, as stored. Means would read the whole frame, and cost a tenth of decoding it."""
        tiny = self._scaler.reformat(
            self.frame.stored, WIDTH_PX, HEIGHT_PX, "bgr24", interpolation="POINT", threads=1
        )
        return np.asarray(tiny.to_ndarray(), np.uint8)


def thumbnails(frames: Iterable[Frame]) -> Iterator[Thumbnail]:
    # A scaler of its own, since one that changes size is set up anew each time.
    scaler = VideoReformatter()
    return (Thumbnail(frame, scaler) for frame in frames)
