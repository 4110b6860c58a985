"""A source whose packets come from another thread or from disk, and outlive their container."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self, cast

import av
from av.video.stream import VideoStream

from ccdd.video.source import Packet, Source

# Reordered frames run ahead of the others by less than this. A longer step means that frames are missing.
SHORTEST_GAP_S = 0.5
SHORTEST_GAP_FRAMES = 5


@dataclass(frozen=True, slots=True)
class Coding:
    """What a decoder must be told of a track."""

    codec: str
    extradata_hex: str
    width: int
    height: int
    pixel_aspect: float
    field_order: int
    fps: float
    stamps_follow_decoding: bool

    @classmethod
    def of(cls, source: Source) -> Self:
        context = source.stream.codec_context
        return cls(
            codec=context.name,
            extradata_hex=(context.extradata or b"").hex(),
            width=context.width,
            height=context.height,
            pixel_aspect=float(source.stream.sample_aspect_ratio or 1),
            field_order=context.field_order,
            fps=source.fps,
            stamps_follow_decoding=source.stamps_follow_decoding,
        )

    def new_context(self) -> av.VideoCodecContext:
        context = cast(av.VideoCodecContext, av.CodecContext.create(self.codec, "r"))
        context.extradata = bytes.fromhex(self.extradata_hex) or None
        context.width, context.height, context.field_order = self.width, self.height, self.field_order
        return context


@dataclass(frozen=True, slots=True)
class _Track:
    """All that a decoder reads of a stream."""

    codec_context: av.VideoCodecContext
    sample_aspect_ratio: Fraction


class Relay(Source):
    """Numbers its packets afresh, since a tape needs them without holes."""

    def __init__(self, coding: Coding, context: av.VideoCodecContext, packets: Iterable[Packet]) -> None:
        self.stream = cast(VideoStream, _Track(context, Fraction(coding.pixel_aspect)))
        self.fps = coding.fps
        self.stamps_follow_decoding = coding.stamps_follow_decoding
        self.damaged_packets = 0
        self.end_s = 0.0
        self._packets = packets

    def packets(self) -> Iterator[Packet]:
        for number, packet in zip(itertools.count(), self._packets):
            self.end_s = max(self.end_s, packet.time_s + packet.duration_s)
            yield replace(packet, number=number)


def follows_gap(packet: Packet, end_s: float) -> bool:
    """Whether frames are missing between those that reach to `end_s` and this one."""
    return packet.time_s - end_s > max(SHORTEST_GAP_S, SHORTEST_GAP_FRAMES * packet.duration_s)
