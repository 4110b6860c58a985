"""Pauses between attempts at something that keeps failing."""

FIRST_PAUSE_S = 0.25
LONGEST_PAUSE_S = 5.0
# An attempt that lasted this long was a success.
STEADY_S = 30.0


class Backoff:
    def __init__(self, longest_pause_s: float = LONGEST_PAUSE_S) -> None:
        self._longest_pause_s = longest_pause_s
        self._period_s = FIRST_PAUSE_S

    def pause_s(self, lasted_s: float) -> float:
        """The attempt itself counts as pause: a socket that has waited for a sender listens again at once."""
        period_s = FIRST_PAUSE_S if lasted_s >= STEADY_S else self._period_s
        self._period_s = min(2 * period_s, self._longest_pause_s)
        return max(period_s - lasted_s, 0.0)
