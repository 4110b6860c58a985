"""Reads a stream a few frames at a time. Waking for every datagram costs more than reading it."""

import time
from collections import deque
from collections.abc import Iterator

from ccdd.video.source import Packet

NAP_S = 0.2
# A read that took this long had to wait for the sender.
WAITED_S = 0.01
JUDGED_GROUPS = 4


def in_batches(packets: Iterator[Packet]) -> Iterator[Packet]:
    """For a source that buffers meanwhile. Key frames set the feed's clock, so they are awaited awake."""
    group_lengths_s: deque[float] = deque(maxlen=JUDGED_GROUPS)
    key_s: float | None = None
    asked_at_s = time.monotonic()
    for packet in packets:
        has_caught_up = time.monotonic() - asked_at_s >= WAITED_S
        if packet.is_key:
            if key_s is not None:
                group_lengths_s.append(packet.time_s - key_s)
            key_s = packet.time_s
        yield packet
        next_key_s = (key_s or 0.0) + min(group_lengths_s, default=0.0)
        if has_caught_up and packet.time_s + 2 * NAP_S < next_key_s:
            time.sleep(NAP_S)
        asked_at_s = time.monotonic()
