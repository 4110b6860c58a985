"""Shots between the cuts that PySceneDetect finds."""

from collections import deque
from collections.abc import Iterable, Iterator

import cv2
from scenedetect import AdaptiveDetector, FrameTimecode

from ccdd.concepts.keyframes import Candidates, Shot
from ccdd.concepts.thumbnails import Thumbnail

SHORTEST_SHOT_S = 0.4
# A cut is a change that stands out among so many frames on either side, and is reported that much later.
WINDOW_FRAMES = 2
# The detector's own floor, for the mean change of hue, saturation and brightness between two frames.
LEAST_CHANGE = 15.0
# It wants a change three times that of the frames around. Since it costs an eighth of decoding a small frame,
# it is asked only about those that come near.
SUSPECT_RATIO = 2.5
# The detector only counts frames. Their times are ours.
_ANY_RATE = 25.0


def detected_shots(thumbnails: Iterable[Thumbnail]) -> Iterator[Shot]:
    """They cover the video from its first frame to its last, without gaps."""
    candidates, start_s, end_s = Candidates(), 0.0, 0.0
    for thumbnail, is_cut in with_cuts(thumbnails):
        frame = thumbnail.frame
        if is_cut and candidates.kept and frame.time_s - start_s >= SHORTEST_SHOT_S - 1e-3:
            yield candidates.shot(start_s, frame.time_s)
            candidates, start_s = Candidates(), frame.time_s
        candidates.offer(thumbnail)
        end_s = max(end_s, frame.time_s + frame.duration_s)
    if candidates.kept:
        yield candidates.shot(start_s, end_s)


def with_cuts(thumbnails: Iterable[Thumbnail]) -> Iterator[tuple[Thumbnail, bool]]:
    """Each frame, and whether a cut comes just before it."""
    window: deque[Thumbnail] = deque(maxlen=2 * WINDOW_FRAMES + 2)
    changes: deque[float] = deque(maxlen=2 * WINDOW_FRAMES + 1)
    before = None
    for thumbnail in _held(thumbnails):
        hsv = cv2.cvtColor(thumbnail.bgr, cv2.COLOR_BGR2HSV)
        changes.append(0.0 if before is None else cv2.norm(hsv, before, cv2.NORM_L1) / hsv.size)
        before = hsv
        window.append(thumbnail)
        if len(window) > WINDOW_FRAMES:
            change = changes[-1 - WINDOW_FRAMES]
            around = (sum(changes) - change) / (2 * WINDOW_FRAMES)
            suspect = change >= max(LEAST_CHANGE, SUSPECT_RATIO * around)
            yield window[-1 - WINDOW_FRAMES], suspect and _has_cut(window)


def _has_cut(window: Iterable[Thumbnail]) -> bool:
    """The detector's verdict on a frame rests on these frames alone."""
    detector = AdaptiveDetector(min_scene_len=0, window_width=WINDOW_FRAMES, min_content_val=LEAST_CHANGE)
    verdicts = [
        detector.process_frame(FrameTimecode(number, _ANY_RATE), thumbnail.bgr)
        for number, thumbnail in enumerate(window)
    ]
    return bool(verdicts[-1])


def _held(thumbnails: Iterable[Thumbnail]) -> Iterator[Thumbnail]:
    """The frames, with the last one and any that stays long on screen repeated to fill the detector's window.

    In a slide show of one frame for each picture, no change would otherwise stand out.
    """
    last = None
    for thumbnail in thumbnails:
        if last and thumbnail.frame.time_s - last.frame.time_s >= SHORTEST_SHOT_S:
            yield from [last] * WINDOW_FRAMES
        yield (last := thumbnail)
    if last:
        yield from [last] * WINDOW_FRAMES
