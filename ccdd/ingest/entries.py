"""Decodes a reference in full, and makes what the index keeps of it."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from ccdd.arrays import U8, Bool
from ccdd.errors import UnreadableVideoError
from ccdd.features.signature import MIN_POINTS, reference_points
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import previews
from ccdd.index.entry import Recorder
from ccdd.index.keyframes import Keyframe
from ccdd.index.proxies import ProxyEncoder, proxy_fps, proxy_size
from ccdd.video.decoder import all_frames
from ccdd.video.picture import Picture, resize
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


@dataclass(frozen=True, slots=True)
class Measures:
    """The fields of a `Reference` that reading its file gives."""

    seconds: float
    size_px: tuple[int, int]
    proxy_fps: float
    proxy_frame_count: int
    complete: bool = True
    source_fps: float = 0.0


class KeyframeDescriber:
    """Records the points of the keyframes that have enough."""

    def __init__(self, first: Picture, vocabulary: Vocabulary, recorder: Recorder) -> None:
        self._vocabulary, self._recorder = vocabulary, recorder
        self._graphics = GraphicsFinder(first.grey)
        # Graphics show only at the second keyframe. Left in the first, they would draw all votes to it.
        self._first: Picture | None = None
        self._shunned: Bool | None = None

    def add(self, picture: Picture) -> None:
        is_first, self._shunned = self._shunned is None, self._graphics.mask(picture.grey)
        if is_first:
            self._first = picture
        else:
            self.finish()
            self._record(picture)

    def finish(self) -> None:
        if self._first:
            self._record(self._first)
            self._first = None

    def _record(self, picture: Picture) -> None:
        if len(points := reference_points(picture.grey, self._vocabulary, self._shunned)) >= MIN_POINTS:
            self._recorder.keyframe(Keyframe(picture.middle_s, points))


def read_video(path: Path, vocabulary: Vocabulary, recorder: Recorder, threads: int = 1) -> Measures:
    # Frames wait for those they lean on, so it takes more threads than cores to keep the cores busy.
    decoding_threads = 2 * threads + 1 if threads > 1 else 1
    with open_file(path) as source:
        frames = all_frames(source, decoding_threads)
        if (first := next(frames, None)) is None:
            raise UnreadableVideoError("none of its frames can be decoded")
        height, width = (opening := first.picture()).grey.shape
        size_px = (width, height)
        encoder = ProxyEncoder(proxy_size(size_px), proxy_fps(source.fps), recorder.proxy_chunk)
        chooser, describer = KeyframeChooser(), KeyframeDescriber(opening, vocabulary, recorder)
        next_preview_s = 0.0
        for frame in itertools.chain([first], frames):
            picture = frame.picture()
            proxy = resize(picture.grey, proxy_size(size_px))
            encoder.add(picture.time_s, proxy)
            if chooser.takes(picture.time_s, proxy):
                describer.add(replace(picture, grey=resize(picture.grey, size_px)))
            if frame.time_s >= next_preview_s - 1e-3:
                recorder.preview(frame.time_s, previews.encode(frame.rgb(previews.LONGEST_SIDE_PX)))
                next_preview_s = frame.time_s + previews.INTERVAL_S
        describer.finish()
        encoder.finish(source.end_s)
        return Measures(
            round(source.end_s, 3), size_px, encoder.fps, encoder.frame_count, source.complete, source.fps
        )
