"""Packets to pictures. A damaged packet costs its own frame and is counted."""

from collections.abc import Iterator

import av
import numpy as np

from ccdd.arrays import U8
from ccdd.video.picture import Picture, working_grey
from ccdd.video.source import MAX_PIXELS, Packet, Source

# From this size up, the blocks that the loop filter would smooth vanish in scaling.
UNFILTERED_FROM_PIXELS = 1280 * 536
MOST_THREADS = 16
_LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}
# No decoder holds back more frames than this; older packets will never be answered.
_LONGEST_DELAY = 64

Frame = tuple[Packet, av.VideoFrame]


class Decoder:
    """Decodes a track's packets in order, from any key frame on."""

    def __init__(self, source: Source, threads: int = 1) -> None:
        self._source = source
        self._context = context = source.stream.codec_context
        context.thread_count, context.thread_type = min(threads, MOST_THREADS), "AUTO"
        context.options = {"max_pixels": str(MAX_PIXELS)}
        if context.width * context.height >= UNFILTERED_FROM_PIXELS:
            context.options["skip_loop_filter"] = "all"
        self._waiting: dict[int, Packet] = {}
        self._pixel_aspect = float(source.stream.sample_aspect_ratio or 1)
        self._seen_key = False
        self.may_split_fields = context.field_order > 1

    def skip_unreferenced(self, skip: bool) -> None:
        """Leave out the frames that no other frame needs."""
        # Frames that are timed by counting must all be counted, and dav1d keeps the first setting it gets.
        skip = skip and not self._source.stamps_follow_decoding and self._context.name != "libdav1d"
        self._context.skip_frame = "NONREF" if skip else "DEFAULT"

    def decode(self, packet: Packet) -> list[Frame]:
        """The frames that this packet releases, in showing order."""
        packet.data.pts = packet.data.dts = packet.number
        self._waiting[packet.number] = packet
        self._waiting.pop(packet.number - _LONGEST_DELAY, None)
        self._seen_key |= packet.is_key
        return self._receive(packet)

    def drain(self) -> list[Frame]:
        """The frames still held back. Decoding must then start again at a key frame."""
        frames = self._receive(None)
        self.reset()
        return frames

    def reset(self) -> None:
        if self._context.is_open:
            self._context.flush_buffers()
        self._waiting.clear()

    def picture(self, packet: Packet, frame: av.VideoFrame) -> Picture:
        grey = working_grey(_luma(frame), self._pixel_aspect, frame.rotation)
        return Picture(packet.time_s, packet.duration_s, grey)

    def _receive(self, packet: Packet | None) -> list[Frame]:
        try:
            frames = self._context.decode(packet.data if packet else None)
        except av.FFmpegError:
            # A capture that begins between key frames is not damaged.
            self._source.damaged_packets += self._seen_key
            return []
        timed = []
        for frame in frames:
            number = next(iter(self._waiting), None) if self._source.stamps_follow_decoding else frame.pts
            if number in self._waiting:
                timed.append((self._waiting.pop(number), frame))
        return timed


def all_pictures(source: Source, threads: int = 1) -> Iterator[Picture]:
    """Every frame of the track."""
    decoder = Decoder(source, threads)
    for packet in source.packets():
        yield from (decoder.picture(*frame) for frame in decoder.decode(packet))
    yield from (decoder.picture(*frame) for frame in decoder.drain())


def _luma(frame: av.VideoFrame) -> U8:
    if frame.format.name not in _LUMA_FIRST:
        frame = frame.reformat(format="gray", threads=1)
    plane = frame.planes[0]
    return np.asarray(plane, np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]
