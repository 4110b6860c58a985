"""Copies of footage that stands still. It has no change to share, so the pictures must agree everywhere."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from ccdd.arrays import F32, F64, U8, Bool
from ccdd.errors import UnknownReferenceError
from ccdd.matching.alignment import align_from_afar
from ccdd.matching.anchor import Anchor
from ccdd.matching.comparison import activity, agreement
from ccdd.matching.events import Copy
from ccdd.matching.evidence import shortest_copy_s
from ccdd.matching.line import Line
from ccdd.matching.maps import Proxy, blur, query_map, visible_mask
from ccdd.matching.placement import is_plausible
from ccdd.matching.rewinding import Rewinder, pictures_after, pictures_before
from ccdd.video.picture import Picture

# A still that goes on is claimed after this long; a shorter one only once both of its ends are known.
LIVE_CLAIM_S = 10.0
LONGEST_SEARCH_S = 600.0
PROBE_S = 0.2
LINE_REACH_S = 15.0
MOST_SAMPLES = 32
# The largest local mean square by which a map may differ from an earlier one of the same video, and
# from the other side's.
STILL_DIFFERENCE = 0.2
COPY_DIFFERENCE = 0.55
# A logo or a title on black is shared by too many videos.
MIN_TEXTURED_SHARE = 0.3
MIN_TEXTURE_ENERGY = 0.05
BAR_RANGE = 12
# A bar's edge swamps the contrast near it.
BAR_GLOW_PX = 10
CAPTION_TOP, CAPTION_HEIGHT = 0.62, 0.2
MIN_VISIBLE_SHARE = 0.25
OTHER_SCENE_AGREEMENT = 0.45
# A cut, fade or dissolve is over within this time. If the scene outlasts it, something in it has moved.
TRANSITION_S = 1.2
LENGTH_SLACK_S = 0.5


class Ending(Enum):
    OPEN = auto()
    CUT = auto()
    MOVED = auto()


def differences(first_hw: F32, second_hw: F32, visible_hw: F32) -> F32:
    return blur(visible_hw * (first_hw - second_hw) ** 2, 2.0)


def largest_difference(first_hw: F32, second_hw: F32, visible_hw: F32) -> float:
    return float(differences(first_hw, second_hw, visible_hw).max())


def textured(map_hw: F32) -> Bool:
    return blur(map_hw**2, 2.0) > MIN_TEXTURE_ENERGY


def still_frames(proxy: Proxy, frame: int, reach_s: float, tolerance: float) -> range:
    """The reference's frames around this one in which nothing moves."""
    model, everywhere = proxy.map(frame), visible_mask(np.eye(3), proxy.size_px)

    def last_alike(direction: int) -> int:
        at = frame
        for step in (proxy.frames_in(PROBE_S), 1):
            while (
                0 <= (ahead := at + direction * step) <= proxy.last_frame
                and abs(ahead - frame) <= proxy.frames_in(reach_s)
                and largest_difference(model, proxy.map(ahead), everywhere) <= tolerance
            ):
                at = ahead
        return at

    return range(last_alike(-1), last_alike(1) + 1)


def stands_still(anchor: Anchor) -> bool:
    least_s = shortest_copy_s(anchor.reference)
    return len(still_frames(anchor.proxy, anchor.frame, least_s, STILL_DIFFERENCE)) >= anchor.proxy.frames_in(
        least_s
    )


def within_bars(grey: U8) -> U8:
    """1 in the part of a picture that is clear of its edges and of any bars along them."""
    shown = np.zeros(grey.shape, np.uint8)
    rows, columns = (np.flatnonzero(np.ptp(grey, axis=axis) > BAR_RANGE) for axis in (1, 0))
    if len(rows) and len(columns):
        shown[
            rows[0] + BAR_GLOW_PX : rows[-1] - BAR_GLOW_PX,
            columns[0] + BAR_GLOW_PX : columns[-1] - BAR_GLOW_PX,
        ] = 1
    return shown


def uncovered_mask(anchor: Anchor, query_hw: F32) -> F32:
    """The part of the reference that the query shows, less its bars and one band of captions."""
    proxy = anchor.proxy
    visible = visible_mask(anchor.placement, proxy.size_px, within_bars(anchor.picture.grey))
    differing = np.flatnonzero(
        differences(query_hw, proxy.map(anchor.frame), visible).max(axis=1) > COPY_DIFFERENCE
    )
    height = len(visible)
    if (
        len(differing)
        and differing[0] >= CAPTION_TOP * height
        and np.ptp(differing) <= CAPTION_HEIGHT * height
    ):
        visible[differing[0] - 1 : differing[-1] + 2] = 0
    return visible


class StillTrack:
    """Follows a query for as long as it shows one motionless reference picture."""

    def __init__(self, anchor: Anchor, rewinder: Rewinder) -> None:
        self.anchor = anchor
        self.reference = anchor.proxy.reference
        self.placement = anchor.placement
        self._shortest_s = shortest_copy_s(self.reference)
        self._in_gap = False
        self._proxy = proxy = anchor.proxy
        self._rewinder = rewinder
        self._frames = still_frames(proxy, anchor.frame, LONGEST_SEARCH_S, COPY_DIFFERENCE)
        self._model = proxy.map(anchor.frame)
        self._visible = visible_mask(anchor.placement, proxy.size_px)
        self._first = self._last = anchor.picture
        self._head = self._tail = Ending.OPEN
        self._own = self._map(anchor.picture, anchor.placement)
        self._uncovered = uncovered = uncovered_mask(anchor, self._own)
        self._samples = {anchor.picture.time_s: self._own}
        self._line = Line.through(anchor.picture.middle_s, anchor.reference_s, 1.0)
        self._line_is_stale = True
        self.score = agreement(self._own[None], self._model[None], uncovered).item()
        self._may_be_claimed = bool(
            uncovered.mean() >= MIN_VISIBLE_SHARE
            and largest_difference(self._own, self._model, uncovered) <= COPY_DIFFERENCE
            and np.average(textured(self._model), weights=uncovered) >= MIN_TEXTURED_SHARE
        )

    @property
    def start_s(self) -> float:
        return self._first.time_s

    @property
    def end_s(self) -> float:
        return self._last.end_s

    @property
    def closed(self) -> bool:
        return self._head is not Ending.OPEN

    @property
    def is_beyond_doubt(self) -> bool:
        return not (self._in_gap or self.closed)

    @property
    def may_resume(self) -> bool:
        return self._head is Ending.MOVED

    @property
    def refuted(self) -> bool:
        """A still whose tail has moved is not: following it spares examining it anew at every keyframe."""
        return not (self._may_be_claimed or self._is_whole_shot)

    @property
    def proved(self) -> bool:
        length_s = self.end_s - self.start_s
        ended = self._head is Ending.CUT and length_s >= self._shortest_s
        goes_on = self._head is Ending.OPEN and length_s >= LIVE_CLAIM_S
        fits = length_s <= len(self._frames) / self._proxy.fps + LENGTH_SLACK_S or self._is_whole_shot
        return self._may_be_claimed and self._tail is Ending.CUT and (ended or goes_on) and fits

    @property
    def line(self) -> Line:
        if self._line_is_stale:
            # A claim must still be ended after its reference has left the index.
            with contextlib.suppress(UnknownReferenceError):
                self._line = self._fitted_line()
            self._line_is_stale = False
        return self._line

    def _fitted_line(self) -> Line:
        """The line within the still frames that best fits what little moves in them."""
        proxy, length_s = self._proxy, self.end_s - self.start_s
        reach, step = proxy.frames_in(LINE_REACH_S), proxy.frames_in(PROBE_S)
        frames = np.arange(
            max(self._frames.start, self.anchor.frame - reach),
            min(self._frames.stop, self.anchor.frame + reach),
            step,
        )
        maps = proxy.maps(frames.tolist())
        matrix = agreement(np.array(list(self._samples.values())), maps, self._uncovered * activity(maps))
        first_s = self._frames.start / proxy.fps
        last_s = max(first_s, self._frames.stop / proxy.fps - length_s)
        starts_s = (frames / proxy.fps - (self.anchor.picture.time_s - self.start_s)).clip(first_s, last_s)
        reference_s = starts_s[:, None] + np.array(list(self._samples)) - self.start_s
        columns = np.rint((reference_s * proxy.fps - frames[0]) / step).astype(int).clip(0, len(frames) - 1)
        best = matrix[np.arange(len(matrix)), columns].sum(axis=1).argmax()
        return Line.through(self.start_s, float(starts_s[best]), 1.0)

    def copy(self) -> Copy:
        copy = Copy.along(self.reference, self.line, self.start_s, self.end_s, self.placement, self.score)
        return replace(
            copy, reference_end=min(copy.reference_end, round(self._frames.stop / self._proxy.fps, 3))
        )

    def abandon(self) -> None:
        self._head = Ending.CUT

    def edge_anchor(self, *, at_head: bool) -> Anchor | None:
        """If the copy goes on past this end, the still ends together on both sides.

        That ties their clocks.
        """
        picture, frame = (self._last, self._frames[-1]) if at_head else (self._first, self._frames[0])
        if frame in (0, self._proxy.last_frame) or not (at_head or picture.time_s):
            return None
        return Anchor.at(self._proxy, picture, frame, self.placement, at_edge=True)

    def extend_back(self, *, while_unrefuted: bool) -> None:
        placement_at_head = self.placement
        while self._tail is Ending.OPEN:
            pictures = pictures_before(self._rewinder, self._first)
            count, self._tail = self._examine(pictures, ended=not pictures or pictures[-1].time_s <= 0)
            self._first = pictures[count - 1] if count else self._first
        self.placement = placement_at_head

    def advance(self, keyframe: Picture | None, *, dense: bool) -> None:
        dense = (
            dense
            and self._may_be_claimed
            and self._tail is Ending.CUT
            and self.end_s - self.start_s < LIVE_CLAIM_S
        )
        if keyframe and not (dense or self.closed or self._in_gap) and self._is_same(keyframe):
            self._last = keyframe
        now_s = keyframe.time_s if keyframe else math.inf
        while not self.closed and self._last.time_s < now_s:
            pictures = pictures_after(self._rewinder, self._last, now_s)
            ended = not pictures or (not keyframe and not pictures_after(self._rewinder, pictures[-1], now_s))
            count, self._head = self._examine(pictures, ended=ended)
            self._in_gap = count < len(pictures)
            if not count:
                return
            self._last = pictures[count - 1]

    def _examine(self, pictures: Sequence[Picture], *, ended: bool) -> tuple[int, Ending]:
        """How many of the pictures are the still, and what follows if none is."""
        count = next((i for i, picture in enumerate(pictures) if not self._is_same(picture)), len(pictures))
        if count or not pictures:
            return count, Ending.OPEN if pictures else Ending.CUT
        if any(map(self._is_other_scene, pictures)):
            return 0, Ending.CUT
        watched_s = sum(picture.duration_s for picture in pictures)
        going_back = pictures[0].time_s < self._first.time_s
        has_outlasted = ended or going_back or watched_s >= TRANSITION_S
        return 0, Ending.MOVED if has_outlasted else Ending.OPEN

    def _is_other_scene(self, picture: Picture) -> bool:
        query = self._map(picture, self.placement)
        return align_from_afar(self._own, query, self._visible)[1] < OTHER_SCENE_AGREEMENT

    def _is_same(self, picture: Picture) -> bool:
        """Whether the picture is the still. If so, it is taken into account."""
        query = self._map(picture, self.placement)
        if largest_difference(query, self._own, self._visible) > STILL_DIFFERENCE:
            # The picture may have been filmed by hand.
            correction, correlation = align_from_afar(self._own, query, self._visible)
            moved = self.placement @ correction
            if correlation < OTHER_SCENE_AGREEMENT or not is_plausible(moved):
                return False
            query, visible = self._map(picture, moved), visible_mask(moved, self._proxy.size_px)
            models = ((self._own, self._visible), (self._model, self._uncovered))
            if all(
                largest_difference(query, model, visible * seen) > COPY_DIFFERENCE for model, seen in models
            ):
                return False
            self.placement = moved
        if len(self._samples) < MOST_SAMPLES and all(
            abs(picture.time_s - t) >= PROBE_S for t in self._samples
        ):
            self._samples[picture.time_s] = query
        self._line_is_stale = True
        return True

    @cached_property
    def _is_whole_shot(self) -> bool:
        """Whether the reference cuts to the still and away from it, as to a slide, which may be
        held at will.
        """
        gap = self._proxy.frames_in(TRANSITION_S)
        beyond = (self._frames[0] - gap, self._frames[-1] + gap)
        edges = (self._frames[0] == 0, self._frames[-1] == self._proxy.last_frame)
        alike = agreement(self._model[None], self._proxy.maps(beyond), self._visible)[0]
        return all(edge or value < OTHER_SCENE_AGREEMENT for edge, value in zip(edges, alike, strict=True))

    def _map(self, picture: Picture, placement: F64) -> F32:
        return query_map(picture.grey, placement, self._proxy.size_px)
