"""The dense proof: a track grows from an anchor in both directions, for as long as the frames agree."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F64, Bool
from ccdd.matching import line as lines
from ccdd.matching.alignment import align, align_from_afar
from ccdd.matching.anchor import CERTAIN_CORRELATION, GOOD_AGREEMENT, Anchor
from ccdd.matching.comparison import CHANGE_LAG_S, Trust
from ccdd.matching.events import Copy
from ccdd.matching.evidence import Evidence, shortest_copy_s
from ccdd.matching.line import Line
from ccdd.matching.opening import following_gains, open_window, would_move
from ccdd.matching.placement import is_plausible, nestedness
from ccdd.matching.rewinding import STEP_S, Rewinder, pictures_after, pictures_before
from ccdd.matching.stretch import REACH_S, Laid, Stretch
from ccdd.video.picture import Picture

OPENING_S = 1.4
# A longer run of other pictures ends the copy.
LONGEST_GAP_S = 0.8
# Frames that agree less than this share of the track's usual level show something else.
FLOOR_SHARE = 0.45
MIN_FLOOR = 0.2
SHORTEST_DOUBT_S = 0.4
MIN_CONTINUED_CHANGE = 0.4
# A keyframe teaches the trust as much as this length of frames would.
KEYFRAME_WORTH_S = 0.3
CHALLENGE_EVERY_S = 4.5
UNGLANCED_AGREEMENT = 0.92


@dataclass(slots=True)
class End:
    """One end of a track, and what is known of the copy there."""

    picture: Picture
    """The outermost picture that belongs to the copy."""
    placement: F64
    trust: Trust
    level: float
    """The usual agreement."""
    closed: bool = False
    scene_goes_on: bool = False
    """The pictures beyond it look much the same, but do not change alike."""

    @property
    def floor(self) -> float:
        return max(MIN_FLOOR, FLOOR_SHARE * self.level)

    @property
    def doubt_level(self) -> float:
        """Less than this is too little for the noise so far.

        The scene may be the same, and the moment not.
        """
        return max(self.floor, self.level - 1.5 * (1 - self.level) - 0.06)


class Track:
    def __init__(
        self, anchor: Anchor, rewinder: Rewinder, before: Sequence[Picture], after: Sequence[Picture]
    ) -> None:
        """Compare the pictures on either side of the anchor, each given nearest first."""
        self.anchor = anchor
        self.reference = anchor.proxy.reference
        self.evidence = Evidence()
        self._in_gap = False
        self._is_beyond_doubt = False
        self._proxy = anchor.proxy
        self._rewinder = rewinder
        self._head = head = End(anchor.picture, anchor.placement, anchor.trust, anchor.agreement)
        pictures = [*before[::-1], anchor.picture, *after]
        opening = open_window(anchor, pictures, head.floor)
        stretch, self.line, self._shaky = opening.stretch, opening.line, opening.shaky
        self._rows = stretch.rows[:0]

        def around_anchor(floor: float) -> slice:
            credit, at = self._credit(stretch, self.line, floor), len(before)
            return slice(at - _best_count(credit[:at][::-1]), at + 1 + _best_count(credit[at + 1 :]))

        head.level = float(np.quantile(stretch.agreement(self.line)[around_anchor(head.floor)], 0.7))
        part = around_anchor(head.doubt_level)
        self._accept(head, stretch, part)
        placement = stretch.laid.placements[part.start] if self._shaky else head.placement
        self._tail = End(pictures[part.start], placement, copy.deepcopy(head.trust), head.level)
        self._challenged_s = anchor.picture.time_s
        # Other pictures that already fill a gap spare rewinding further.
        other_k = stretch.agreement(self.line) < head.floor
        self._tail.closed = self.start_s - pictures[0].time_s >= LONGEST_GAP_S and bool(
            other_k[: part.start].all()
        )
        head.closed = pictures[-1].end_s - self.end_s >= LONGEST_GAP_S and bool(other_k[part.stop :].all())

    @classmethod
    def around(cls, anchor: Anchor, rewinder: Rewinder, now_s: float) -> "Track":
        before = pictures_before(rewinder, anchor.picture, OPENING_S)
        return cls(anchor, rewinder, before, pictures_after(rewinder, anchor.picture, now_s, OPENING_S))

    @property
    def start_s(self) -> float:
        return self._tail.picture.time_s

    @property
    def end_s(self) -> float:
        return self._head.picture.end_s

    @property
    def placement(self) -> F64:
        return self._head.placement

    @property
    def closed(self) -> bool:
        return self._head.closed

    @property
    def may_resume(self) -> bool:
        return self._head.scene_goes_on

    @property
    def proved(self) -> bool:
        long_enough = self.end_s - self.start_s >= shortest_copy_s(self.reference)
        return long_enough and self.evidence.margin(shaky=self._shaky, speed=self.line.speed) >= 0

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether the last keyframe fitted so well that no other line needs looking for."""
        return self._is_beyond_doubt

    @property
    def score(self) -> float:
        return self.evidence.score

    @property
    def refuted(self) -> bool:
        return self.evidence.refutes()

    def copy(self) -> Copy:
        return Copy.along(self.reference, self.line, self.start_s, self.end_s, self.placement, self.score)

    def abandon(self) -> None:
        self._head.closed = True

    def extend_back(self, *, while_unrefuted: bool) -> None:
        while not (self._tail.closed or (while_unrefuted and self.refuted)):
            pictures = pictures_before(self._rewinder, self._tail.picture)
            self._tail.closed = not pictures or not self._step(self._tail, pictures)

    def advance(self, keyframe: Picture | None, *, dense: bool) -> None:
        """Move the end up to this keyframe, or to the end of the video.

        Frames between are compared if need be.
        """
        self._is_beyond_doubt = False
        if keyframe and not dense and self._follow(keyframe):
            return
        now_s = keyframe.time_s if keyframe else math.inf
        while not self.closed and (pictures := pictures_after(self._rewinder, self._head.picture, now_s)):
            count = self._step(self._head, pictures)
            self._in_gap = count < len(pictures)
            # Pictures that do not belong are looked at again with the next keyframe, if they are only a few.
            if not count:
                self._head.closed |= pictures[-1].end_s - self.end_s >= LONGEST_GAP_S
                return
        self._head.closed |= self._head.picture.time_s < now_s

    def _follow(self, keyframe: Picture) -> bool:
        """Whether the keyframe alone leaves no doubt that the copy goes on."""
        head, proxy = self._head, self._proxy
        if keyframe.time_s <= head.picture.time_s:
            return True
        if self.closed or not self._inside(self.line, np.array([keyframe.middle_s])):
            head.closed |= self._in_gap
            return False
        stretch = Stretch(proxy, Laid.fixed(proxy, [keyframe], head.placement), self.line, head.trust)
        if self._shaky:
            correction, _ = align_from_afar(
                stretch.paired(self.line)[0], stretch.laid.maps_khw[0], stretch.visible_hw
            )
            if not is_plausible(head.placement @ correction):
                return False
            stretch = Stretch(
                proxy, Laid.fixed(proxy, [keyframe], head.placement @ correction), self.line, head.trust
            )
        agreed = stretch.agreement(self.line)[0]
        if self._in_gap:
            head.closed = agreed < head.floor and keyframe.time_s - self.end_s >= LONGEST_GAP_S
            return False
        better_elsewhere = stretch.rows.agreement_nb.max() > agreed + 0.2 * (1 - agreed) + 0.005
        # Black agrees with any black.
        if agreed < head.doubt_level or better_elsewhere or stretch.detail(self.line)[0] < 0.5:
            return False
        head.picture, head.placement = keyframe, stretch.laid.placements[0]
        head.trust.learn(stretch.laid.maps_khw, stretch.paired(self.line), KEYFRAME_WORTH_S)
        self._refit(stretch.rows, head)
        certain = agreed >= CERTAIN_CORRELATION and nestedness(head.placement) > CERTAIN_CORRELATION
        self._is_beyond_doubt = certain or keyframe.time_s < self._challenged_s + CHALLENGE_EVERY_S
        if not self._is_beyond_doubt:
            self._challenged_s = keyframe.time_s
        return True

    def _step(self, end: End, pictures: Sequence[Picture]) -> int:
        """Take as many of these pictures as belong to the copy, and return how many."""
        proxy, line = self._proxy, self.line
        if not self._inside(line, np.array([pictures[0].middle_s])):
            end.closed = True
            return 0

        def lay(shaky: bool) -> Stretch:
            if shaky:
                return Stretch(
                    proxy, Laid.followed(proxy, pictures, end.placement, line, end.trust), line, end.trust
                )
            return Stretch(proxy, Laid.fixed(proxy, pictures, end.placement), line, end.trust)

        stretch = lay(self._shaky)
        line = lines.refit(self._rows + stretch.rows, proxy.fps, end.floor, line, REACH_S / 2)
        if (
            not self._shaky
            and stretch.agreement(line).min() < end.doubt_level
            and would_move(stretch, line, end.floor)
        ):
            followed = lay(shaky=True)
            if following_gains(followed.agreement(line), stretch.agreement(line), end.floor):
                self._shaky, stretch = True, followed
        count = _best_count(self._credit(stretch, line, end.floor))
        sure = _best_count(self._credit(stretch, line, end.doubt_level)[:count])
        # Doubtful frames are judged by their change, together with as much of the same scene as follows them.
        same_scene = max(count, _best_count(self._credit(stretch, line, MIN_FLOOR)))
        if sure < count and stretch.laid.duration_s_k[sure:same_scene].sum() >= SHORTEST_DOUBT_S:
            doubtful, _ = stretch.shared_change(line, slice(sure, same_scene), end.trust)
            if doubtful.correlation < min(MIN_CONTINUED_CHANGE, self.evidence.trusted_change.correlation / 2):
                count, end.scene_goes_on = sure, True
        if count:
            self.line = line
            self._accept(end, stretch, slice(0, count))
        return count

    def _accept(self, end: End, stretch: Stretch, part: slice) -> None:
        laid = stretch.laid[part]
        self._refit(stretch.rows[part], end)
        paired, duration_s = stretch.paired(self.line)[part], float(laid.duration_s_k.sum())
        end.picture, end.placement = laid.pictures[-1], laid.placements[-1]
        end.scene_goes_on &= len(laid.pictures) < len(stretch.laid.pictures)
        end.trust.learn(laid.maps_khw, paired, duration_s)
        if not self._shaky and duration_s > STEP_S / 3:
            every = 1 + len(paired) // 6
            weight = stretch.visible_hw * (end.trust.weight_hw + np.float32(0.1))
            correction, _ = align(paired[::every].copy(), laid.maps_khw[::every].copy(), weight, steps=3)
            if is_plausible(end.placement @ correction):
                end.placement = end.placement @ correction
        weight_s = laid.duration_s_k * stretch.detail(self.line)[part]
        compared_s, agreed_s = float(weight_s.sum()), float(weight_s @ stretch.agreement(self.line)[part])
        end.level = (end.level * STEP_S + agreed_s) / (STEP_S + compared_s)
        changes = stretch.shared_change(self.line, part, end.trust)
        self.evidence.add(compared_s, agreed_s, end.trust.share(stretch.visible_hw), *changes)

    def _refit(self, rows: lines.Rows, end: End) -> None:
        self._rows = (self._rows + rows).thinned()
        self.line = lines.refit(self._rows, self._proxy.fps, end.floor, self.line, 0.1)

    def _credit(self, stretch: Stretch, line: Line, floor: float) -> F64:
        """What each picture adds to the case for the copy going on."""
        credit = (stretch.agreement(line) - floor) * (stretch.detail(line) + 0.01)
        return np.where(self._inside(line, stretch.laid.time_s_k), credit, -np.inf)

    def _inside(self, line: Line, time_s_k: F64) -> Bool:
        reference_s = line.offset_s + line.speed * time_s_k
        return (reference_s >= -0.01) & (reference_s <= self.reference.seconds + 0.01)


def passes_a_glance(anchor: Anchor, rewinder: Rewinder) -> bool:
    """The frames just after a keyframe are the cheapest to decode, and enough to refute most look-alikes."""
    if anchor.moving_agreement >= UNGLANCED_AGREEMENT:
        return True
    glance = Track(anchor, rewinder, [], rewinder.glimpse(anchor.picture))
    if anchor.moving_agreement < GOOD_AGREEMENT and not anchor.lines_up:
        # Where part of the picture disagrees, only its change tells an overlay from another take.
        return glance.evidence.shares_change()
    # A copy may end just after its only keyframe.
    return glance.end_s - glance.start_s < CHANGE_LAG_S or glance.evidence.is_encouraging()


def _best_count(credit_k: F64) -> int:
    """The length of the prefix with the most credit."""
    return int(np.append(0.0, credit_k.cumsum()).argmax())
