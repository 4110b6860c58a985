"""A picture laid over a reference's frame, and whether the two agree as a whole."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ccdd.arrays import F32
from ccdd.matching import placement
from ccdd.matching.anchor import Anchor, activity_around, merit
from ccdd.matching.comparison import agreement
from ccdd.matching.graphics import free_of_graphics, in_the_clear
from ccdd.matching.maps import query_map, visible_mask
from ccdd.matching.still import COPY_DIFFERENCE, MIN_TEXTURED_SHARE, differences, textured

MIN_AGREEMENT = 0.78
# The same camera at another time agrees everywhere but where the video changes.
MIN_MOVING_AGREEMENT = 0.88
# To have parts left out as graphics, a picture must agree this well in the rest, and differ in none of it.
MIN_CLEAR_AGREEMENT = 0.92
MIN_NESTEDNESS = 0.6
# Of the whole reference. Less detail than this may be a logo's.
MIN_SHARED_DETAIL = 0.15
# A photo that is framed the same and agrees this well is the same photo, however plain it is.
TWIN_AGREEMENT, TWIN_SHIFT = 0.95, 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Overlay:
    anchor: Anchor
    query_hw: F32
    """The picture's map, on the frame's grid."""
    visible_hw: F32
    agreement: float

    @classmethod
    def of(cls, anchor: Anchor) -> Self:
        proxy, place = anchor.proxy, anchor.placement
        query, visible = (
            query_map(anchor.picture.grey, place, proxy.size_px),
            visible_mask(place, proxy.size_px),
        )
        return cls(
            anchor, query, visible, agreement(query[None], proxy.map(anchor.frame)[None], visible).item()
        )

    @property
    def merit(self) -> float:
        return merit(self.agreement, self.anchor.placement)

    def is_verified(self) -> bool:
        anchor, place = self.anchor, self.anchor.placement
        is_excluded = any(
            start <= anchor.reference_s < end for start, end in anchor.reference.labels.excluded_s
        )
        if is_excluded or placement.nestedness(place) < MIN_NESTEDNESS:
            return False
        is_framed_the_same = placement.corner_shift(place, np.eye(3)) <= TWIN_SHIFT
        if anchor.reference.is_photo and is_framed_the_same and self.agreement >= TWIN_AGREEMENT:
            return True
        return self._agrees(self.visible_hw, MIN_AGREEMENT) or self._agrees_but_for_graphics()

    def _agrees_but_for_graphics(self) -> bool:
        anchor = self.anchor
        differs = (
            differences(self.query_hw, anchor.proxy.map(anchor.frame), self.visible_hw) > COPY_DIFFERENCE
        )
        if (differs & free_of_graphics(anchor.placement, anchor.proxy.size_px)).any():
            return False
        clear = in_the_clear(self.visible_hw, differs)
        return clear is not None and self._agrees(clear, MIN_CLEAR_AGREEMENT)

    def _agrees(self, part_hw: F32, least: float) -> bool:
        proxy, frame = self.anchor.proxy, self.anchor.frame
        model = proxy.map(frame)
        plain, moving = (
            agreement(self.query_hw[None], model[None], weight).item()
            for weight in (part_hw, part_hw * activity_around(proxy, frame))
        )
        detail = (part_hw * textured(model)).mean()
        return bool(
            plain >= least
            and (proxy.reference.is_photo or moving >= max(least, MIN_MOVING_AGREEMENT))
            and detail >= max(MIN_SHARED_DETAIL, MIN_TEXTURED_SHARE * part_hw.mean())
        )
