"""Describes each region of a picture several times: by another feature, or at larger scales."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from ccdd.arrays import F32, U8
from ccdd.features.detector import BASE_SIGMA_PX, LEVEL, LEVELS_PER_OCTAVE, SIGMA, Octave, Quota, X, Y, detect
from ccdd.features.fsift import describe

# Few phrases match, so they need many more regions than words do. All systems get these.
AREA_PX = 640 * 480
QUOTA = Quota(count=3500, size_exponent=1.0)
# Our SPIN image has 16 values. Of a blob's own patch they would tell little but that it is a blob.
SPIN_SCALE = 2.0
# The finest regions are 16 pixels wide. So this is the paper's grid, 8×8 pixels every 4, at half our size.
GRID_STEP_PX = 8
# Descriptors are kept as bytes. No SIFT value comes near 1/2, and no SPIN value passes 1.
SIFT_GAIN, SPIN_GAIN = 511, 255


class Descriptor(Enum):
    """With SIFT, the value is the power of the scale ratio."""

    SIFT = 0
    WIDER_SIFT = 1
    WIDEST_SIFT = 2
    SPIN = 3


Description = dict[Descriptor, U8]
"""Row i of each belongs to region i."""


class Described(NamedTuple):
    angle_rad_n: F32
    sift_nd: U8
    spin_nd: U8


@dataclass(frozen=True, slots=True)
class Describer:
    dense: bool
    scale_ratio: float

    def __call__(self, grey: U8, wanted: Collection[Descriptor] = tuple(Descriptor)) -> Description:
        octaves = detect(grey, QUOTA)
        places_n3 = _grid(grey) if self.dense else _detected(octaves)
        # A region keeps its angle at every scale, or a change in either angle would change its phrase.
        own = describe_at(octaves, places_n3, np.full(len(places_n3), np.nan, np.float32))
        by_scale, description = {1.0: own}, {}
        for kind in wanted:
            scale = SPIN_SCALE if kind is Descriptor.SPIN else self.scale_ratio**kind.value
            if scale not in by_scale:
                by_scale[scale] = describe_at(octaves, places_n3 * (1, 1, scale), own.angle_rad_n)
            description[kind] = (
                by_scale[scale].spin_nd if kind is Descriptor.SPIN else by_scale[scale].sift_nd
            )
        return description


def describe_at(octaves: list[Octave], places_n3: F32, angle_rad_n: F32) -> Described:
    """Regions given as x, y and sigma, each on the level that suits it. NaN leaves an angle open."""
    steps_n = np.rint(np.log2(places_n3[:, 2] / BASE_SIGMA_PX) * LEVELS_PER_OCTAVE).astype(np.int64)
    octave_n = ((steps_n - 1) // LEVELS_PER_OCTAVE).clip(0, len(octaves) - 1)
    chosen = []
    for number, octave in enumerate(octaves):
        own_n = octave_n == number
        regions_n5 = np.zeros((own_n.sum(), 5), np.float32)
        regions_n5[:, [X, Y, SIGMA]] = places_n3[own_n] / octave.step_px
        regions_n5[:, LEVEL] = (steps_n[own_n] - number * LEVELS_PER_OCTAVE).clip(
            0, len(octave.levels_lhw) - 1
        )
        chosen.append(replace(octave, regions_n5=regions_n5))
    order = np.argsort(octave_n, kind="stable")
    regions, rows = describe(chosen, (0, 0), flip=False, angle_rad_n=angle_rad_n[order]), np.argsort(order)
    sift, spin = _as_bytes(regions.sift_nd * SIFT_GAIN), _as_bytes(regions.spin_nd * SPIN_GAIN)
    return Described(regions.angle_rad_n[rows], sift[rows], spin[rows])


def _detected(octaves: list[Octave]) -> F32:
    return np.concatenate([octave.regions_n5[:, [X, Y, SIGMA]] * octave.step_px for octave in octaves])


def _grid(grey: U8) -> F32:
    y, x = np.meshgrid(
        *(np.arange(GRID_STEP_PX, side - GRID_STEP_PX + 1, GRID_STEP_PX) for side in grey.shape)
    )
    return np.column_stack([x.ravel(), y.ravel(), np.full(x.size, BASE_SIGMA_PX)]).astype(np.float32)


def _as_bytes(values_nd: F32) -> U8:
    return np.rint(values_nd).clip(0, 255).astype(np.uint8)
