"""A clock that starts at zero and never runs backwards, whatever the time stamps do."""

# Without decoding stamps, reordered frames step back by a few frame lengths. That is not a jump.
JITTER_S = 0.5
JITTER_FRAMES = 16
# On a clock that may be spliced, a longer step forward is a splice and a shorter one is lost signal.
LONGEST_DROPOUT_S = 10.0


class Timeline:
    """Maps the stamps of packets, given in decoding order, to seconds from the first frame."""

    def __init__(self, *, may_splice: bool, origin_s: float | None = None) -> None:
        self.end_s = 0.0
        self._may_splice = may_splice
        self._shift_s = None if origin_s is None else -origin_s
        self._last_stamp_s: float | None = None

    def place(self, pts_s: float | None, dts_s: float | None, duration_s: float) -> float:
        """The time at which this packet's frame is shown."""
        pts_s = dts_s if pts_s is None else pts_s
        if pts_s is None:
            time_s = self.end_s
        else:
            stamp_s = pts_s if dts_s is None else dts_s
            if self._shift_s is None or self._jumped(stamp_s, duration_s):
                self._shift_s = self.end_s - pts_s
            self._last_stamp_s = stamp_s
            time_s = pts_s + self._shift_s
        self.end_s = max(self.end_s, time_s + duration_s)
        return time_s

    def _jumped(self, stamp_s: float, duration_s: float) -> bool:
        if self._last_stamp_s is None:
            return False
        step_s = stamp_s - self._last_stamp_s
        if self._may_splice:
            return not -JITTER_S <= step_s <= LONGEST_DROPOUT_S + duration_s
        return step_s < -max(JITTER_S, JITTER_FRAMES * duration_s)
