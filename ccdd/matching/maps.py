"""Contrast maps.

What the proof compares. They keep a picture's shapes and drop its brightness and contrast.
"""

import math
from collections import OrderedDict
from collections.abc import Iterable
from typing import cast

import cv2
import numpy as np

from ccdd.arrays import F32, F64, U8
from ccdd.index.catalogue import Reference
from ccdd.index.proxies import FRAMES_PER_CHUNK, proxy_size
from ccdd.matching.placement import project, to_fractions, to_pixels
from ccdd.matching.searcher import Searcher
from ccdd.video.picture import halve

FINE_SIGMA_PX = 0.8
COARSE_SIGMA_PX = 2.5
# Detail much fainter than this many grey levels is noise, and stays near zero.
FAINT_CONTRAST = 1.5
MARGIN_PX = 2
CACHED_CHUNKS = 24
_WHOLE_PICTURE = np.ones((256, 256), np.uint8)


def blur(image: F32, sigma_px: float) -> F32:
    taps = 2 * math.ceil(2 * sigma_px) + 1
    return cast(F32, cv2.GaussianBlur(image, (taps, taps), sigma_px))


def band_and_contrast(grey: U8) -> tuple[F32, F32]:
    image = grey.astype(np.float32)
    band = blur(image, FINE_SIGMA_PX) - blur(image, COARSE_SIGMA_PX)
    return band, np.sqrt(blur(band * band, COARSE_SIGMA_PX) + FAINT_CONTRAST**2)


def contrast_map(grey: U8) -> F32:
    """The band-passed picture, divided by its local contrast."""
    return np.divide(*band_and_contrast(grey))


def query_map(grey: U8, placement: F64, size_px: tuple[int, int]) -> F32:
    return contrast_map(as_proxy(grey, placement, size_px))


def as_proxy(grey: U8, placement: F64, size_px: tuple[int, int]) -> U8:
    """The part of a query picture that the placement names, on a proxy's grid."""
    origin, across, down = project(placement, np.array([[0.5, 0.5], [0.6, 0.5], [0.5, 0.6]]))
    (a, b), (c, d) = across - origin, down - origin
    pixels_per_sample = 100 * abs(a * d - b * c) * grey.size / (4 * size_px[0] * size_px[1])
    while pixels_per_sample > 2.5:
        grey, pixels_per_sample = halve(grey), pixels_per_sample / 4
    # Sampling twice as finely and halving averages over each pixel's area, as the proxy's scaling did.
    double_px = (2 * size_px[0], 2 * size_px[1])
    warp = to_pixels((grey.shape[1], grey.shape[0])) @ placement @ to_fractions(double_px)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(grey, warp, double_px, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return halve(cast(U8, warped))


def visible_mask(placement: F64, size_px: tuple[int, int], shown: U8 = _WHOLE_PICTURE) -> F32:
    """1 where the proxy's grid lies within the `shown` part of the query picture, clear of all edges."""
    warp = to_pixels((shown.shape[1], shown.shape[0])) @ placement @ to_fractions(size_px)
    inside = cv2.warpPerspective(shown, warp, size_px, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    square = np.ones((2 * MARGIN_PX + 1,) * 2, np.uint8)
    return cv2.erode(inside, square, borderType=cv2.BORDER_CONSTANT, borderValue=0).astype(np.float32)


class ProxyCache:
    """The proxy chunks that were used last. A frame's map is made when it is first asked for."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._chunks: OrderedDict[tuple[Reference, int], tuple[U8, dict[int, F32]]] = OrderedDict()

    def chunk(self, reference: Reference, position: int) -> tuple[U8, dict[int, F32]]:
        """Its frames, and the maps made of them so far."""
        key = (reference, position)
        if key not in self._chunks:
            self._chunks[key] = self._searcher.proxy_chunk(reference, position), {}
            if len(self._chunks) > CACHED_CHUNKS:
                self._chunks.popitem(last=False)
        self._chunks.move_to_end(key)
        return self._chunks[key]


class Proxy:
    """One reference's maps, by frame. Frames past either end repeat the nearest one."""

    def __init__(self, cache: ProxyCache, reference: Reference) -> None:
        self._cache = cache
        self.reference = reference
        self.size_px = proxy_size(reference.size_px)
        self.fps = reference.proxy_fps
        self.last_frame = reference.proxy_frame_count - 1

    def frame_at(self, time_s: float) -> int:
        return min(max(math.floor(time_s * self.fps), 0), self.last_frame)

    def middle_s(self, frame: int) -> float:
        return (frame + 0.5) / self.fps

    def frames_in(self, duration_s: float) -> int:
        return max(1, round(duration_s * self.fps))

    def grey(self, frame: int) -> U8:
        position, offset = self._locate(frame)
        return self._cache.chunk(self.reference, position)[0][offset]

    def map(self, frame: int) -> F32:
        position, offset = self._locate(frame)
        frames, maps = self._cache.chunk(self.reference, position)
        if offset not in maps:
            maps[offset] = contrast_map(frames[offset])
        return maps[offset]

    def maps(self, frames: Iterable[int]) -> F32:
        return np.array([self.map(frame) for frame in frames])

    def _locate(self, frame: int) -> tuple[int, int]:
        return divmod(min(max(frame, 0), self.last_frame), FRAMES_PER_CHUNK)
