"""The packets that await the detector. Under overload it skips ahead; it never grows without bound."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from ccdd.video.source import Packet

LONGEST_LAG_S = 15.0
MOST_BYTES = 64 << 20
# What a packet costs in memory besides its data.
PACKET_OVERHEAD_BYTES = 1024


@dataclass(frozen=True, slots=True)
class Taken:
    packet: Packet
    lag_s: float
    follows_skip: bool


class Backlog:
    """One thread puts, and another takes.

    A packet is due when a player would show it that started at the last moment when nothing was waiting.
    So a burst is no overload, however long it waits, as long as it is worked off in real time.
    """

    def __init__(self, *, sender_can_wait: bool, now: Callable[[], float] = time.monotonic) -> None:
        self._sender_can_wait = sender_can_wait
        self._now = now
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Packet, float]] = deque()
        self._bytes = 0
        self._due_at_s: float | None = None
        self._has_skipped = False
        self.is_closed = False

    @property
    def is_empty(self) -> bool:
        return not self._waiting

    @property
    def lag_s(self) -> float:
        """How long the oldest packet has waited."""
        with self._changed:
            return self._now() - self._waiting[0][1] if self._waiting else 0.0

    def put(self, packet: Packet) -> None:
        with self._changed:
            self._waiting.append((packet, self._now()))
            self._bytes += packet.size_bytes + PACKET_OVERHEAD_BYTES
            if self._sender_can_wait:
                self._changed.wait_for(lambda: self._bytes <= MOST_BYTES or self.is_closed)
            elif self._bytes > MOST_BYTES:
                self._skip()

    def close(self) -> None:
        """Nothing more will be put, or nothing more will be taken."""
        with self._changed:
            self.is_closed = True
            self._changed.notify()

    def take(self) -> Taken | None:
        """The next packet, if one is waiting."""
        with self._changed:
            if not self._waiting:
                self._due_at_s = None
                return None
            now_s = self._now()
            if self._due_at_s and now_s - max(self._due_at_s, self._waiting[0][1]) > LONGEST_LAG_S:
                self._skip()
            packet, arrived_at_s = self._pop()
            self._due_at_s = max(self._due_at_s or now_s, arrived_at_s) + packet.duration_s
            follows_skip, self._has_skipped = self._has_skipped, False
            self._changed.notify()
            return Taken(packet, now_s - arrived_at_s, follows_skip)

    def _skip(self) -> None:
        """On to the newest key frame, or to the newest packet if no key frame is ahead."""
        keys = [position for position, (packet, _) in enumerate(self._waiting) if position and packet.is_key]
        for _ in range(keys[-1] if keys else len(self._waiting) - 1):
            self._pop()
            self._has_skipped = True
        self._due_at_s = None

    def _pop(self) -> tuple[Packet, float]:
        packet, arrived_at_s = self._waiting.popleft()
        self._bytes -= packet.size_bytes + PACKET_OVERHEAD_BYTES
        return packet, arrived_at_s
