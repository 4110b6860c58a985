"""Proving a copy of a reference that has very few frames a second.

Fuller footage of the same scene agrees with it only at the moments when its frames were taken. The proof
therefore sees just those moments of the query.
"""

import math

import numpy as np

from ccdd.matching.alignment import align
from ccdd.matching.anchor import Anchor, merit
from ccdd.matching.maps import query_map, visible_mask
from ccdd.matching.placement import is_plausible
from ccdd.matching.rewinding import Rewinder
from ccdd.matching.track import Track
from ccdd.video.picture import Picture

FASTEST_FPS, SLOWEST_FPS = 4.0, 0.4
# A query that fits equally well for this share of a reference frame holds its frames too.
HELD_SHARE = 0.6
EQUAL_MERIT = 0.01
ROUNDING_S = 0.015


class Cadence:
    """A rewinder that shows one picture in each period, held for all of it."""

    def __init__(self, rewinder: Rewinder, origin_s: float, period_s: float) -> None:
        self._rewinder, self._origin_s, self._period_s = rewinder, origin_s, period_s

    def between(self, start_s: float, end_s: float) -> list[Picture]:
        first, last = (math.floor((time_s - self._origin_s) / self._period_s) for time_s in (start_s, end_s))
        beats_s = (self._origin_s + beat * self._period_s for beat in range(first, last + 2))
        return list(filter(None, (self.at(beat_s) for beat_s in beats_s if start_s <= beat_s < end_s)))

    def glimpse(self, picture: Picture) -> list[Picture]:
        return []

    def at(self, beat_s: float) -> Picture | None:
        for picture in self._rewinder.between(beat_s - self._period_s, beat_s + ROUNDING_S)[-1:]:
            if picture.end_s > beat_s - ROUNDING_S:
                return Picture(max(beat_s, 0.0), self._period_s, picture.grey)
        return None

    def last_until(self, time_s: float) -> Picture | None:
        return next(reversed(self.between(time_s - self._period_s, time_s + ROUNDING_S)), None)


class CadencedTrack(Track):
    _rewinder: Cadence

    def advance(self, keyframe: Picture | None, *, dense: bool) -> None:
        if keyframe is None:
            super().advance(None, dense=dense)
        else:
            super().advance(self._rewinder.last_until(keyframe.time_s) or keyframe, dense=dense)


def open_cadenced(anchor: Anchor, rewinder: Rewinder, now_s: float) -> Track | None:
    """None where an ordinary track serves: the reference is not slow, or the query is as slow."""
    if anchor.at_edge or not SLOWEST_FPS <= anchor.reference.source_fps <= FASTEST_FPS:
        return None
    proxy, period_s, time_s = anchor.proxy, 1 / anchor.reference.source_fps, anchor.picture.time_s
    pictures = rewinder.between(time_s - period_s, min(time_s + period_s, now_s))
    visible, fits = visible_mask(anchor.placement, proxy.size_px), []
    for picture in pictures:
        query = query_map(picture.grey, anchor.placement, proxy.size_px)
        correction, correlation = align(proxy.map(anchor.frame)[None], query[None], visible, steps=4)
        if is_plausible(placement := anchor.placement @ correction):
            fits.append((merit(correlation, placement), picture, placement))
    if not fits:
        return None
    best, taken, placement = fits[int(np.argmax([fit[0] for fit in fits]))]
    held_s = sum(picture.duration_s for value, picture, _ in fits if value >= best - EQUAL_MERIT)
    if held_s >= HELD_SHARE * period_s:
        return None
    # The proxy repeats each frame for a period. The line runs through the middle of that.
    middle = proxy.frame_at((math.floor(anchor.reference_s / period_s) + 0.5) * period_s)
    moment = Anchor.at(proxy, Picture(taken.time_s, period_s, taken.grey), middle, placement)
    return CadencedTrack.around(moment, Cadence(rewinder, taken.time_s, period_s), now_s)
