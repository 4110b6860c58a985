"""Where a reference's picture sits in the query's.

A placement is a homography from the reference to the query, both measured in fractions of their
width and height, so that it holds at any resolution.
"""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from ccdd.arrays import F32, F64, Bool
from ccdd.kernels import kernel

CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
_QUERY_OUTLINE = CORNERS.astype(np.float32)
FIT_TOLERANCE_PX, FIT_TOLERANCE_SCALES = 2.0, 0.8
MATCHES_FOR_AFFINE = 8
MATCHES_FOR_PERSPECTIVE = 20
# A freer model is taken only when it explains this many times more matches.
FREER_MODEL_GAIN = 1.15
SMALLEST_AREA, LARGEST_AREA = 0.015, 24.0
MAX_FORESHORTENING = 2.0
SAME_PLACE_OVERLAP = 0.5


def to_pixels(size_px: tuple[int, int]) -> F64:
    """From fractions of a picture to its pixels, whose centres are whole numbers."""
    return np.array([[size_px[0], 0, -0.5], [0, size_px[1], -0.5], [0, 0, 1]])


def to_fractions(size_px: tuple[int, int]) -> F64:
    return np.array([[1 / size_px[0], 0, 0.5 / size_px[0]], [0, 1 / size_px[1], 0.5 / size_px[1]], [0, 0, 1]])


def from_corners(corners: Sequence[tuple[float, float]]) -> F64:
    return cast(F64, cv2.getPerspectiveTransform(_QUERY_OUTLINE, np.array(corners, np.float32)))


def filling_placement(reference_px: Sequence[int], query_px: Sequence[int], *, mirrored: bool) -> F64:
    """The reference as large as it fits, in the middle."""
    wider = reference_px[0] / reference_px[1] * query_px[1] / query_px[0]
    width, height = min(1.0, wider) * (-1 if mirrored else 1), min(1.0, 1 / wider)
    return np.array([[width, 0, (1 - width) / 2], [0, height, (1 - height) / 2], [0, 0, 1]])


def project(homography: F64, xy_n2: F64 | F32) -> F64:
    projected = xy_n2 @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / projected[:, 2:]


def is_mirrored(placement: F64) -> bool:
    return bool(np.linalg.det(placement) * placement[2, 2] < 0)


def is_plausible(placement: F64) -> bool:
    across, down, origin = placement[2].tolist()
    depths = [(origin + lean) * origin for lean in (0, across, down, across + down)]
    if not min(depths) * MAX_FORESHORTENING > max(depths):
        return False
    return SMALLEST_AREA < _area(_outline(placement)) < LARGEST_AREA


def same_place(first: F64, second: F64) -> bool:
    """Whether, within the query's picture, the smaller lies mostly inside the larger."""
    seen = _clip(_outline(first), _QUERY_OUTLINE)
    smaller = min(_area(seen), _seen_area(second))
    return _area(_clip(seen, _outline(second))) > SAME_PLACE_OVERLAP * smaller


def corner_shift(first: F64, second: F64) -> float:
    return float(np.abs(project(first, CORNERS) - project(second, CORNERS)).max())


def visible_share(placement: F64) -> float:
    """How much of the reference lies within the query's picture."""
    return _seen_area(placement) / _area(_outline(placement))


def nestedness(placement: F64) -> float:
    """1 when either picture holds the other whole, as in a crop or an inset; less when it is shifted out."""
    return _seen_area(placement) / min(1.0, _area(_outline(placement)))


def covers(placement: F64, query_fractions_n2: F64, margin: float = 0.02) -> Bool:
    inside_n2 = (
        np.abs(project(np.linalg.inv(placement).astype(float), query_fractions_n2) - 0.5) <= 0.5 + margin
    )
    return inside_n2[:, 0] & inside_n2[:, 1]


def fit(reference_xy_m2: F32, query_xy_m2: F32, mirrored: bool, scale_px: float) -> tuple[F64, int] | None:
    """The simplest homography in pixels that explains the matches, and how many it explains.

    `scale_px` is the usual scale of their regions: the larger a region, the less sure its position.
    """
    tolerance_px = FIT_TOLERANCE_PX + FIT_TOLERANCE_SCALES * scale_px
    mirror = np.diag([-1.0 if mirrored else 1.0, 1.0, 1.0])
    source, target = reference_xy_m2 * mirror.diagonal()[:2].astype(np.float32), query_xy_m2.copy()
    models = [
        (2, cv2.estimateAffinePartial2D),
        (MATCHES_FOR_AFFINE, cv2.estimateAffine2D),
        (MATCHES_FOR_PERSPECTIVE, cv2.findHomography),
    ]
    best, explained = None, 0
    for least, estimate in models:
        if len(source) < max(least, explained * FREER_MODEL_GAIN):
            break
        matrix, inliers = estimate(  # type: ignore[operator]
            source, target, method=cv2.RANSAC, ransacReprojThreshold=tolerance_px, maxIters=100
        )
        if matrix is not None and inliers.sum() >= max(least, explained * FREER_MODEL_GAIN):
            best, explained = np.vstack([matrix, [0, 0, 1]])[:3] @ mirror, int(inliers.sum())
    return None if best is None else (best, explained)


def _outline(placement: F64) -> F32:
    return cast(F32, cv2.perspectiveTransform(_QUERY_OUTLINE[None], placement)[0])


def _seen_area(placement: F64) -> float:
    return _area(_clip(_outline(placement), _QUERY_OUTLINE))


def _area(polygon_n2: F32) -> float:
    return cv2.contourArea(polygon_n2) if len(polygon_n2) else 0.0


@kernel
def _clip(polygon_n2: F32, window_42: F32) -> F32:
    """The part of a convex polygon inside a convex window.

    OpenCV's goes wrong where edges nearly coincide.
    """
    centre_x, centre_y = (window_42[0, 0] + window_42[2, 0]) / 2, (window_42[0, 1] + window_42[2, 1]) / 2
    for edge in range(4):
        x, y = window_42[edge - 1, 0], window_42[edge - 1, 1]
        inward_x, inward_y = y - window_42[edge, 1], window_42[edge, 0] - x
        if (centre_x - x) * inward_x + (centre_y - y) * inward_y < 0:
            inward_x, inward_y = -inward_x, -inward_y
        kept, count = np.empty((2 * len(polygon_n2), 2), np.float32), 0
        for i in range(len(polygon_n2)):
            before, at = polygon_n2[i - 1], polygon_n2[i]
            depth_before = (before[0] - x) * inward_x + (before[1] - y) * inward_y
            depth = (at[0] - x) * inward_x + (at[1] - y) * inward_y
            if (depth_before < 0) != (depth < 0):
                share = depth / (depth - depth_before)
                kept[count, 0], kept[count, 1] = (
                    at[0] + share * (before[0] - at[0]),
                    at[1] + share * (before[1] - at[1]),
                )
                count += 1
            if depth >= 0:
                kept[count, 0], kept[count, 1] = at[0], at[1]
                count += 1
        polygon_n2 = kept[:count]
    return polygon_n2
