"""What ccdd knows of a keyframe: its points, each with a word, a code, a phrase word and a place."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccdd.arrays import F32, I64, U8, U32, Bool
from ccdd.features.detector import Quota
from ccdd.features.fsift import Regions, extract
from ccdd.features.vocabulary import Vocabulary

# Large regions survive blur and shrinking, small ones cropping. A query keeps more, since it may hold more.
REFERENCE_QUOTA = Quota(count=195, size_exponent=0.9)
QUERY_QUOTA = Quota(count=520, size_exponent=1.0)
QUERY_WORDS_PER_POINT = 3
# A photo has no other keyframe to fall back on, as a reference or as a query.
PHOTO_QUOTA = Quota(count=1200, size_exponent=1.0)
# A keyframe with fewer points shows too little to be recognised.
MIN_POINTS = 8

# `mark` is the phrase word times two, plus one if F-SIFT mirrored the region.
POINT = np.dtype(
    [
        ("code", "<u4"),
        ("word", "<u2"),
        ("mark", "u1"),
        ("x", "u1"),
        ("y", "u1"),
        ("scale", "u1"),
        ("angle", "u1"),
    ]
)
Points = NDArray[Any]
_SCALE_STEPS_PER_OCTAVE = 32


@dataclass(frozen=True, slots=True, eq=False)
class Signature:
    """A query keyframe. Each point has its `k` nearest words, and a code for each."""

    size_px: tuple[int, int]
    geometry_n4: F32
    """x and y in pixels, the logarithm of the scale, and the angle in radians."""
    reduced_nd: F32
    word_nk: I64
    code_nk: U32
    mark_n: U8


def query_signature(
    grey: U8, vocabulary: Vocabulary, quota: Quota = QUERY_QUOTA, words_per_point: int = QUERY_WORDS_PER_POINT
) -> Signature:
    regions = extract(grey, quota, flip=bool(vocabulary.flip_invariant))
    return _quantise(regions, vocabulary, words_per_point)


def reference_points(
    grey: U8, vocabulary: Vocabulary, shunned_hw: Bool | None = None, quota: Quota = REFERENCE_QUOTA
) -> Points:
    """A reference keyframe in the compact form that the index keeps, sorted by word."""
    regions = extract(grey, quota, shunned_hw, flip=bool(vocabulary.flip_invariant))
    signature = _quantise(regions, vocabulary, 1)
    points = np.empty(len(signature.mark_n), POINT)
    points["code"], points["word"] = signature.code_nk[:, 0], signature.word_nk[:, 0]
    points["mark"] = signature.mark_n
    steps = np.rint(signature.geometry_n4 / _geometry_steps(signature.size_px)).astype(np.int64)
    points["x"], points["y"], points["scale"], points["angle"] = (steps % 256).T
    return points[np.argsort(points["word"], kind="stable")]


def point_geometry(points: Points, size_px: tuple[int, int]) -> F32:
    """The places of stored points, laid out as in `Signature.geometry_n4`."""
    return points.view(np.uint8).reshape(-1, POINT.itemsize)[:, -4:] * _geometry_steps(size_px)


def _geometry_steps(size_px: tuple[int, int]) -> F32:
    steps = [size_px[0] / 255, size_px[1] / 255, math.log(2) / _SCALE_STEPS_PER_OCTAVE, math.tau / 256]
    return np.array(steps, np.float32)


def _quantise(regions: Regions, vocabulary: Vocabulary, words_per_point: int) -> Signature:
    reduced = vocabulary.reduce(regions.sift_nd)
    words = vocabulary.nearest_words(reduced, words_per_point)
    geometry = np.column_stack([regions.xy_px_n2, np.log(regions.scale_px_n), regions.angle_rad_n])
    mark = vocabulary.phrase_words(regions.spin_nd) * np.uint8(2) + regions.flipped_n
    return Signature(regions.size_px, geometry, reduced, words, vocabulary.codes(reduced, words), mark)
