"""Synthetic references, for growing an index to hundreds of hours.

Their points are real: they come from warped views of photographs, a fifth of them with a logo and captions.
A shot is made of four quarters of different views. From keyframe to keyframe its points drift, as
a real shot's do: bits of their codes flip, some take their second-nearest word, and some are replaced.
"""

import cv2
import numpy as np

from ccdd.features.signature import reference_points
from ccdd.index.catalogue import Reference
from ccdd.index.entry import Entry
from ccdd.index.keyframes import Keyframe
from ccdd.index.proxies import FRAMES_PER_CHUNK, ProxyEncoder, proxy_size
from ccdd.video.picture import resize

SIZE_PX = (480, 270)
FPS = 25
KEYFRAMES_PER_HOUR = 3600
KEYFRAMES_PER_SHOT = 4
CHUNK_POOL = 200
WORDS = [
    "LIVE",
    "NEWS",
    "TONIGHT",
    "BREAKING",
    "WEATHER",
    "SPORT",
    "MARKETS",
    "EXCLUSIVE",
    "24",
    "REPORT",
    "CHANNEL",
]


class Distractors:
    def __init__(self, photo_folder, vocabulary, view_count, seed=0):
        self._rng = rng = np.random.default_rng(seed)
        photos = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(photo_folder.glob("*.jpg"))]
        self._quarters = [[], [], [], []]
        for _ in range(view_count):
            grey = _with_graphics(_view(photos[rng.integers(len(photos))], _corners(rng)), rng)
            points = reference_points(grey, vocabulary)
            quarter_n = (points["x"] >> 7) + 2 * (points["y"] >> 7)
            for quarter, pool in enumerate(self._quarters):
                pool.append(points[quarter_n == quarter])
        self._neighbour_w = vocabulary.nearest_words(vocabulary.centres_wd, 2)[:, 1].astype(np.uint16)
        self._chunks = [_chunk(photos[rng.integers(len(photos))], rng) for _ in range(CHUNK_POOL)]

    def hour(self, number):
        rng, keyframes = self._rng, []
        picks = np.zeros(4, int)
        for position in range(KEYFRAMES_PER_HOUR):
            renewed = slice(None) if position % KEYFRAMES_PER_SHOT == 0 else position % 4
            picks[renewed] = rng.integers(len(self._quarters[0]), size=4)[renewed]
            keyframes.append(
                np.concatenate([pool[pick] for pool, pick in zip(self._quarters, picks, strict=True)])
            )
        counts = [len(points) for points in keyframes]
        points = np.concatenate(keyframes)
        for _ in range(4):
            points["code"] ^= np.uint32(1) << rng.integers(32, size=len(points), dtype=np.uint32)
        strays = rng.random(len(points)) < 0.3
        points["word"][strays] = self._neighbour_w[points["word"][strays]]
        points = points[np.argsort(np.repeat(np.arange(len(counts)) << 16, counts) + points["word"])]
        parts = [part for part in np.split(points, np.cumsum(counts)[:-1]) if len(part)]
        keyframes = [Keyframe(position * 3600 / len(parts), part) for position, part in enumerate(parts)]
        frames = 3600 * FPS
        chunks = [self._chunks[pick] for pick in rng.integers(CHUNK_POOL, size=frames // FRAMES_PER_CHUNK)]
        name = f"synthetic-{number:04}"
        return Entry.of(
            Reference(name, name, name, 3600.0, SIZE_PX, len(keyframes), FPS, frames), keyframes, chunks
        )


def _corners(rng):
    """A random slanted, turned and perhaps mirrored window, in fractions of a photograph."""
    side, angle = rng.uniform(0.35, 0.9), rng.normal(0, 0.15)
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [rng.choice([-1, 1]), 0.75] * side / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return square @ turn + rng.uniform(side / 2, 1 - side / 2, 2) + rng.normal(0, 0.03 * side, (4, 2))


def _view(photo, corners):
    target = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32(SIZE_PX)
    warp = cv2.getPerspectiveTransform(np.float32(corners * photo.shape[::-1]), target)
    return cv2.warpPerspective(photo, warp, SIZE_PX, borderMode=cv2.BORDER_REFLECT)


def _with_graphics(grey, rng):
    if rng.random() < 0.2:
        cv2.rectangle(grey, (18, 14), (110, 56), 60, -1)
        cv2.putText(grey, f"TV{rng.integers(1, 4)}", (24, 46), cv2.FONT_HERSHEY_DUPLEX, 1.0, 255, 2)
        cv2.rectangle(grey, (0, 222), (480, 262), 35, -1)
        cv2.putText(grey, " ".join(rng.choice(WORDS, 4)), (14, 250), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    return grey


def _chunk(photo, rng):
    """Four seconds of proxy: a camera that moves over a photograph."""
    encoder, start, end = ProxyEncoder(proxy_size(SIZE_PX), FPS), _corners(rng), _corners(rng)
    for frame in range(FRAMES_PER_CHUNK):
        corners = start + (end - start) * 0.25 * frame / FRAMES_PER_CHUNK
        encoder.add(frame / FPS, resize(_view(photo, corners), proxy_size(SIZE_PX)))
    return encoder.finish(FRAMES_PER_CHUNK / FPS)[0]
