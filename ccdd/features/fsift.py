"""F-SIFT and SPIN descriptors of regions.

A region is sampled as a square patch, turned to its dominant gradient. Its *curl* is the sum of the
tangential gradients, each weighted by its magnitude; a mirror inverts it. F-SIFT mirrors every patch of
negative curl, so that a region and its mirror image get one descriptor and opposite signs.
The SPIN image, brightness against distance from the centre, is blind to turns and mirrors by itself.
"""

import math
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, U8, Bool
from ccdd.features.detector import LEVEL, SIGMA, Octave, Quota, X, Y, detect
from ccdd.kernels import kernel

# Raise this with any change that gives a picture other descriptors: indexes and vocabularies record it.
EXTRACTOR_VERSION = 1
SIDE = 16
CELLS = 4
DIRECTIONS = 8
SIFT_SIZE = CELLS * CELLS * DIRECTIONS
SPACING_SIGMAS = 0.8
CLIP = 0.2
ORIENTATION_SIDE = 10
ORIENTATION_BINS = 36
SPIN_RINGS = 4
SPIN_TONES = 4
SPIN_SIZE = SPIN_RINGS * SPIN_TONES


def _offsets(side: int) -> tuple[F32, F32]:
    """Each sample's column and row, measured from the patch's centre."""
    v, u = np.indices((side, side), np.float32).reshape(2, -1) - np.float32((side - 1) / 2)
    return u, v


_U, _V = _offsets(SIDE)
_RADIUS = np.hypot(_U, _V)
_WINDOW = np.exp(-(_RADIUS**2) / (2 * (SIDE / 2) ** 2)).astype(np.float32)
_CURL_WINDOW = (np.exp(-(_RADIUS**2) / (2 * (SIDE / 4) ** 2)) / _RADIUS).astype(np.float32)
_RING = np.minimum(_RADIUS * 2 * SPIN_RINGS / SIDE, SPIN_RINGS).astype(np.int64)
_RING_SHARES = ((np.arange(SPIN_RINGS)[:, None] == _RING) / np.bincount(_RING)[:-1, None]).astype(np.float32)
_ORIENTATION_WINDOW = np.exp(-(np.hypot(*_offsets(ORIENTATION_SIDE)) ** 2) / (2 * 2.4**2)).astype(np.float32)
# How much of a row or column of samples goes to each cell.
_CELL_SHARES = np.maximum(
    0, 1 - np.abs((np.arange(SIDE) + 0.5) * CELLS / SIDE - 0.5 - np.arange(CELLS)[:, None])
).astype(np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Regions:
    """A picture's described regions. Angles run from the x axis towards y, which points down."""

    size_px: tuple[int, int]
    xy_px_n2: F32
    scale_px_n: F32
    angle_rad_n: F32
    flipped_n: Bool
    sift_nd: F32
    spin_nd: F32


def extract(grey: U8, quota: Quota, shunned_hw: Bool | None = None, *, flip: bool = True) -> Regions:
    """Detect and describe. Without `flip` the descriptors are plain SIFT."""
    return describe(detect(grey, quota, shunned_hw), (grey.shape[1], grey.shape[0]), flip=flip)


def describe(
    octaves: list[Octave], size_px: tuple[int, int], *, flip: bool, angle_rad_n: F32 | None = None
) -> Regions:
    """The octaves' regions, in their order. Each is turned to its dominant gradient, or as given."""
    count = sum(len(octave.regions_n5) for octave in octaves)
    geometry = np.empty((count, 3), np.float32)
    angle = np.full(count, np.nan, np.float32) if angle_rad_n is None else angle_rad_n
    sift, spin = np.empty((count, SIFT_SIZE), np.float32), np.empty((count, SPIN_SIZE), np.float32)
    flipped = np.empty(count, bool)
    part = slice(0, 0)
    for octave in octaves:
        part = slice(part.stop, part.stop + len(octave.regions_n5))
        geometry[part] = octave.regions_n5[:, [X, Y, SIGMA]] * octave.step_px
        _describe(
            octave.levels_lhw, octave.regions_n5, flip, angle[part], flipped[part], sift[part], spin[part]
        )
    return Regions(size_px, geometry[:, :2], geometry[:, 2], angle, flipped, sift, spin)


@kernel
def _describe(
    levels_lhw: F32, regions_n5: F32, flip: bool, angle_n: F32, flipped_n: Bool, sift_nd: F32, spin_nd: F32
) -> None:
    small = np.empty((ORIENTATION_SIDE + 2, ORIENTATION_SIDE + 2), np.float32)
    patch = np.empty((SIDE + 2, SIDE + 2), np.float32)
    field = np.empty((5, SIDE * SIDE), np.float32)
    scratch = np.empty(SIDE * SIDE * DIRECTIONS * 2, np.float32)
    for i in range(len(regions_n5)):
        image = levels_lhw[int(regions_n5[i, LEVEL])]
        x, y, spacing = regions_n5[i, X], regions_n5[i, Y], SPACING_SIGMAS * regions_n5[i, SIGMA]
        angle = float(angle_n[i])
        if math.isnan(angle):
            sample_patch(image, x, y, spacing, 0.0, small)
            gradient_field(small, field)
            angle = dominant_angle(field, scratch)
        sample_patch(image, x, y, spacing, angle, patch)
        gradient_field(patch, field)
        angle_n[i] = angle
        flipped_n[i] = flip and curl(field) < 0
        sift_histogram(field, flipped_n[i], scratch, sift_nd[i])
        spin_image(field, scratch, spin_nd[i])


@kernel
def sample_patch(image: F32, x: float, y: float, spacing: float, angle: float, patch: F32) -> None:
    """Bilinear samples on a turned grid around (x, y); the picture's border repeats outwards."""
    height, width = image.shape
    side = len(patch)
    pixels = image.reshape(-1)
    cos, sin = np.float32(spacing * math.cos(angle)), np.float32(spacing * math.sin(angle))
    half, zero = np.float32((side - 1) / 2), np.float32(0)
    last_x, last_y = np.float32(width - 1.001), np.float32(height - 1.001)
    one, stride = np.uint64(1), np.uint64(width)
    for row in range(side):
        v = np.float32(row) - half
        for column in range(side):
            u = np.float32(column) - half
            at_x = min(max(np.float32(x) + u * cos - v * sin, zero), last_x)
            at_y = min(max(np.float32(y) + u * sin + v * cos, zero), last_y)
            left, top = np.int32(at_x), np.int32(at_y)
            right_share, lower_share = at_x - np.float32(left), at_y - np.float32(top)
            # Unsigned indices spare Numba's test for negative ones.
            at = np.uint64(top * width + left)
            upper = pixels[at] + right_share * (pixels[at + one] - pixels[at])
            lower = pixels[at + stride] + right_share * (pixels[at + stride + one] - pixels[at + stride])
            patch[row, column] = upper + lower_share * (lower - upper)


# The rows of a gradient field. TURN is the gradient's direction, from 0 to 1.
DX, DY, MAGNITUDE, TURN, TONE = range(5)


@kernel
def gradient_field(patch: F32, field: F32) -> None:
    """The gradients of a patch's inner samples, row after row."""
    side = len(patch) - 2
    dx, dy, magnitude, turn, tone = field[DX], field[DY], field[MAGNITUDE], field[TURN], field[TONE]
    for row in range(side):
        for column in range(side):
            at = np.uint64(row * side + column)
            dx[at] = patch[row + 1, column + 2] - patch[row + 1, column]
            dy[at] = patch[row + 2, column + 1] - patch[row, column + 1]
            tone[at] = patch[row + 1, column + 1]
    for i in range(side * side):
        magnitude[i] = np.sqrt(dx[i] * dx[i] + dy[i] * dy[i])
        # An arctangent that vectorises, right to a quarter of a degree.
        across, down = abs(dx[i]), abs(dy[i])
        ratio = min(across, down) / (max(across, down) + np.float32(1e-12))
        part = ratio * (np.float32(0.125) + np.float32(0.04345) * (np.float32(1) - ratio))
        part = np.float32(0.25) - part if down > across else part
        part = np.float32(0.5) - part if dx[i] < 0 else part
        turn[i] = np.float32(1) - part if dy[i] < 0 else part


@kernel
def dominant_angle(field: F32, scratch: F32) -> float:
    """The peak of the smoothed histogram of gradient directions, in radians."""
    bins = ORIENTATION_BINS
    counts, smooth = scratch[: 3 * bins], scratch[3 * bins : 4 * bins + 2]
    counts[:] = 0
    for i in range(ORIENTATION_SIDE**2):
        position = field[TURN, i] * np.float32(bins)
        lower = int(position)
        weight = field[MAGNITUDE, i] * _ORIENTATION_WINDOW[i]
        counts[bins + lower % bins] += weight * (1 + lower - position)
        counts[bins + (lower + 1) % bins] += weight * (position - lower)
    for i in range(bins):
        counts[i] = counts[2 * bins + i] = counts[bins + i]
    for i in range(bins + 2):
        total = np.float32(0)
        for tap in range(7):
            total += np.float32(4 - abs(tap - 3)) * counts[bins - 4 + i + tap]
        smooth[i] = total
    peak = 1
    for i in range(2, bins + 1):
        if smooth[i] > smooth[peak]:
            peak = i
    before, at, after = smooth[peak - 1], smooth[peak], smooth[peak + 1]
    return (peak - 1 + 0.5 * (before - after) / min(before - 2 * at + after, -1e-12)) * 2 * math.pi / bins


@kernel
def curl(field: F32) -> float:
    total = np.float32(0)
    for i in range(SIDE * SIDE):
        total += (_U[i] * field[DY, i] - _V[i] * field[DX, i]) * field[MAGNITUDE, i] * _CURL_WINDOW[i]
    return float(total)


@kernel
def sift_histogram(field: F32, mirror: bool, scratch: F32, sift: F32) -> None:
    """RootSIFT by [cell row, cell column, direction]; `mirror` turns the patch over its own x axis."""
    line = SIDE * DIRECTIONS
    samples, rows = scratch[: SIDE * line], scratch[SIDE * line : (SIDE + CELLS) * line]
    scratch[: (SIDE + CELLS) * line] = 0
    for i in range(SIDE * SIDE):
        turn = np.float32(1) - field[TURN, i] if mirror else field[TURN, i]
        position = turn * np.float32(DIRECTIONS)
        lower = np.int32(position)
        weight = field[MAGNITUDE, i] * _WINDOW[i]
        upper_part = weight * (position - np.float32(lower))
        samples[np.uint64(i * DIRECTIONS + (lower & (DIRECTIONS - 1)))] = weight - upper_part
        samples[np.uint64(i * DIRECTIONS + ((lower + 1) & (DIRECTIONS - 1)))] = upper_part
    for cell_row in range(CELLS):
        for row in range(SIDE):
            share = _CELL_SHARES[cell_row, SIDE - 1 - row if mirror else row]
            if share > 0:
                for i in range(line):
                    rows[np.uint64(cell_row * line + i)] += share * samples[np.uint64(row * line + i)]
    energy = np.float32(1e-12)
    for cell in range(CELLS * CELLS):
        for direction in range(DIRECTIONS):
            total = np.float32(0)
            for column in range(SIDE):
                at = np.uint64(cell // CELLS * line + column * DIRECTIONS + direction)
                total += _CELL_SHARES[cell % CELLS, column] * rows[at]
            sift[cell * DIRECTIONS + direction] = total
            energy += total * total
    ceiling, mass = np.float32(CLIP) * np.sqrt(energy), np.float32(1e-12)
    for i in range(SIFT_SIZE):
        sift[i] = min(sift[i], ceiling)
        mass += sift[i]
    for i in range(SIFT_SIZE):
        sift[i] = np.sqrt(sift[i] / mass)


@kernel
def spin_image(field: F32, scratch: F32, spin: F32) -> None:
    """For each ring, a soft histogram of brightness in standard deviations from the patch's mean."""
    count = SIDE * SIDE
    tone = field[TONE]
    mean = variance = np.float32(0)
    for i in range(count):
        mean += tone[i] / np.float32(count)
    for i in range(count):
        variance += (tone[i] - mean) * (tone[i] - mean) / np.float32(count)
    gain, top = np.float32(1) / np.sqrt(variance + np.float32(1e-6)), np.float32(SPIN_TONES - 1)
    for tone_bin in range(SPIN_TONES):
        for i in range(count):
            position = min(max((tone[i] - mean) * gain + top / np.float32(2), np.float32(0)), top)
            scratch[i] = max(np.float32(1) - abs(position - np.float32(tone_bin)), np.float32(0))
        for ring in range(SPIN_RINGS):
            total = np.float32(0)
            for i in range(count):
                total += _RING_SHARES[ring, i] * scratch[i]
            spin[ring * SPIN_TONES + tone_bin] = total
