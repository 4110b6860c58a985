"""Packets to pictures. A damaged packet costs its own frame and is counted."""

import math
import re
from collections.abc import Iterable, Iterator

import av
from av.video.reformatter import VideoReformatter

from ccdd.video.frame import Frame
from ccdd.video.picture import Picture
from ccdd.video.source import Packet, Source
from ccdd.watchdog import Watched

# From this size up, the blocks that the loop filter would smooth vanish in scaling.
UNFILTERED_FROM_PIXELS = 1280 * 536
MOST_THREADS = 16
# No decoder holds back more frames than this; older packets will never be answered.
_LONGEST_DELAY = 64

# After a start code or an MP4 count and length: the header of a picture parameter set, and its first byte.
_FIRST_PICTURE_PARAMETERS = re.compile(rb"(?:\0\0\x01|\x01\0.)[\x28\x48\x68](.)", re.DOTALL)

Decoded = tuple[Packet, av.VideoFrame]


class Decoder:
    """Decodes a track's packets in order, from any key frame on."""

    def __init__(self, source: Source, threads: int = 1, *, exact: bool = False) -> None:
        """Unless `exact`, it takes shortcuts that do not show in the working grey picture."""
        self._source = source
        self._context = context = source.stream.codec_context
        context.thread_count, context.thread_type = min(threads, MOST_THREADS), "AUTO"
        context.options = source.limits.codec_options
        if context.width * context.height >= UNFILTERED_FROM_PIXELS and not exact:
            context.options["skip_loop_filter"] = "all"
        self._waiting: dict[int, Packet] = {}
        self._pixel_aspect = float(source.stream.sample_aspect_ratio or 1)
        self._scaler = VideoReformatter()
        self._seen_key = False
        self.last_pictured: Frame | None = None
        self.skips_all_b_frames = (
            not exact and context.name == "h264" and _has_one_reference(context.extradata or b"")
        )
        # Where frames are timed by counting, only those that follow a key frame tell when it is shown.
        self.times_lone_keys = not (source.stamps_follow_decoding and context.has_b_frames)
        self.may_split_fields = context.field_order > 1

    def skip_unreferenced(self, skip: bool) -> None:
        """Leave out the frames that no other frame needs."""
        # Frames that are timed by counting must all be counted, and dav1d keeps the first setting it gets.
        skip = skip and not self._source.stamps_follow_decoding and self._context.name != "libdav1d"
        self._context.skip_frame = "DEFAULT" if not skip else "BIDIR" if self.skips_all_b_frames else "NONREF"

    def decode(self, packet: Packet) -> list[Decoded]:
        """The frames that this packet releases, in showing order."""
        packet.data.pts = packet.data.dts = packet.number
        self._waiting[packet.number] = packet
        self._waiting.pop(packet.number - _LONGEST_DELAY, None)
        self._seen_key |= packet.is_key
        return self._receive(packet)

    def drain(self) -> list[Decoded]:
        """The frames still held back. Decoding must then start again at a key frame."""
        frames = self._receive(None)
        self.reset()
        return frames

    def reset(self) -> None:
        if self._context.is_open:
            self._context.flush_buffers()
        self._waiting.clear()

    def picture(self, packet: Packet, frame: av.VideoFrame) -> Picture:
        self.last_pictured = self._frame(packet, frame)
        return self.last_pictured.picture()

    def frames(self, packets: Iterable[Packet], dense_from_s: float = -math.inf) -> Iterator[Frame]:
        """The frames of a run of packets. Before `dense_from_s`, some may be left out."""
        for packet in packets:
            self.skip_unreferenced(packet.time_s + packet.duration_s < dense_from_s)
            yield from (self._frame(*decoded) for decoded in self.decode(packet))
        yield from (self._frame(*decoded) for decoded in self.drain())

    def _frame(self, packet: Packet, frame: av.VideoFrame) -> Frame:
        return Frame(packet.time_s, packet.duration_s, frame, self._pixel_aspect, self._scaler)

    def _receive(self, packet: Packet | None) -> list[Decoded]:
        try:
            with Watched():
                frames = self._context.decode(packet.data if packet else None)
        except av.FFmpegError:
            # A capture that begins between key frames is not damaged.
            self._source.damaged_packets += self._seen_key
            return []
        timed = []
        for frame in frames:
            number = self._next_in_turn(frame) if self._source.stamps_follow_decoding else frame.pts
            if number in self._waiting:
                timed.append((self._waiting.pop(number), frame))
            # The decoder hides the damage, and every frame up to the next key frame is smeared by it.
            self._source.damaged_packets += frame.key_frame and frame.is_corrupt
        return timed

    def _next_in_turn(self, frame: av.VideoFrame) -> int | None:
        """The packet whose stamp this frame takes. Frames that were lost or dropped have had their turns."""
        if frame.dts is not None:
            for number in [n for n in self._waiting if n < frame.dts - self._context.reorder_depth]:
                del self._waiting[number]
        return next(iter(self._waiting), None)


def all_frames(source: Source, threads: int = 1) -> Iterator[Frame]:
    """Every frame of the track that a player shows."""
    return (frame for frame in Decoder(source, threads).frames(source.packets()) if frame.time_s >= 0)


def all_pictures(source: Source, threads: int = 1) -> Iterator[Picture]:
    return map(Frame.picture, all_frames(source, threads))


def _has_one_reference(extradata: bytes) -> bool:
    """Whether an H.264 stream's P frames lean only on the one before, and so need no B frame."""
    parameters = _FIRST_PICTURE_PARAMETERS.search(extradata)
    # Its first bits are both ids as 0, two flags, one slice group, and one reference: 11..11
    return parameters is not None and parameters[1][0] & 0b1100_1100 == 0b1100_1100
