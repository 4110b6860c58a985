"""Chooses the frames to examine from the packets alone, before anything is decoded."""

import math

from ccdd.video.source import Packet

SLOT_S = 1.6
# Key frames that are 2 s apart, at any usual rate, need nothing in between.
LONGEST_GAP_S = 2.1
SHORTEST_GAP_S = 0.4
# A key frame that is replaced as soon as this says nothing about its slot.
FLASH_S = 0.25
# A packet may hold a whole new picture if it is nearly the key frame's size, or far above the
# larger usual ones.
SUSPECT_SHARE_OF_KEY = 0.8
SUSPECT_EXCESS = 2.2
FLAGRANT_EXCESS = 6.0
# Frames that a decoder may need to see before it releases an earlier one.
LOOKAHEAD_PACKETS = 6


class Planner:
    """Takes about one frame per slot: a key frame where there is one, since it decodes alone."""

    def __init__(self, start_s: float = 0.0) -> None:
        self._start_s = start_s
        self._last_s = -math.inf
        self._ahead: list[Packet] = []
        self._packets_past_gap = 0

    def push(self, packet: Packet) -> list[Packet]:
        """The frames chosen now that this packet has come."""
        if packet.time_s < self._start_s or packet.time_s <= self._last_s:
            return []
        self._ahead.append(packet)
        self._packets_past_gap += packet.time_s > self._gap_end_s
        if self._packets_past_gap < LOOKAHEAD_PACKETS or packet.time_s < self._gap_end_s + FLASH_S:
            return []
        return [self._choose(self._last_s + SLOT_S)]

    def finish(self) -> list[Packet]:
        """The frames chosen from the end of the video."""
        chosen = []
        while self._ahead:
            end_s = max(packet.time_s for packet in self._ahead)
            if end_s - self._last_s < 2 * SHORTEST_GAP_S:
                break
            chosen.append(self._choose(min(self._last_s + SLOT_S, end_s - SHORTEST_GAP_S / 2)))
        return chosen

    @property
    def _gap_end_s(self) -> float:
        return max(self._last_s + LONGEST_GAP_S, self._start_s + SHORTEST_GAP_S)

    def _choose(self, due_s: float) -> Packet:
        due_s = max(due_s, self._start_s)
        keys = [
            packet
            for packet in self._ahead
            if packet.is_key and self._last_s + SHORTEST_GAP_S <= packet.time_s <= self._gap_end_s
        ]
        chosen = min(keys or self._ahead, key=lambda packet: abs(packet.time_s - due_s))
        if chosen.is_key:
            chosen = self._past_flash(chosen)
        self._last_s = chosen.time_s
        self._ahead = [packet for packet in self._ahead if packet.time_s > self._last_s]
        self._packets_past_gap = sum(packet.time_s > self._gap_end_s for packet in self._ahead)
        return chosen

    def _past_flash(self, key: Packet) -> Packet:
        """The key frame, unless a packet right behind it is large enough to hold another picture."""
        behind = [packet for packet in self._ahead if packet.time_s > key.time_s]
        soon = [packet for packet in behind if packet.time_s <= key.time_s + FLASH_S] or behind[:1]
        if not soon:
            return key
        sizes = sorted(packet.size_bytes for packet in self._ahead)
        suspect_bytes = min(
            SUSPECT_SHARE_OF_KEY * key.size_bytes,
            max(SUSPECT_SHARE_OF_KEY / 2 * key.size_bytes, SUSPECT_EXCESS * sizes[len(sizes) * 4 // 5]),
            FLAGRANT_EXCESS * sizes[len(sizes) * 4 // 5],
        )
        largest = max(soon, key=lambda packet: packet.size_bytes)
        return largest if largest.size_bytes >= suspect_bytes else key
