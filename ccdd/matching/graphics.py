"""Logos and captions over a single picture. Everything in it stands still, so their place must tell."""

import cv2
import numpy as np

from ccdd.arrays import F32, F64, Bool
from ccdd.matching.maps import visible_mask

MOST_COVERED_SHARE = 0.35
# Graphics disturb the contrast around them.
_HALO = np.ones((5, 5), np.uint8)
# The parts of a screen, in percent, where graphics never go: all but the lower third and the upper corners.
_FREE = np.zeros((100, 100), np.uint8)
_FREE[:68] = 1
_FREE[:22, :26] = _FREE[:22, -26:] = 0


def free_of_graphics(placement: F64, size_px: tuple[int, int]) -> Bool:
    """On the reference's grid."""
    return cv2.erode(visible_mask(placement, size_px, _FREE), _HALO) > 0


def in_the_clear(visible_hw: F32, covered_hw: Bool) -> F32 | None:
    """What graphics leave of the visible part, unless they are too large to be graphics."""
    clear_hw = visible_hw * (1 - cv2.dilate((covered_hw & (visible_hw > 0)).astype(np.uint8), _HALO))
    return clear_hw if clear_hw.sum() >= (1 - MOST_COVERED_SHARE) * visible_hw.sum() else None
