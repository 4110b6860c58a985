"""The dense proof: a track grows from an anchor in both directions, for as long as the frames agree."""

import copy
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ccdd.arrays import F32, F64
from ccdd.matching import line as lines
from ccdd.matching.alignment import align, align_from_afar
from ccdd.matching.anchor import Anchor
from ccdd.matching.comparison import SharedChange, Trust
from ccdd.matching.events import Copy
from ccdd.matching.line import Line, Rows
from ccdd.matching.placement import is_plausible
from ccdd.matching.stretch import Laid, Stretch
from ccdd.video.picture import Picture

log = logging.getLogger(__name__)

OPENING_S = 1.4
OPENING_REACH_S = 2.2
STEP_S = 1.6
REACH_S = 0.6
# A longer run of other pictures ends the copy.
LONGEST_GAP_S = 0.8
# Frames that agree less than this share of the track's usual level show something else.
FLOOR_SHARE = 0.45
MIN_FLOOR = 0.2
# Following the placement must remove this share of the disagreement, or the camera is taken to be fixed.
SHAKE_GAIN = 0.25
SHORTEST_DOUBT_S = 0.4
MIN_CONTINUED_CHANGE = 0.3


class Rewinder(Protocol):
    def between(self, start_s: float, end_s: float) -> Sequence[Picture]:
        """Every picture that begins in [start_s, end_s) and is still within reach, in order."""


@dataclass(slots=True)
class End:
    """One end of a track, and what is known of the copy there."""

    direction: int
    picture: Picture
    """The outermost picture that belongs to the copy."""
    placement: F64
    trust: Trust
    level: float
    """The usual agreement."""
    closed: bool = False
    scene_goes_on: bool = False
    """It was closed although the same scene goes on beyond it."""

    @property
    def floor(self) -> float:
        return max(MIN_FLOOR, FLOOR_SHARE * self.level)

    @property
    def doubt_level(self) -> float:
        """Less agreement than this is too little for the noise seen so far: the scene may be the same, the moment not."""
        return max(self.floor, self.level - 1.5 * (1 - self.level) - 0.06)


class Track:
    def __init__(self, anchor: Anchor, rewinder: Rewinder, earliest_s: float, now_s: float) -> None:
        self.proxy = proxy = anchor.proxy
        self.anchor = anchor
        self._rewinder = rewinder
        self._earliest_s = earliest_s
        self._shaky = False
        self._gap_pending = False
        self.change = self.raw = SharedChange()
        self.line = Line.through(anchor.picture.middle_s, proxy.middle_s(anchor.frame), 1.0)
        self.placement = anchor.placement
        self.head = End(1, anchor.picture, anchor.placement, anchor.trust, anchor.agreement)
        self._open(now_s)

    @property
    def start_s(self) -> float:
        return self.tail.picture.time_s

    @property
    def end_s(self) -> float:
        return self.head.picture.end_s

    @property
    def trusted_share(self) -> float:
        return self._trusted_s / self._compared_s

    @property
    def agreement(self) -> float:
        return self._agreed_s / self._compared_s

    def copy(self) -> Copy:
        return Copy.along(
            self.proxy.reference, self.line, self.start_s, self.end_s, self.placement, self.change.correlation
        )

    def extend_back(self) -> None:
        while not self.tail.closed:
            edge_s = self.tail.picture.time_s
            pictures = self._rewinder.between(max(edge_s - STEP_S, self._earliest_s), edge_s)
            pictures = (
                pictures or self._rewinder.between(max(edge_s - 4 * STEP_S, self._earliest_s), edge_s)[-1:]
            )
            self.tail.closed = not pictures or not self._step(self.tail, pictures[::-1])

    def extend(self, now_s: float) -> None:
        """Compare every frame up to now."""
        while not self.head.closed:
            edge_s = math.nextafter(self.head.picture.time_s, math.inf)
            pictures = self._rewinder.between(edge_s, min(edge_s + STEP_S, now_s))
            pictures = pictures or self._rewinder.between(edge_s, min(edge_s + 4 * STEP_S, now_s))[:1]
            if not pictures or not self._step(self.head, pictures):
                self.head.closed |= now_s > edge_s + STEP_S and (
                    bool(pictures) or now_s > edge_s + 4 * STEP_S
                )
                return

    def follow(self, keyframe: Picture) -> bool:
        """Move the end up to this keyframe, if it alone leaves no doubt."""
        head = self.head
        if keyframe.time_s <= head.picture.time_s:
            return True
        if self._gap_pending or not self._within_reference([keyframe]):
            return False
        laid = Laid.fixed(self.proxy, [keyframe], head.placement)
        if self._shaky:
            stretch = Stretch(self.proxy, laid, self.line, head.trust, REACH_S)
            correction, _ = align_from_afar(
                stretch.paired(self.line)[0], laid.maps_khw[0], stretch.visible_hw
            )
            if not is_plausible(head.placement @ correction):
                return False
            laid = Laid.fixed(self.proxy, [keyframe], head.placement @ correction)
        stretch = Stretch(self.proxy, laid, self.line, head.trust, REACH_S)
        agreed = stretch.agreement(self.line)[0]
        if agreed < head.doubt_level or stretch.rows.agreement_nb.max() > agreed + 0.2 * (1 - agreed):
            return False
        head.picture, head.placement = keyframe, laid.placements[0]
        head.trust.learn(laid.maps_khw, stretch.paired(self.line), 0.3)
        self._rows = (self._rows + stretch.rows).thinned()
        self.line = lines.refit(self._rows, self.proxy.fps, head.floor, self.line, 0.1)
        return True

    def _open(self, now_s: float) -> None:
        """Find the line in a window around the anchor, and how far within it the copy goes."""
        proxy, anchor, head = self.proxy, self.anchor, self.head
        at_s = anchor.picture.time_s
        before = self._rewinder.between(max(at_s - OPENING_S, self._earliest_s), at_s)
        after = self._rewinder.between(math.nextafter(at_s, math.inf), min(at_s + OPENING_S, now_s))
        pictures, middle = [*before, anchor.picture, *after], len(before)
        laid = Laid.fixed(proxy, pictures, anchor.placement)
        wide = Stretch(proxy, laid, self.line, head.trust, OPENING_REACH_S)
        self.line = lines.search(
            wide.rows, proxy.fps, head.floor, anchor.picture.middle_s, proxy.middle_s(anchor.frame), 0.8
        )
        stretch = Stretch(proxy, laid, self.line, head.trust, REACH_S)
        if self._would_move(stretch, head):
            line = self.line
            for _ in range(2):
                back = Laid.followed(proxy, pictures[middle::-1], anchor.placement, line, head.trust)
                ahead = Laid.followed(proxy, pictures[middle:], anchor.placement, line, head.trust)
                followed = Stretch(proxy, back[:0:-1] + ahead, line, head.trust, REACH_S)
                line = lines.refit(followed.rows, proxy.fps, head.floor, line, REACH_S)
            if _gains(followed.agreement(line), stretch.agreement(self.line), head.floor):
                self._shaky, self.line, stretch = True, line, followed
        agreed, credit = stretch.agreement(self.line), self._credit(stretch, head.floor)
        part = slice(
            middle - _best_count(credit[:middle][::-1]), middle + 1 + _best_count(credit[middle + 1 :])
        )
        head.level = float(np.median(agreed[part]))
        credit = self._credit(stretch, head.doubt_level)
        part = slice(
            middle - _best_count(credit[:middle][::-1]), middle + 1 + _best_count(credit[middle + 1 :])
        )
        self._rows = stretch.rows[:0]
        self._compared_s = self._agreed_s = self._trusted_s = 1e-9
        self._accept(head, stretch, part)
        self.placement = head.placement if not self._shaky else anchor.placement
        placement = stretch.laid.placements[part.start] if self._shaky else head.placement
        self.tail = End(-1, pictures[part.start], placement, copy.deepcopy(head.trust), head.level)

    def _step(self, end: End, pictures: Sequence[Picture]) -> bool:
        """Take as many of these pictures as belong to the copy. Returns whether there were any."""
        proxy = self.proxy
        if not self._within_reference(pictures[:1]):
            end.closed = True
            return False
        laid = (
            Laid.followed(proxy, pictures, end.placement, self.line, end.trust)
            if self._shaky
            else Laid.fixed(proxy, pictures, end.placement)
        )
        stretch = Stretch(proxy, laid, self.line, end.trust, REACH_S)
        line = lines.refit(self._rows + stretch.rows, proxy.fps, end.floor, self.line, REACH_S / 2)
        if (
            not self._shaky
            and stretch.agreement(line).min() < end.doubt_level
            and self._would_move(stretch, end)
        ):
            followed = Stretch(
                proxy,
                Laid.followed(proxy, pictures, end.placement, line, end.trust),
                line,
                end.trust,
                REACH_S,
            )
            if _gains(followed.agreement(line), stretch.agreement(line), end.floor):
                self._shaky, stretch = True, followed
        earlier, self.line = self.line, line
        count = _best_count(self._credit(stretch, end.floor))
        sure = _best_count(self._credit(stretch, end.doubt_level)[:count])
        durations_s = laid.duration_s_k
        if durations_s[sure:count].sum() >= SHORTEST_DOUBT_S:
            doubtful = stretch.shared_change(line, slice(sure, count), end.trust)
            if doubtful.correlation < min(MIN_CONTINUED_CHANGE, self.change.correlation / 2):
                count, end.scene_goes_on = sure, durations_s[sure:count].sum() >= LONGEST_GAP_S
        log.debug(
            "step %+d %.2f lvl %.2f sure %d count %d/%d %s %s",
            end.direction,
            pictures[0].time_s,
            end.level,
            sure,
            count,
            len(pictures),
            line,
            (stretch.agreement(line) * 100).astype(int).tolist(),
        )
        self.line = earlier
        if count:
            self.line = line
            self._accept(end, stretch, slice(0, count))
        end.closed = durations_s[count:].sum() >= LONGEST_GAP_S and count == 0
        self._gap_pending = end is self.head and count < len(pictures)
        return count > 0

    def _accept(self, end: End, stretch: Stretch, part: slice) -> None:
        laid, proxy = stretch.laid[part], self.proxy
        self._rows = (self._rows + stretch.rows[part]).thinned()
        self.line = lines.refit(self._rows, proxy.fps, end.floor, self.line, 0.1)
        paired, duration_s = stretch.paired(self.line)[part], float(laid.duration_s_k.sum())
        end.picture, end.placement = laid.pictures[-1], laid.placements[-1]
        end.trust.learn(laid.maps_khw, paired, duration_s)
        if not self._shaky:
            every = 1 + len(paired) // 6
            weight = stretch.visible_hw * (end.trust.weight_hw + np.float32(0.1))
            correction, _ = align(paired[::every].copy(), laid.maps_khw[::every].copy(), weight, steps=3)
            if is_plausible(end.placement @ correction) and duration_s > 0.5:
                end.placement = end.placement @ correction
        weight_s = laid.duration_s_k * stretch.detail(self.line)[part]
        agreed_s = float(weight_s @ stretch.agreement(self.line)[part])
        end.level = (end.level * STEP_S + agreed_s) / (STEP_S + weight_s.sum())
        self.change += stretch.shared_change(self.line, part, end.trust)
        self.raw += stretch.dbg
        self._compared_s += weight_s.sum()
        self._agreed_s += agreed_s
        self._trusted_s += weight_s.sum() * end.trust.share(stretch.visible_hw)

    def _credit(self, stretch: Stretch, floor: float) -> F64:
        """What each picture adds to the case for the copy going on."""
        credit = (stretch.agreement(self.line) - floor) * (stretch.detail(self.line) + 0.01)
        return np.where(self._inside(stretch.laid.time_s_k), credit, -np.inf)

    def _inside(self, time_s_k: F64) -> F64:
        reference_s = self.line.offset_s + self.line.speed * time_s_k
        return (reference_s >= -0.01) & (reference_s <= self.proxy.reference.seconds + 0.01)

    def _within_reference(self, pictures: Sequence[Picture]) -> bool:
        return bool(self._inside(np.array([picture.middle_s for picture in pictures])).all())

    def _would_move(self, stretch: Stretch, end: End) -> bool:
        """Whether some picture fits clearly better once moved: a quick test before following them all."""
        paired, weight = stretch.paired(self.line), stretch.visible_hw
        for k in range(0, len(paired), 1 + len(paired) // 6):
            pair = paired[k][None], stretch.laid.maps_khw[k][None]
            (_, before), (_, after) = align(*pair, weight, steps=0), align(*pair, weight, steps=4)
            if after > end.floor and after - before > max(0.04, SHAKE_GAIN * (1 - before)):
                return True
        return False


def _best_count(credit_k: F64) -> int:
    """The length of the prefix with the most credit."""
    return int(np.append(0.0, credit_k.cumsum()).argmax())


def _gains(followed_k: F32, fixed_k: F32, floor: float) -> bool:
    shown = np.maximum(followed_k, fixed_k) > floor
    return bool((followed_k - fixed_k)[shown].sum() > SHAKE_GAIN * (1 - fixed_k)[shown].sum())
