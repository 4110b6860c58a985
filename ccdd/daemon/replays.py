"""An HLS connection starts some segments back. Those that the last connection read are not read again."""

import time
from collections.abc import Iterator

from ccdd.video.source import Packet

# Old segments come in one burst. A sender that plays the same file anew keeps its reader waiting.
BURST_PAUSE_S = 1.0
MOST_HELD_BYTES = 64 << 20


class ReplayFilter:
    def __init__(self) -> None:
        self._last: Packet | None = None

    def new_packets(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        for part in (self._unless_replayed(packets), packets):
            for packet in part:
                self._last = packet
                yield packet

    def _unless_replayed(self, packets: Iterator[Packet]) -> list[Packet]:
        """Read on while the last packet that was read before may yet come. If it does, drop all so far."""
        last, held, held_bytes, asked_at_s = self._last, [], 0, time.monotonic()
        if last is None or last.stamp_s is None:
            return []
        for packet in packets:
            if packet.stamp_s == last.stamp_s and bytes(packet.data) == bytes(last.data):
                return []
            held.append(packet)
            held_bytes += packet.size_bytes
            is_past = packet.is_key and (packet.stamp_s is None or packet.stamp_s > last.stamp_s)
            if is_past or held_bytes > MOST_HELD_BYTES or time.monotonic() - asked_at_s > BURST_PAUSE_S:
                break
            asked_at_s = time.monotonic()
        return held
