"""Notices the parts of a video that its demuxer passes over in silence."""

import math
from typing import Any

import av

# A pause between frames is a held picture, unless bytes that no packet accounts for lie in it.
# Formats that pad their packets, or stamp only some, need more room.
SHORTEST_HOLE_S, SHORTEST_PADDED_HOLE_S = 0.1, 0.5
SPARE_BYTES, PADDING_BYTES = 1 << 10, 16 << 10
HEADER_BYTES, HEADER_SHARE = 200, 0.25
INDEX_BYTES_PER_PACKET = 32
# FFmpeg marks a packet up to this far ahead of the place where a transport stream's counters jump.
SEAM_PACKETS = 4


class Seams:
    """Tells lost packets from the seam of two recordings, where a key frame starts afresh."""

    def __init__(self) -> None:
        self.doubts = 0
        self._packets_in_doubt = 0

    def damage(self, data: "av.Packet[Any]") -> int:
        """How many packets this one shows to have been damaged."""
        if data.is_corrupt:
            self.doubts += 1
        elif data.is_keyframe:
            self.doubts = 0
        self._packets_in_doubt = self._packets_in_doubt + 1 if self.doubts else 0
        if self._packets_in_doubt <= SEAM_PACKETS:
            return 0
        damaged, self.doubts, self._packets_in_doubt = self.doubts, 0, 0
        return damaged


class Account:
    """Sets a file's bytes against its packets, of all tracks and in the file's order."""

    def __init__(self, *, may_pad: bool) -> None:
        self._shortest_hole_s = SHORTEST_PADDED_HOLE_S if may_pad else SHORTEST_HOLE_S
        self._spare_bytes = PADDING_BYTES if may_pad else SPARE_BYTES
        self.read_bytes = 0
        self.end_ticks: dict[int, int] = {}
        """Where each track's latest packet ends, on the track's own clock."""
        self._packets = 0
        # When the next frame is due, and how far into the file it may lie.
        self._due_s = 0.0
        self._due_by_bytes = math.inf

    def count(self, data: "av.Packet[Any]") -> None:
        """Every packet is counted, a frame's after `finds_hole`."""
        size_bytes, position_bytes, pts = data.size, data.pos or 0, data.pts
        self._packets += 1
        self._due_by_bytes += (1 + HEADER_SHARE) * size_bytes + HEADER_BYTES
        self.read_bytes = max(self.read_bytes, position_bytes) + size_bytes
        if pts is not None:
            self.end_ticks[data.stream_index] = pts + (data.duration or 0)

    def finds_hole(self, position_bytes: int | None, stamp_s: float | None, duration_s: float) -> bool:
        """Whether both time and bytes are missing before this frame."""
        is_hole = False
        if position_bytes is not None and stamp_s is not None:
            is_hole = (
                abs(stamp_s - self._due_s) > self._shortest_hole_s and position_bytes > self._due_by_bytes
            )
            self._due_s, self._due_by_bytes = stamp_s, position_bytes + self._spare_bytes
        self._due_s += duration_s
        return is_hole

    def forget_place(self) -> None:
        """After a seek."""
        self._due_by_bytes = math.inf

    def leaves_unread(self, size_bytes: int, seconds: float, *, has_index: bool) -> bool:
        """Whether more than an index and a second's worth of bytes follow the last packet."""
        index_bytes = has_index * INDEX_BYTES_PER_PACKET * self._packets
        return size_bytes - self.read_bytes > PADDING_BYTES + index_bytes + self.read_bytes / max(
            seconds, 1.0
        )
