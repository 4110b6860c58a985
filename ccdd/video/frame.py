"""A decoded frame, and the small pictures that are made of it."""

from dataclasses import dataclass

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import VideoReformatter

from ccdd.arrays import U8
from ccdd.video import hdr
from ccdd.video.picture import MAX_ASPECT, Picture, working_grey

_LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """It holds the full-sized frame: take what you need, and let it go."""

    time_s: float
    duration_s: float
    stored: av.VideoFrame
    pixel_aspect: float
    scaler: VideoReformatter

    def picture(self) -> Picture:
        """In grey, at the working size."""
        frame = self.stored
        if frame.format.name not in _LUMA_FIRST:
            frame = self.scaler.reformat(frame, format="gray", threads=1)
        plane = frame.planes[0]
        luma = np.asarray(plane, np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]
        return Picture(self.time_s, self.duration_s, self._upright(working_grey(luma, self.pixel_aspect)))

    def rgb(self, longest_side_px: int) -> U8:
        """In colour, as a player shows it: upright, with square pixels and even sides."""
        frame = self.stored
        aspect = min(max(frame.width * self.pixel_aspect / frame.height, 1 / MAX_ASPECT), MAX_ASPECT)
        width, height = (
            max(2, 2 * round(longest_side_px * min(1, side) / 2)) for side in (aspect, 1 / aspect)
        )
        small = self.scaler.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=1)
        return self._upright(
            hdr.for_ordinary_screens(np.asarray(small.to_ndarray(), np.uint8), frame.color_trc)
        )

    def _upright(self, pixels: U8) -> U8:
        """Turned and flipped as the display matrix asks, to the nearest quarter turn."""
        if (matrix := self.stored.side_data.get(Type.DISPLAYMATRIX)) is not None:
            # A stored (x, y) is shown at (ax + cy, bx + dy).
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            if abs(b) > abs(a):
                pixels, a, d = pixels.swapaxes(0, 1), c, b
            pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
        return np.ascontiguousarray(pixels)
