"""A piece is one of the detector's copies. An airing may come in several."""

import cv2
import numpy as np

from ccdd.arrays import F64
from ccdd.matching.events import Copy
from ccdd.matching.line import Line
from ccdd.matching.placement import CORNERS

LONGEST_DROPOUT_S = 5.0
# A splice may lose this much of a reference without leaving a hole in the stream.
LONGEST_SKIP_S = 2.0
EDGE_SLACK_S = 0.3
# Less than this, and one is an inset of the other.
SAME_FRAME_OVERLAP = 0.55


def line_of(piece: Copy) -> Line:
    middle_s = (piece.query_start + piece.query_end) / 2
    return Line.through(
        middle_s, (piece.reference_start + piece.reference_end) / 2, piece.pace or piece.speed
    )


def placement_of(piece: Copy) -> F64:
    corners = np.array(piece.placement, np.float32)
    return np.asarray(cv2.getPerspectiveTransform(CORNERS.astype(np.float32), corners), np.float64)


def fill_same_frame(first: Copy, second: Copy) -> bool:
    """Whether both take up the same part of the screen."""
    corners_242 = np.array([first.placement, second.placement]).clip(0, 1)
    low_22, high_22 = corners_242.min(axis=1), corners_242.max(axis=1)
    shared = (high_22.min(axis=0) - low_22.max(axis=0)).clip(0).prod()
    return bool(shared > SAME_FRAME_OVERLAP * (high_22 - low_22).prod(axis=1).max())


def continues(earlier: Copy, later: Copy) -> bool:
    """Whether the reference played on through a dropout, or stalled and resumed. A repeat does neither."""
    if (earlier.reference, earlier.mirrored) != (later.reference, later.mirrored):
        return False
    gap_s = later.query_start - earlier.query_end
    passed_s = (later.reference_start - earlier.reference_end) / earlier.speed
    played_on = abs(passed_s - gap_s) <= EDGE_SLACK_S
    resumed = gap_s <= LONGEST_DROPOUT_S and -2 * EDGE_SLACK_S <= passed_s <= gap_s + LONGEST_SKIP_S
    return (played_on or resumed) and fill_same_frame(earlier, later)
