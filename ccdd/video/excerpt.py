"""The frames of a stretch of a file, on the timeline that scans and the index use."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from ccdd.video.decoder import Decoder
from ccdd.video.frame import Frame
from ccdd.video.source import Packet, open_file

# Open groups and intra refresh lean on what comes before their key frame.
LEAD_IN_S = 2.0
MOST_HELD_BYTES = 128 << 20


def frames_between(path: Path, start_s: float, end_s: float, track: int = 0) -> Iterator[Frame]:
    """Every frame that is on screen at some time in [start_s, end_s], in order.

    Decoding begins at a key frame shortly before. Raises UnreadableVideoError.
    """
    with open_file(path, track) as source:
        from_s = start_s - LEAD_IN_S
        packets = _from_last_key(source.packets_from(from_s), from_s)
        on_screen = None
        for frame in Decoder(source, exact=True).frames(packets, dense_from_s=from_s):
            if frame.time_s <= start_s:
                on_screen = frame
                continue
            if on_screen:
                yield on_screen
                on_screen = None
            if frame.time_s > end_s:
                return
            yield frame
        if on_screen and start_s <= source.end_s:
            yield on_screen


def frame_at(path: Path, time_s: float, track: int = 0) -> Frame | None:
    """The frame on screen at this time, or None past the end and where the video is damaged."""
    return next(frames_between(path, time_s, time_s, track), None)


def _from_last_key(packets: Iterable[Packet], time_s: float) -> Iterator[Packet]:
    """The packets from the last key frame at or before this time."""
    held: list[Packet] = []
    held_bytes = 0
    for packet in packets:
        if packet.is_key and packet.time_s <= time_s:
            held, held_bytes = [], 0
        held.append(packet)
        held_bytes += packet.size_bytes
        if packet.time_s > time_s:
            time_s = -math.inf
        if packet.time_s > time_s or held_bytes > MOST_HELD_BYTES:
            yield from held
            held = []
    yield from held
