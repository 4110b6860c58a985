"""A reference's proxy: a tiny grey rendition of every frame, as H.264 in chunks that decode alone."""

import math
from collections.abc import Callable
from fractions import Fraction

import av
import numpy as np

from ccdd.arrays import U8
from ccdd.video.picture import size_for

AREA_PX = 96 * 54
FRAMES_PER_CHUNK = 100
CRF = 22
SLOWEST_FPS, FASTEST_FPS = 23.0, 61.0


def proxy_size(working_size_px: tuple[int, int]) -> tuple[int, int]:
    return size_for(working_size_px[0] / working_size_px[1], AREA_PX)


def proxy_fps(source_fps: float) -> float:
    """A whole multiple or fraction of the source's rate, so that frames keep their edges."""
    return source_fps * math.ceil(SLOWEST_FPS / source_fps) / math.ceil(source_fps / FASTEST_FPS)


class ProxyEncoder:
    """Turns timed pictures into frames at a steady rate: frame i is what is on screen at (i + ½) / fps.

    Chunks go to `take_chunk` as they are finished. Without it, `finish` returns them all.
    """

    def __init__(
        self,
        size_px: tuple[int, int],
        fps: float,
        take_chunk: Callable[[bytes], None] | None = None,
        crf: int = CRF,
    ) -> None:
        self.fps = fps
        self.frame_count = 0
        self._encoder = encoder = av.CodecContext.create("libx264", "w")
        (encoder.width, encoder.height), encoder.pix_fmt = size_px, "gray"
        encoder.time_base, encoder.framerate, encoder.thread_count = Fraction(1, 25), Fraction(25), 1
        groups = f"keyint={FRAMES_PER_CHUNK}:scenecut=0"
        encoder.options = {"crf": str(crf), "preset": "veryfast", "tune": "psnr", "x264-params": groups}
        self._on_screen: U8 | None = None
        self._packets: list[bytes] = []
        self._chunks: list[bytes] = []
        self._take_chunk = take_chunk or self._chunks.append

    def add(self, time_s: float, grey: U8) -> None:
        if self._on_screen is None:
            self._on_screen = grey
        self._fill(round(time_s * self.fps))
        self._on_screen = grey

    def finish(self, end_s: float) -> list[bytes]:
        self._fill(max(1, round(end_s * self.fps)))
        self._encode(None)
        if self._packets:
            self._take_chunk(_pack(self._packets))
        return self._chunks

    def _fill(self, frame_count: int) -> None:
        while self._on_screen is not None and self.frame_count < frame_count:
            frame = av.VideoFrame.from_ndarray(self._on_screen, "gray")
            frame.pts = self.frame_count
            self._encode(frame)
            self.frame_count += 1

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._encoder.encode(frame):
            self._packets.append(bytes(packet))
            if len(self._packets) == FRAMES_PER_CHUNK:
                self._take_chunk(_pack(self._packets))
                self._packets = []


def _pack(packets: list[bytes]) -> bytes:
    """The number of packets, their lengths, then the packets."""
    return b"".join([np.array([len(packets), *map(len, packets)], "<u2").tobytes(), *packets])


def decode_chunk(chunk: bytes) -> U8:
    """A chunk's frames, as [frame, row, column]."""
    count = int.from_bytes(chunk[:2], "little")
    start = 2 * (count + 1)
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    frames = []
    for length in np.frombuffer(chunk, "<u2", count, 2).tolist():
        frames += decoder.decode(av.Packet(chunk[start : start + length]))
        start += length
    frames += decoder.decode(None)
    rows = np.stack([np.asarray(frame.planes[0], np.uint8) for frame in frames])
    return rows.reshape(count, frames[0].height, -1)[:, :, : frames[0].width].copy()
