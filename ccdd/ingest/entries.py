"""Decodes a reference in full, and makes what the index keeps of it."""

import itertools
import math
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from ccdd.arrays import U8, Bool
from ccdd.errors import UnreadableVideoError
from ccdd.features.signature import MIN_POINTS, reference_points
from ccdd.features.vocabulary import Vocabulary
from ccdd.index.catalogue import Reference
from ccdd.index.keyframes import Keyframe
from ccdd.index.proxies import ProxyEncoder, proxy_fps, proxy_size
from ccdd.index.writing import Entry
from ccdd.video.decoder import all_pictures
from ccdd.video.picture import resize
from ccdd.video.planner import SLOT_S
from ccdd.video.source import open_file

SHORTEST_GAP_S = 0.4
# A keyframe is due early once the picture correlates less than this with the last one.
MIN_LIKENESS = 0.6
GRAPHIC_WINDOW_PX = (7, 7)
UNCHANGED_LEVELS = 2
MOST_GRAPHICS_SHARE = 0.55


class KeyframeChooser:
    """One keyframe per slot, and more at cuts and in fast motion."""

    def __init__(self) -> None:
        self._last_s = -math.inf
        self._last_proxy: U8 | None = None

    def takes(self, time_s: float, proxy: U8) -> bool:
        gap_s = time_s - self._last_s
        if gap_s < SHORTEST_GAP_S or (gap_s < SLOT_S - 1e-3 and self._likeness(proxy) >= MIN_LIKENESS):
            return False
        self._last_s, self._last_proxy = time_s, proxy
        return True

    def _likeness(self, proxy: U8) -> float:
        assert self._last_proxy is not None
        return cv2.matchTemplate(self._last_proxy, proxy, cv2.TM_CCOEFF_NORMED).item()


class GraphicsFinder:
    """Finds what stands still while the rest moves. A logo or a banner says nothing of the moment."""

    def __init__(self, first: U8) -> None:
        self._earlier = first
        self._graphics = np.zeros(first.shape, bool)

    def mask(self, grey: U8) -> Bool:
        def differs(other: U8) -> Bool:
            return cv2.blur(cv2.absdiff(grey, other), GRAPHIC_WINDOW_PX) > UNCHANGED_LEVELS

        detailed = differs(cast(U8, cv2.blur(grey, GRAPHIC_WINDOW_PX)))
        still = detailed & ~differs(self._earlier)
        # While nearly everything stands still, only what was already known for a graphic is one.
        rest_moves = np.count_nonzero(still) < MOST_GRAPHICS_SHARE * np.count_nonzero(detailed)
        self._earlier, self._graphics = grey, still if rest_moves else still & self._graphics
        return cv2.blur(self._graphics.astype(np.float32), GRAPHIC_WINDOW_PX) > 0.2


def read_entry(path: Path, sha256: str, vocabulary: Vocabulary, threads: int = 1) -> tuple[Entry, bool]:
    """The entry, and whether the whole file could be read."""
    # Frames wait for those they lean on, so it takes more threads than cores to keep the cores busy.
    decoding_threads = 2 * threads + 1 if threads > 1 else 1
    with open_file(path) as source:
        pictures = (picture for picture in all_pictures(source, decoding_threads) if picture.time_s >= 0)
        if (first := next(pictures, None)) is None:
            raise UnreadableVideoError("none of its frames can be decoded")
        size_px = (first.grey.shape[1], first.grey.shape[0])
        encoder = ProxyEncoder(proxy_size(size_px), proxy_fps(source.fps))
        chooser, graphics = KeyframeChooser(), GraphicsFinder(first.grey)
        keyframes: list[Keyframe] = []
        for picture in itertools.chain([first], pictures):
            proxy = resize(picture.grey, proxy_size(size_px))
            encoder.add(picture.time_s, proxy)
            if chooser.takes(picture.time_s, proxy):
                grey = resize(picture.grey, size_px)
                shunned = graphics.mask(grey)
                # Graphics show only now. Left in the first keyframe, they would draw all votes to it.
                if len(keyframes) == 1:
                    keyframes[0] = Keyframe(first.middle_s, reference_points(first.grey, vocabulary, shunned))
                keyframes.append(Keyframe(picture.middle_s, reference_points(grey, vocabulary, shunned)))
        keyframes = [keyframe for keyframe in keyframes if len(keyframe.points) >= MIN_POINTS]
        chunks = encoder.finish(source.end_s)
        reference = Reference(
            id=path.stem,
            source=str(path.resolve()),
            sha256=sha256,
            seconds=round(source.end_s, 3),
            size_px=size_px,
            keyframe_count=len(keyframes),
            proxy_fps=encoder.fps,
            proxy_frame_count=encoder.frame_count,
        )
        return Entry(reference, keyframes, chunks), source.complete
