"""The detector's view of the frames between keyframes."""

import math
from collections.abc import Sequence
from typing import Protocol

from ccdd.video.picture import Picture

STEP_S = 1.6
# Slide shows and damaged files may hold no frame for this long.
LONGEST_HOLD_S = 30.0


class Recording(Protocol):
    def between(self, start_s: float, end_s: float) -> Sequence[Picture]:
        """Every picture that begins in [start_s, end_s) and is still within reach, in order."""


class Rewinder(Recording, Protocol):
    def glimpse(self, picture: Picture) -> Sequence[Picture]:
        """Pictures from the next half second or so, in order. Those that are dear to get may be left out."""


def pictures_after(
    rewinder: Rewinder, picture: Picture, now_s: float, span_s: float = STEP_S
) -> Sequence[Picture]:
    """The pictures of the next `span_s` that holds any, up to and including the one at `now_s`."""
    start_s, stop_s = math.nextafter(picture.time_s, math.inf), math.nextafter(now_s, math.inf)
    while start_s < min(stop_s, picture.end_s + LONGEST_HOLD_S):
        if pictures := rewinder.between(start_s, min(start_s + span_s, stop_s)):
            return pictures
        start_s += span_s
    return []


def pictures_before(rewinder: Rewinder, picture: Picture, span_s: float = STEP_S) -> Sequence[Picture]:
    """The same backwards, nearest first."""
    end_s = picture.time_s
    while end_s > max(0.0, picture.time_s - LONGEST_HOLD_S):
        if pictures := rewinder.between(end_s - span_s, end_s):
            return pictures[::-1]
        end_s -= span_s
    return []
