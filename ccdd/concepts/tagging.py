"""One video or picture to its shots' probabilities."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ccdd.arrays import U8
from ccdd.concepts.description import READ_AREA_PX, describe
from ccdd.concepts.errors import require_extra
from ccdd.concepts.keyframes import Shot
from ccdd.concepts.listed import listed_shots
from ccdd.concepts.model import Model
from ccdd.concepts.results import TaggedShot, Tagging
from ccdd.concepts.shot_list import ListedShot
from ccdd.concepts.thumbnails import Thumbnail, thumbnails
from ccdd.errors import UnreadableVideoError
from ccdd.video.decoder import all_frames
from ccdd.video.frame import Frame
from ccdd.video.photo import is_photo, read_photo
from ccdd.video.source import open_file

# Times noted from a player are rough. Beyond this they are in another unit, or of another video.
MAX_OVERRUN_S = 2.0
# Enough to tell a probability of a million to one from certainty, so that rankings seldom tie.
DECIMALS = 6


def tag_file(model: Model, path: Path, listed: Sequence[ListedShot] = (), threads: int = 1) -> Tagging:
    """Without listed shots, cuts are detected. A bad file gives a result with an error, not an exception."""
    try:
        if is_photo(path):
            probabilities = _probabilities(model, [read_photo(path, READ_AREA_PX)], [1.0])
            return Tagging(str(path), model.concepts, [TaggedShot(0.0, 0.0, probabilities)])
        return _tag_video(model, path, listed, threads)
    except UnreadableVideoError as error:
        return Tagging.failed(path, str(error))


def _tag_video(model: Model, path: Path, listed: Sequence[ListedShot], threads: int) -> Tagging:
    with open_file(path) as source:
        frames = thumbnails(all_frames(source, threads))
        shots = sorted(
            _tagged(model, shot) for shot in (listed_shots(frames, listed) if listed else _detected(frames))
        )
    if listed and source.complete:
        last = max(listed, key=lambda shot: shot.end_s if len(shots) == len(listed) else shot.start_s)
        if len(shots) < len(listed) or last.end_s > source.end_s + MAX_OVERRUN_S:
            raise UnreadableVideoError(
                f"it ends at {source.end_s:.2f} s, but line {last.line} of its shot list runs from "
                f"{last.start_s:g} to {last.end_s:g} s. Give this video's list, in seconds"
            )
    if not shots:
        raise UnreadableVideoError("no picture of it can be decoded")
    return Tagging(str(path), model.concepts, shots, source.complete)


def _detected(frames: Iterable[Thumbnail]) -> Iterator[Shot]:
    require_extra("scenedetect", "Finding a video's shots")
    from ccdd.concepts.cuts import detected_shots

    return detected_shots(frames)


def _tagged(model: Model, shot: Shot) -> TaggedShot:
    frames, shares = zip(*shot.keyframes, strict=True)
    probabilities = _probabilities(model, map(_rgb, frames), shares)
    return TaggedShot(round(shot.start_s, 3), round(shot.end_s, 3), probabilities)


def _rgb(frame: Frame) -> U8:
    """At the size at which pictures are read, unless it is smaller already."""
    sides_px = frame.stored.width * frame.pixel_aspect, frame.stored.height
    return frame.rgb(round(max(sides_px) * min(1, math.sqrt(READ_AREA_PX / math.prod(sides_px)))))


def _probabilities(model: Model, pictures: Iterable[U8], shares: Sequence[float]) -> tuple[float, ...]:
    probabilities_c = np.array(shares) @ model.probabilities([describe(rgb) for rgb in pictures])
    return tuple(probabilities_c.round(DECIMALS).tolist())
