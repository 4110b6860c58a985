"""Packets to pictures. A damaged packet costs its own frame and is counted."""

import re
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

# After a start code or an MP4 count and length: the header of a picture parameter set, and its first byte.
_FIRST_PICTURE_PARAMETERS = re.compile(rb"(?:\0\0\x01|\x01\0.)[\x28\x48\x68](.)", re.DOTALL)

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
        self.skips_all_b_frames = context.name == "h264" and _has_one_reference(context.extradata or b"")
        self.may_split_fields = context.field_order > 1

    def skip_unreferenced(self, skip: bool) -> None:
        """Leave out the frames that no other frame needs."""
        # Frames that are timed by counting must all be counted, and dav1d keeps the first setting it gets.
        skip = skip and not self._source.stamps_follow_decoding and self._context.name != "libdav1d"
        self._context.skip_frame = "DEFAULT" if not skip else "BIDIR" if self.skips_all_b_frames else "NONREF"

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


def _has_one_reference(extradata: bytes) -> bool:
    """Whether an H.264 stream's P frames lean only on the one before, and so need no B frame."""
    parameters = _FIRST_PICTURE_PARAMETERS.search(extradata)
    # Its first bits are both ids as 0, two flags, one slice group, and one reference: 11..11
    return parameters is not None and parameters[1][0] & 0b1100_1100 == 0b1100_1100


def _luma(frame: av.VideoFrame) -> U8:
    if frame.format.name not in _LUMA_FIRST:
        frame = frame.reformat(format="gray", threads=1)
    plane = frame.planes[0]
    return np.asarray(plane, np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]
