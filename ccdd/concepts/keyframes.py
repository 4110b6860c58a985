"""A shot's keyframes: its frames are clustered by colour layout, and each cluster gives its most typical."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from ccdd.arrays import F32, I64, U8
from ccdd.concepts.thumbnails import Thumbnail
from ccdd.features.clustering import k_means, nearest_centres
from ccdd.video.frame import Frame

MOST_CANDIDATES = 16
FIRST_STEP_S = 0.2
MOST_KEYFRAMES = 4
# A shot earns a further keyframe for every so many seconds. It bounds the cost of fast action.
SECONDS_PER_KEYFRAME = 3.0
# Layouts that differ by about this much in each coefficient show the same. BIC would split even noise.
LAYOUT_NOISE = 40.0
# So few points often start two centres in one cluster.
ATTEMPTS = 8
# The first coefficients in zigzag order, as rows and columns.
_ROWS, _COLUMNS = [0, 0, 1, 2, 1, 0], [0, 1, 0, 0, 1, 2]
_CHROMA_COEFFICIENTS = 3


class Keyframe(NamedTuple):
    frame: Frame
    share: float
    """How much of the shot it stands for."""


class Shot(NamedTuple):
    start_s: float
    end_s: float
    keyframes: list[Keyframe]


class Candidates:
    """An even sample of one shot's frames. Whenever it is full, every other one is dropped."""

    def __init__(self) -> None:
        self.kept: list[Thumbnail] = []
        self._step_s = FIRST_STEP_S

    def offer(self, thumbnail: Thumbnail) -> None:
        if self.kept and thumbnail.frame.time_s < self.kept[-1].frame.time_s + self._step_s - 1e-3:
            return
        self.kept.append(thumbnail)
        if len(self.kept) > MOST_CANDIDATES:
            del self.kept[1::2]
            self._step_s *= 2

    def shot(self, start_s: float, end_s: float) -> Shot:
        layouts_nd = np.stack([colour_layout(thumbnail.bgr) for thumbnail in self.kept])
        most = min(MOST_KEYFRAMES, 1 + int((end_s - start_s) / SECONDS_PER_KEYFRAME))
        return Shot(
            start_s, end_s, [Keyframe(self.kept[i].frame, share) for i, share in typical(layouts_nd, most)]
        )


def colour_layout(bgr: U8) -> F32:
    """MPEG-7's descriptor, unquantised: an 8×8 picture's lowest frequencies, 6 of luma and 3 per chroma."""
    blocks = cv2.cvtColor(cv2.resize(bgr, (8, 8), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2YCrCb)
    luma, *chromas = (
        cast(F32, cv2.dct(blocks[..., plane].astype(np.float32)))[_ROWS, _COLUMNS] for plane in range(3)
    )
    return np.concatenate([luma, *(chroma[:_CHROMA_COEFFICIENTS] for chroma in chromas)])


def typical(layouts_nd: F32, most: int) -> Sequence[tuple[int, float]]:
    """The layout nearest to each cluster's centre, and the cluster's share. BIC says how many there are."""
    clusterings = [np.zeros(len(layouts_nd), np.int64)] + [
        nearest_centres(layouts_nd, k_means(layouts_nd, count, seed=0, attempts=ATTEMPTS))
        for count in range(2, min(most, len(layouts_nd)) + 1)
    ]
    cluster_n = max(clusterings, key=lambda cluster_n: _bic(layouts_nd, cluster_n))
    spread_n = _squared_distances_to_centres(layouts_nd, cluster_n)
    members_kn = np.unique(cluster_n)[:, None] == cluster_n
    return sorted(
        (int(np.where(members, spread_n, np.inf).argmin()), float(members.mean())) for members in members_kn
    )


def _bic(layouts_nd: F32, cluster_n: I64) -> float:
    """Of a mixture of round Gaussians of one size, but for a constant. Higher is better."""
    count, size = layouts_nd.shape
    populations = np.unique(cluster_n, return_counts=True)[1]
    variance = _squared_distances_to_centres(layouts_nd, cluster_n).mean() / size + LAYOUT_NOISE**2
    likelihood = populations @ np.log(populations / count) - count * size / 2 * math.log(variance)
    return float(likelihood - len(populations) * (size + 1) / 2 * math.log(count))


def _squared_distances_to_centres(layouts_nd: F32, cluster_n: I64) -> F32:
    together_nn = (cluster_n[:, None] == cluster_n).astype(np.float32)
    return ((layouts_nd - together_nn @ layouts_nd / together_nn.sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
