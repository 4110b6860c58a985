"""Sample footage, rendered from a seed: figures that wander before a painted set, under a drifting camera."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from ccdd.arrays import U8

FPS = 25
WIDTH, HEIGHT = 640, 360
SHOT_S = 4
_SET_MARGIN_PX = 90
_FIGURE_PX = 110


def clip(seed: int, seconds: float) -> Iterator[U8]:
    """RGB frames, with a cut every SHOT_S seconds."""
    for first in range(0, round(seconds * FPS), SHOT_S * FPS):
        number = seed * 10_000 + first
        yield from shot(number, number, min(SHOT_S, seconds - first / FPS))


def shot(set_seed: int, action_seed: int, seconds: float, *, fixed_camera: bool = False) -> Iterator[U8]:
    """One shot. The same set with another action is a look-alike: the same studio and cast, another take."""
    painter, director = np.random.default_rng([set_seed, 0]), np.random.default_rng([action_seed, 1])
    backdrop = _painting(painter, WIDTH + 2 * _SET_MARGIN_PX, HEIGHT + 2 * _SET_MARGIN_PX, 500)
    figures = [_painting(painter, _FIGURE_PX, _FIGURE_PX, 25) for _ in range(3)]
    disc = np.hypot(*(np.indices((_FIGURE_PX, _FIGURE_PX)) - _FIGURE_PX / 2)) < _FIGURE_PX / 2
    rates, phases = director.uniform(0.3, 0.9, (4, 2)), director.uniform(0, 2 * np.pi, (4, 2))
    for number in range(round(seconds * FPS)):
        camera, *walks = (1 + np.sin(rates * number / FPS + phases)) / 2
        left, top = np.rint((0.5 if fixed_camera else camera) * np.full(2, 2 * _SET_MARGIN_PX)).astype(int)
        frame = backdrop[top : top + HEIGHT, left : left + WIDTH].copy()
        for figure, walk in zip(figures, walks, strict=True):
            x, y = np.rint(walk * (WIDTH - _FIGURE_PX, HEIGHT - _FIGURE_PX)).astype(int)
            np.copyto(frame[y : y + _FIGURE_PX, x : x + _FIGURE_PX], figure, where=disc[..., None])
        yield frame


def mirrored(frames: Iterable[U8]) -> Iterator[U8]:
    return (frame[:, ::-1] for frame in frames)


def inset(
    frames: Iterable[U8], backgrounds: Iterable[U8], scale: float = 0.4, at: float = 0.9
) -> Iterator[U8]:
    """Picture in picture, `at` this share of the way from the top left to the bottom right."""
    width, height = round(WIDTH * scale), round(HEIGHT * scale)
    left, top = round((WIDTH - width) * at), round((HEIGHT - height) * at)
    for frame, background in zip(frames, backgrounds, strict=False):
        canvas = background.copy()
        canvas[top : top + height, left : left + width] = cv2.resize(
            frame, (width, height), interpolation=cv2.INTER_AREA
        )
        yield canvas


def write(
    path: Path,
    frames: Iterable[U8],
    *,
    fps: Fraction | int = FPS,
    codec: str = "libx264",
    options: Mapping[str, str] | None = None,
) -> Path:
    """Encode into the container that the suffix names; by default as H.264 with a key frame every 2 s."""
    with av.open(str(path), "w") as container:
        settings = {"preset": "veryfast", "crf": "24", "g": "50"} if options is None else dict(options)
        stream = cast(av.VideoStream, container.add_stream(codec, fps, options=settings))
        for number, rgb in enumerate(frames):
            if number == 0:
                stream.height, stream.width = rgb.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def _painting(rng: np.random.Generator, width: int, height: int, shapes: int) -> U8:
    """Shapes of all sizes, the large ones first, as in a natural picture."""
    canvas = np.full((height, width, 3), rng.integers(256, size=3), np.uint8)
    for radius_px in np.geomspace(min(width, height) / 3, 5, shapes):
        corners = rng.uniform(0, (width, height)) + rng.normal(0, radius_px * 0.7, (rng.integers(3, 7), 2))
        outline = cv2.convexHull(corners.astype(np.int32))
        cv2.fillConvexPoly(canvas, outline, rng.integers(256, size=3).tolist(), cv2.LINE_AA)
    return canvas
