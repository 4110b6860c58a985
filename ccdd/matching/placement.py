"""Where a reference's picture sits in the query's.

A placement is a homography from the reference to the query, both measured in fractions of their
width and height, so that it holds at any resolution.
"""

from typing import Any, cast

import cv2
import numpy as np

from ccdd.arrays import F32, F64, Bool

CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
_CORNERS_1N2 = CORNERS[None].astype(np.float32)
FIT_TOLERANCE_PX = 3.5
MATCHES_FOR_AFFINE = 8
MATCHES_FOR_PERSPECTIVE = 20
# A freer model is taken only when it explains this many times more matches.
FREER_MODEL_GAIN = 1.15
SMALLEST_AREA, LARGEST_AREA = 0.015, 24.0
MAX_FORESHORTENING = 2.0
SAME_PLACE_OVERLAP = 0.5
# A little larger than the picture, since OpenCV mishandles edges that coincide.
_QUERY_OUTLINE = (CORNERS * 1.0006 - 0.0003).astype(np.float32)


def to_pixels(size_px: tuple[int, int]) -> F64:
    """From fractions of a picture to its pixels, whose centres are whole numbers."""
    return np.array([[size_px[0], 0, -0.5], [0, size_px[1], -0.5], [0, 0, 1]])


def to_fractions(size_px: tuple[int, int]) -> F64:
    return np.array([[1 / size_px[0], 0, 0.5 / size_px[0]], [0, 1 / size_px[1], 0.5 / size_px[1]], [0, 0, 1]])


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
    return SMALLEST_AREA < cv2.contourArea(_outline(placement)) < LARGEST_AREA


def same_place(first: F64, second: F64) -> bool:
    """Whether, within the query's picture, the smaller lies mostly inside the larger."""
    (first_area, first_seen), (second_area, second_seen) = _seen(first), _seen(second)
    smaller = min(first_area, second_area)
    return (
        smaller > 0 and cv2.intersectConvexConvex(first_seen, second_seen)[0] > SAME_PLACE_OVERLAP * smaller
    )


def corner_shift(first: F64, second: F64) -> float:
    return float(np.abs(project(first, CORNERS) - project(second, CORNERS)).max())


def visible_share(placement: F64) -> float:
    """How much of the reference lies within the query's picture."""
    return _seen(placement)[0] / cv2.contourArea(_outline(placement))


def nestedness(placement: F64) -> float:
    """1 when either picture holds the other whole, as in a crop or an inset; less when it is shifted out."""
    return _seen(placement)[0] / min(1.0, cv2.contourArea(_outline(placement)))


def _seen(placement: F64) -> tuple[float, Any]:
    return cv2.intersectConvexConvex(_outline(placement), _QUERY_OUTLINE)


def covers(placement: F64, query_fractions_n2: F64) -> Bool:
    return (np.abs(project(np.linalg.inv(placement), query_fractions_n2) - 0.5) <= 0.52).all(axis=1)


def fit(reference_xy_m2: F32, query_xy_m2: F32, mirrored: bool) -> tuple[F64, int] | None:
    """The simplest homography in pixels that explains the matches, and how many it explains."""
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
            source, target, method=cv2.RANSAC, ransacReprojThreshold=FIT_TOLERANCE_PX, maxIters=100
        )
        if matrix is not None and inliers.sum() >= max(least, explained * FREER_MODEL_GAIN):
            best, explained = np.vstack([matrix, [0, 0, 1]])[:3] @ mirror, int(inliers.sum())
    return None if best is None else (best, explained)


def _outline(placement: F64) -> F32:
    return cast(F32, cv2.perspectiveTransform(_CORNERS_1N2, placement)[0])
