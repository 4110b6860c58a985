"""Hessian-Laplace regions: peaks of the Hessian's determinant over position and scale."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ccdd.arrays import F32, F64, I64, U8, Bool
from ccdd.kernels import kernel

LEVELS_PER_OCTAVE = 3
BASE_SIGMA_PX = 1.2
CAMERA_SIGMA_PX = 0.5
SMALLEST_SIDE_PX = 14
# Scale-normalised determinant, in grey levels squared. Low, so that dark pictures keep their regions.
MIN_RESPONSE = 0.6
BORDER_PX = 3
GRID_CELL_PX = 60
_LEVELS = LEVELS_PER_OCTAVE + 2
_SIGMAS_PX = BASE_SIGMA_PX * 2 ** (np.arange(_LEVELS) / LEVELS_PER_OCTAVE)
_STEP_SIGMAS_PX = np.sqrt(np.diff(_SIGMAS_PX**2, prepend=CAMERA_SIGMA_PX**2))

# The columns of a table of regions. Position and sigma are in the pixels of the region's octave.
X, Y, SIGMA, LEVEL, STRENGTH = range(5)


@dataclass(frozen=True, slots=True, eq=False)
class Octave:
    """Ever more blurred copies of the picture, whose pixels lie `step_px` apart, and their regions."""

    step_px: int
    levels_lhw: F32
    regions_n5: F32


@dataclass(frozen=True, slots=True)
class Quota:
    """How many regions to keep, and how strongly to prefer large ones."""

    count: int
    size_exponent: float


def detect(grey: U8, quota: Quota, shunned_hw: Bool | None = None) -> list[Octave]:
    """The picture's strongest regions, spread over its area. Those in the shunned part come last."""
    octaves: list[Octave] = []
    base = cv2.GaussianBlur(grey.astype(np.float32), (7, 7), _STEP_SIGMAS_PX[0])
    while min(base.shape) >= SMALLEST_SIDE_PX:
        levels = np.empty((_LEVELS, *base.shape), np.float32)
        levels[0] = base
        for level in range(1, _LEVELS):
            taps = 2 * math.ceil(2.5 * _STEP_SIGMAS_PX[level]) + 1
            cv2.GaussianBlur(levels[level - 1], (taps, taps), _STEP_SIGMAS_PX[level], dst=levels[level])
        responses = np.zeros_like(levels)
        hessian_responses(levels, _SIGMAS_PX, responses)
        regions = np.empty((base.size // 4, 5), np.float32)
        octaves.append(Octave(1 << len(octaves), levels, regions[: find_peaks(responses, regions)]))
        base = levels[LEVELS_PER_OCTAVE, ::2, ::2]
    return _strongest(octaves, quota, shunned_hw)


def _strongest(octaves: list[Octave], quota: Quota, shunned_hw: Bool | None) -> list[Octave]:
    """Each region is handicapped by its rank in its own cell, so that busy areas leave some for the rest."""
    counts = [len(octave.regions_n5) for octave in octaves]
    if sum(counts) <= quota.count:
        return octaves
    regions = np.concatenate([octave.regions_n5 for octave in octaves])
    step_px = np.repeat([octave.step_px for octave in octaves], counts)
    strength = regions[:, STRENGTH] * (regions[:, SIGMA] * step_px) ** quota.size_exponent
    x_px, y_px = (regions[:, [X, Y]].T * step_px).astype(np.int64)
    if shunned_hw is not None:
        strength[shunned_hw[y_px, x_px]] = 0
    priority = (
        strength / (1 + _ranks_in_cells(y_px // GRID_CELL_PX * 64 + x_px // GRID_CELL_PX, strength)) ** 2
    )
    kept = np.zeros(len(regions), bool)
    kept[np.argpartition(-priority, quota.count)[: quota.count]] = True
    return [
        Octave(octave.step_px, octave.levels_lhw, octave.regions_n5[mask])
        for octave, mask in zip(octaves, np.split(kept, np.cumsum(counts)[:-1]), strict=True)
    ]


def _ranks_in_cells(cell_n: I64, strength_n: F32) -> I64:
    order = np.argsort(cell_n + 1 / (2 + strength_n.astype(np.float64)))
    cells = cell_n[order]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(cells, cells)
    return ranks


@kernel
def hessian_responses(levels_lhw: F32, sigma_px_l: F64, responses_lhw: F32) -> None:
    """σ⁴ |Ixx Iyy − Ixy²|, which finds blobs and saddles alike."""
    count, height, width = levels_lhw.shape
    for level in range(count):
        gain = np.float32(sigma_px_l[level] ** 4)
        for y in range(1, height - 1):
            above, row, below = levels_lhw[level, y - 1], levels_lhw[level, y], levels_lhw[level, y + 1]
            out = responses_lhw[level, y]
            for x in range(width - 2):
                twice = row[x + 1] + row[x + 1]
                xx = row[x] + row[x + 2] - twice
                yy = above[x + 1] + below[x + 1] - twice
                xy = np.float32(0.25) * (above[x] - above[x + 2] - below[x] + below[x + 2])
                out[x + 1] = gain * abs(xx * yy - xy * xy)


@kernel
def _vertex(before: float, at: float, after: float) -> float:
    """Where the parabola through three values peaks, measured from the middle one."""
    return 0.5 * (before - after) / min(before - 2 * at + after, -1e-12)


@kernel
def find_peaks(responses_lhw: F32, regions_n5: F32) -> int:
    """Fill in the responses that top their 26 neighbours, placed between pixels; return how many."""
    count, height, width = responses_lhw.shape
    found = 0
    is_peak = np.zeros(width, np.uint8)
    for level in range(1, count - 1):
        finer, own, coarser = responses_lhw[level - 1], responses_lhw[level], responses_lhw[level + 1]
        for y in range(BORDER_PX, height - BORDER_PX):
            above, row, below = own[y - 1], own[y], own[y + 1]
            finer_row, coarser_row = finer[y], coarser[y]
            # This pass has no branches, so it vectorises; it leaves few pixels for the next.
            for x in range(width - 2):
                at = row[x + 1]
                is_peak[x + 1] = (
                    (at > np.float32(MIN_RESPONSE))
                    & (at > row[x]) & (at >= row[x + 2])
                    & (at > above[x]) & (at > above[x + 1]) & (at > above[x + 2])
                    & (at >= below[x]) & (at >= below[x + 1]) & (at >= below[x + 2])
                    & (at > finer_row[x + 1]) & (at > coarser_row[x + 1])
                )  # fmt: skip
            for x in range(BORDER_PX, width - BORDER_PX):
                if not is_peak[x]:
                    continue
                at, rival = row[x], np.float32(0)
                for near_y in range(y - 1, y + 2):
                    for near_x in range(x - 1, x + 2):
                        rival = max(rival, finer[near_y, near_x], coarser[near_y, near_x])
                if at > rival and found < len(regions_n5):
                    exact_level = level + _vertex(finer_row[x], at, coarser_row[x])
                    regions_n5[found, X] = x + _vertex(row[x - 1], at, row[x + 1])
                    regions_n5[found, Y] = y + _vertex(above[x], at, below[x])
                    regions_n5[found, SIGMA] = BASE_SIGMA_PX * 2 ** (exact_level / LEVELS_PER_OCTAVE)
                    regions_n5[found, LEVEL] = level
                    regions_n5[found, STRENGTH] = at
                    found += 1
    return found
