"""Copies of a photo. Television pans and zooms over one and lays graphics on it, but nothing in it moves."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ccdd.arrays import F32, F64
from ccdd.matching.alignment import align, align_from_afar
from ccdd.matching.anchor import Anchor
from ccdd.matching.comparison import agreement
from ccdd.matching.events import Copy
from ccdd.matching.evidence import SHORTEST_COPY_S
from ccdd.matching.graphics import free_of_graphics, in_the_clear
from ccdd.matching.line import Line
from ccdd.matching.maps import visible_mask
from ccdd.matching.placement import corner_shift, is_plausible
from ccdd.matching.rewinding import Rewinder
from ccdd.matching.still import (
    COPY_DIFFERENCE,
    MIN_TEXTURED_SHARE,
    OTHER_SCENE_AGREEMENT,
    StillTrack,
    differences,
    textured,
    within_bars,
)
from ccdd.video.picture import Picture

# A claim needs this much of the photo in the clear at once. A zoom may then leave less of it.
MIN_CLEAR_SHARE, MIN_FOLLOWED_SHARE = 0.15, 0.06
MIN_AGREEMENT, MIN_FOLLOWED_AGREEMENT = 0.88, 0.75
# Another photo of a flat subject can be slanted to fit. So a slanted copy must agree better,
# and one that is clearly seen from the side is not claimed.
MOST_FORESHORTENING = 0.2
SLANT_SHIFT, MIN_SLANTED_AGREEMENT = 0.05, 0.95
# Warping makes two frames of a pan differ a little more than two of a motionless shot.
RIGID_DIFFERENCE = 0.35


@dataclass(frozen=True, slots=True, eq=False)
class _View:
    """A picture that shows the photo, on the photo's grid."""

    placement: F64
    map_hw: F32
    clear_hw: F32
    """1 where it is on the screen, and under no graphics."""


class PhotoTrack(StillTrack):
    """Follows a query for as long as it shows one reference photo."""

    def __init__(self, anchor: Anchor, rewinder: Rewinder) -> None:
        super().__init__(anchor, rewinder)
        self._shortest_s = SHORTEST_COPY_S
        self._may_be_claimed = False
        self._opening = view = self._view(anchor.picture, anchor.placement)
        if view and view.clear_hw.mean() >= MIN_CLEAR_SHARE:
            self.score = agreement(view.map_hw[None], self._model[None], view.clear_hw).item()
            self._may_be_claimed = bool(
                self.score >= _needed_agreement(view.placement)
                and np.average(textured(self._model), weights=view.clear_hw) >= MIN_TEXTURED_SHARE
            )

    @property
    def refuted(self) -> bool:
        return not self._may_be_claimed

    @property
    def line(self) -> Line:
        return Line(offset_s=0.0, speed=0.0)

    def copy(self) -> Copy:
        return replace(super().copy(), speed=1.0)

    def _is_same(self, picture: Picture) -> bool:
        view = self._view(picture, self.placement)
        if view is None or self._opening is None:
            return False
        both_hw = view.clear_hw * self._opening.clear_hw
        has_moved_hw = differences(view.map_hw, self._opening.map_hw, both_hw) > RIGID_DIFFERENCE
        if (has_moved_hw & free_of_graphics(view.placement, self._proxy.size_px)).any():
            return False
        self.placement = view.placement
        return True

    def _is_other_scene(self, picture: Picture) -> bool:
        visible = visible_mask(self.placement, self._proxy.size_px)
        query = self._map(picture, self.placement)
        return align_from_afar(self._model, query, visible)[1] < OTHER_SCENE_AGREEMENT

    def _view(self, picture: Picture, guess: F64) -> _View | None:
        """None unless the picture agrees with the photo everywhere but under graphics."""
        size_px, shown = self._proxy.size_px, within_bars(picture.grey)
        visible = visible_mask(guess, size_px, shown)
        placement = guess @ align(self._model[None], self._map(picture, guess)[None], visible)[0]
        if not is_plausible(placement):
            return None
        query, visible = self._map(picture, placement), visible_mask(placement, size_px, shown)
        differs = differences(query, self._model, visible) > COPY_DIFFERENCE
        if (differs & free_of_graphics(placement, size_px)).any():
            return None
        if (clear := in_the_clear(visible, differs)) is None or clear.mean() < MIN_FOLLOWED_SHARE:
            return None
        if agreement(query[None], self._model[None], clear).item() < MIN_FOLLOWED_AGREEMENT:
            return None
        return _View(placement, query, clear)


def _needed_agreement(placement: F64) -> float:
    if np.abs(placement[2, :2] / placement[2, 2]).sum() > MOST_FORESHORTENING:
        return math.inf
    upright = placement * np.array([[1, 0, 1], [0, 1, 1], [0, 0, 1]])
    return MIN_SLANTED_AGREEMENT if corner_shift(placement, upright) > SLANT_SHIFT else MIN_AGREEMENT
