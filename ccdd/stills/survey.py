"""A search of a proxy that needs no points: blurred frames have few, and a fixed camera's all look alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ccdd.arrays import F64, U8
from ccdd.matching.maps import Proxy, contrast_map
from ccdd.video.picture import halve, resize

# Reach and step: closely around each voted keyframe, and widely around the best one.
NEAR_S, FAR_S = (1.6, 0.08), (20.0, 0.16)
# Of the largest crop that has the picture's shape.
CROP_SCALES = np.geomspace(1, 0.45, 12)
SMALLEST_CROP_PX = 6
CROPS_KEPT = 3
# Added to the maps, or rounding noise would pass for a match in black frames.
FLOOR = np.float32(0.05)


class Crop(NamedTuple):
    correlation: float
    frame: int
    placement: F64


def likeliest_crops(proxy: Proxy, grey: U8, times_s: Sequence[float]) -> list[Crop]:
    """Where the picture fits best as an upright part of a frame near these times, the first above all."""
    frames = sorted(
        {*_around(proxy, times_s[0], *FAR_S)}.union(*(_around(proxy, t, *NEAR_S) for t in times_s))
    )
    return sorted(_best_crops(proxy, grey, frames), key=lambda crop: -crop.correlation)[:CROPS_KEPT]


def _around(proxy: Proxy, time_s: float, reach_s: float, step_s: float) -> list[int]:
    steps = round(reach_s / step_s)
    frames = proxy.frame_at(time_s) + proxy.frames_in(step_s) * np.arange(-steps, steps + 1)
    return frames[(frames >= 0) & (frames <= proxy.last_frame)].tolist()


def _best_crops(proxy: Proxy, grey: U8, frames: list[int]) -> Iterator[Crop]:
    """One for each size. The frames are halved and stacked, so that one call searches them all."""
    maps = np.array([contrast_map(halve(proxy.grey(frame))) for frame in frames]) + FLOOR
    count, height, width = maps.shape
    largest_px = np.array(grey.shape) * min(height / grey.shape[0], width / grey.shape[1])
    for rows, columns in {tuple(np.rint(largest_px * scale).astype(int).tolist()) for scale in CROP_SCALES}:
        if min(rows, columns) < SMALLEST_CROP_PX:
            continue
        part = contrast_map(resize(grey, (columns, rows)))
        scores = cv2.matchTemplate(maps.reshape(-1, width), part, cv2.TM_CCORR_NORMED)
        # Places that straddle two frames are left out.
        within = np.resize(scores, (count, height, scores.shape[1]))[:, : height - rows + 1]
        place, top, left = np.unravel_index(within.argmax(), within.shape)
        placement = np.array(
            [[width / columns, 0, -left / columns], [0, height / rows, -top / rows], [0, 0, 1]]
        )
        yield Crop(float(within[place, top, left]), frames[place], placement)
