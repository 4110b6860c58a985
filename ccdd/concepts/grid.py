"""Upright SIFT on a grid. A scene is told by all of its texture, and up and down matter to it."""

import numpy as np

from ccdd.arrays import I64, U8
from ccdd.features import fsift
from ccdd.features.fsift import SIDE, SIFT_SIZE
from ccdd.kernels import kernel
from ccdd.video.picture import halve

PATCH_PX = SIDE + 2
# Between patches, at full, half and quarter size.
STEPS_PX = (14, 9, 6)
# A patch of this mean gradient, in grey levels, counts half. The texture of a flat one is only noise.
HALF_WEIGHT_GRADIENT = 8.0
# Descriptors are kept as bytes, since training holds those of every example.
BYTE_STEP = np.float32(1 / 512)


def grid_sift(grey: U8) -> U8:
    """The picture's sides must hold a patch at quarter size, as those of `size_for` do."""
    described = []
    for step_px in STEPS_PX:
        described.append(_describe(grey, *(_corners_px(side_px, step_px) for side_px in grey.shape)))
        grey = halve(grey)
    return np.concatenate(described)


def _corners_px(side_px: int, step_px: int) -> I64:
    free_px = side_px - PATCH_PX
    return np.linspace(0, free_px, round(free_px / step_px) + 1).astype(np.int64)


@kernel
def _describe(grey: U8, tops_px: I64, lefts_px: I64) -> U8:
    sift_nd = np.empty((len(tops_px) * len(lefts_px), SIFT_SIZE), np.uint8)
    patch = np.empty((PATCH_PX, PATCH_PX), np.float32)
    field = np.empty((5, SIDE * SIDE), np.float32)
    scratch = np.empty(SIDE * SIDE * fsift.DIRECTIONS * 2, np.float32)
    sift = np.empty(SIFT_SIZE, np.float32)
    for i in range(len(sift_nd)):
        top, left = tops_px[i // len(lefts_px)], lefts_px[i % len(lefts_px)]
        for y in range(PATCH_PX):
            row = grey[top + y, left : left + PATCH_PX]
            for x in range(PATCH_PX):
                patch[y, x] = row[x]
        fsift.gradient_field(patch, field)
        fsift.sift_histogram(field, False, scratch, sift)
        gradient = field[fsift.MAGNITUDE].mean()
        gain = gradient / (gradient + HALF_WEIGHT_GRADIENT) / BYTE_STEP
        for j in range(SIFT_SIZE):
            sift_nd[i, j] = min(sift[j] * gain + 0.5, 255)
    return sift_nd
