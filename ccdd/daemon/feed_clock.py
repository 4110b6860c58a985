"""Ties a connection's stream time to UTC: by the stream's own clock while it agrees with the host's.

The host's clock can only see when a frame arrived. The least delayed frame of late is taken to be on time.
"""

import statistics
from collections import deque
from dataclasses import dataclass, replace

from ccdd.airings.record import ClockReading
from ccdd.daemon.relay import follows_gap
from ccdd.video.source import Packet

# Only key frames arrive in showing order. Others may come this much early.
REORDER_S = 0.3
# A connection begins with a burst of what the server or the probe had buffered.
SETTLING_S = 1.0
# A sender that keeps gaining on the host runs faster than real time, and its frames keep their distance.
GAIN_S, GAIN_WITHIN_S = 0.5, 2.0
# A longer delay that lasts is a pause in the stream, and leaves the frames before it where they were.
PAUSE_S = 1.0
# A stream is steady if this many of its last frames came within JITTER_S of their time.
STEADY_FRAMES, JUDGED_FRAMES = 20, 25
JITTER_S = 0.8
SPLICE_S = 0.01
STREAM_CLOCK_SAMPLES = 15
STREAM_CLOCK_AHEAD_S = 2.0
EPOCHS = 64


@dataclass(frozen=True, slots=True)
class Delivery:
    """How a kind of stream arrives."""

    window_s: float
    """In any such time, some frame arrives promptly."""
    longest_delay_s: float
    """The stream's own clock is believed up to this far behind the host's."""


CONTINUOUS = Delivery(window_s=8.0, longest_delay_s=3.0)
SEGMENTED = Delivery(window_s=32.0, longest_delay_s=45.0)


@dataclass(slots=True)
class _Epoch:
    """Stream time that ran without a break."""

    from_s: float
    host_zero_utc: float
    stream_zero_utc: float | None = None


@dataclass(frozen=True, slots=True)
class _Sample:
    arrived_utc: float
    time_s: float
    zero_utc: float
    is_key: bool


class FeedClock:
    """One thread places the packets as they arrive. Any may read."""

    def __init__(self, delivery: Delivery) -> None:
        self.settled_utc = 0.0
        """Until then, readings may still change much."""
        self._delivery = delivery
        self._epochs: tuple[_Epoch, ...] = ()
        # The samples that no later one undercuts, so that the first is the least.
        self._least: deque[_Sample] = deque()
        self._stream_zeros_utc: deque[float] = deque(maxlen=STREAM_CLOCK_SAMPLES)
        self._were_on_time: deque[bool] = deque(maxlen=JUDGED_FRAMES)
        self._gained_utc = self._gained_to_utc = 0.0
        self._stamp_shift_s: float | None = None
        self._shift_s = self._end_s = self._prompt_until_s = 0.0

    def read(self, time_s: float) -> ClockReading:
        epochs = self._epochs
        epoch = next((epoch for epoch in reversed(epochs) if epoch.from_s < time_s), epochs[0])
        host_utc, stream_utc = epoch.host_zero_utc, epoch.stream_zero_utc
        if stream_utc and -STREAM_CLOCK_AHEAD_S <= host_utc - stream_utc <= self._delivery.longest_delay_s:
            return ClockReading(stream_utc, "stream")
        return ClockReading(host_utc, "host")

    def place(self, packet: Packet, arrived_utc: float, stream_utc: float | None = None) -> Packet:
        """Learn from a packet. Returns it with its time corrected for the jumps of the stream's stamps."""
        is_spliced = self._is_spliced(packet)
        packet = replace(packet, time_s=packet.time_s + self._shift_s)
        if not self._epochs:
            self._start_afresh(packet, arrived_utc)
        elif is_spliced or follows_gap(packet, self._end_s):
            packet = self._after_jump(packet, arrived_utc, is_spliced=is_spliced)
        self._end_s = max(self._end_s, packet.time_s + packet.duration_s)
        zero_utc = arrived_utc - packet.time_s + (0.0 if packet.is_key else REORDER_S)
        self._follow_host(_Sample(arrived_utc, packet.time_s, zero_utc, packet.is_key))
        if stream_utc is not None:
            self._stream_zeros_utc.append(stream_utc - packet.time_s)
            self._epochs[-1].stream_zero_utc = statistics.median(self._stream_zeros_utc)
        return packet

    def _is_spliced(self, packet: Packet) -> bool:
        if packet.stamp_s is None:
            return False
        before_s, self._stamp_shift_s = self._stamp_shift_s, packet.time_s - packet.stamp_s
        return before_s is not None and abs(self._stamp_shift_s - before_s) > SPLICE_S

    def _after_jump(self, packet: Packet, arrived_utc: float, *, is_spliced: bool) -> Packet:
        """Stamps cannot say how long a jump took. If the stream was steady, the host's clock can."""
        self._stream_zeros_utc.clear()
        by_host = replace(packet, time_s=arrived_utc - self._epochs[-1].host_zero_utc)
        if self._delivery is CONTINUOUS and sum(self._were_on_time) >= STEADY_FRAMES:
            if is_spliced or follows_gap(packet, by_host.time_s):
                time_s = by_host.time_s if follows_gap(by_host, self._end_s) else self._end_s
                self._shift_s += time_s - packet.time_s
                return replace(packet, time_s=time_s)
        elif is_spliced and by_host.time_s > packet.time_s + PAUSE_S:
            self._start_afresh(packet, arrived_utc)
        return packet

    def _follow_host(self, sample: _Sample) -> None:
        while self._least and self._least[-1].zero_utc >= sample.zero_utc:
            self._least.pop()
        self._least.append(sample)
        while self._least[0].arrived_utc < sample.arrived_utc - self._delivery.window_s:
            self._prompt_until_s = self._least.popleft().time_s
        least, epoch = self._least[0], self._epochs[-1]
        if least.zero_utc < self._gained_to_utc - GAIN_S:
            self._gained_utc, self._gained_to_utc = sample.arrived_utc, least.zero_utc
        is_settling = sample.arrived_utc < self.settled_utc
        if least.zero_utc > epoch.host_zero_utc + PAUSE_S:
            self._begin_epoch(self._prompt_until_s, least.zero_utc)
        elif is_settling or sample.arrived_utc > self._gained_utc + GAIN_WITHIN_S:
            epoch.host_zero_utc = least.zero_utc if least.is_key else min(least.zero_utc, epoch.host_zero_utc)
        self._were_on_time.append(not is_settling and abs(sample.zero_utc - epoch.host_zero_utc) <= JITTER_S)

    def _start_afresh(self, packet: Packet, arrived_utc: float) -> None:
        self._least.clear()
        self.settled_utc = arrived_utc + SETTLING_S
        self._begin_epoch(packet.time_s, arrived_utc - packet.time_s)

    def _begin_epoch(self, from_s: float, zero_utc: float) -> None:
        self._gained_to_utc = zero_utc
        self._epochs = (*self._epochs[1 - EPOCHS :], _Epoch(from_s, zero_utc))
