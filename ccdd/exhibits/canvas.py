"""Encodes pairs of pictures, next to each other, as an MP4 that every browser plays."""

import io
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ccdd.arrays import U8
from ccdd.exhibits.exhibit import Box
from ccdd.exhibits.sides import SIDE_PX
from ccdd.video.picture import resize

FPS = Fraction(25, 2)
TALLEST_PX = 448
GUTTER_PX = 16
# No B frames and a key frame every 2 s keep scrubbing quick. The rate's ceiling bounds the size.
_ENCODING = {
    "preset": "superfast",
    "crf": "28",
    "maxrate": "800k",
    "bufsize": "1600k",
    "g": "25",
    "bf": "0",
    "threads": "1",
    "x264-params": "colorprim=bt709:transfer=bt709:colormatrix=bt709",
}


class Canvas:
    def __init__(self, left: U8, right: U8) -> None:
        """Its height is set by these first pictures."""
        self.width = 2 * SIDE_PX + GUTTER_PX
        self.height = max(_fitted(picture, TALLEST_PX)[1] for picture in (left, right))
        self._frame_count = 0
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", format="mp4")
        self._stream = self._container.add_stream("libx264", FPS, options=_ENCODING)
        self._stream.width, self._stream.height = self.width, self.height
        self._converter = VideoReformatter()

    @property
    def seconds(self) -> float:
        return float(self._frame_count / FPS)

    def boxes(self, left: U8, right: U8) -> tuple[Box, Box]:
        return self._box(left, 0), self._box(right, SIDE_PX + GUTTER_PX)

    def add(self, left: U8, right: U8) -> None:
        rgb = np.zeros((self.height, self.width, 3), np.uint8)
        for picture, (x, y, width, height) in zip((left, right), self.boxes(left, right), strict=True):
            rgb[y : y + height, x : x + width] = resize(picture, (width, height))
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(rgb, "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        frame.pts = self._frame_count
        self._container.mux(self._stream.encode(frame))
        self._frame_count += 1

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._file.getvalue()

    def _box(self, picture: U8, left_px: int) -> Box:
        width, height = _fitted(picture, self.height)
        return left_px + (SIDE_PX - width) // 2, (self.height - height) // 2, width, height


def _fitted(picture: U8, tallest_px: int) -> tuple[int, int]:
    height, width = picture.shape[:2]
    scale = min(SIDE_PX / width, tallest_px / height)
    return 2 * round(width * scale / 2), 2 * round(height * scale / 2)
