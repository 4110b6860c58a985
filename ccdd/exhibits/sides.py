"""The pictures of each side at given times, in colour where there is any."""

import bisect
import functools
import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from ccdd.arrays import U8
from ccdd.cluster.library import Library
from ccdd.errors import UnreadableVideoError
from ccdd.index import previews
from ccdd.index.catalogue import Reference
from ccdd.index.proxies import FRAMES_PER_CHUNK
from ccdd.index.store import Store
from ccdd.ingest.jobs import Stamp
from ccdd.matching.searcher import Searcher
from ccdd.video.excerpt import frames_between
from ccdd.video.photo import read_photo
from ccdd.video.picture import resize

SIDE_PX = 512
# A larger original whose stamp has changed would take too long to identify.
MOST_HASHED_BYTES = 2_000_000_000
INSET_SHARE = 0.36


def of_video(path: Path, times_s: Sequence[float], track: int = 0) -> list[tuple[float, U8]]:
    """What is on screen at each of these rising times, and since when. Empty if nothing can be decoded."""
    shown: list[tuple[float, U8]] = []
    frames = itertools.chain(frames_between(path, times_s[0], times_s[-1], track), [None])
    for frame, following in itertools.pairwise(frames):
        due = bisect.bisect_left(times_s, following.time_s if following else math.inf) - len(shown)
        if frame and due > 0:
            shown += [(frame.time_s, frame.rgb(SIDE_PX))] * due
    return shown


class ReferenceSide:
    def __init__(self, searcher: Searcher, library: Library, reference: Reference) -> None:
        self._library = library
        self._reference = reference
        self._chunk = functools.lru_cache(1)(functools.partial(searcher.proxy_chunk, reference))
        self._has_original = _is_intact(reference)

    def at(self, times_s: Sequence[float]) -> tuple[list[U8], Literal["original", "index"]]:
        if self._has_original and (pictures := self._of_original(times_s)):
            return pictures, "original"
        return list(self._of_index(times_s)), "index"

    def _of_original(self, times_s: Sequence[float]) -> list[U8]:
        path = Path(self._reference.source)
        try:
            if self._reference.is_photo:
                return [read_photo(path)] * len(times_s)
            return [picture for _, picture in of_video(path, times_s)]
        except UnreadableVideoError:
            return []

    def _of_index(self, times_s: Sequence[float]) -> Iterator[U8]:
        """The proxy has the motion. The nearest preview is set into its corner, to show the real look."""
        reference = self._reference
        preview = self._preview(times_s[len(times_s) // 2])
        if preview is not None and reference.is_photo:
            yield from [preview] * len(times_s)
            return
        width, height = reference.size_px
        inset_px = round(width * INSET_SHARE), round(height * INSET_SHARE)
        inset = None if preview is None else resize(preview, inset_px)
        for time_s in times_s:
            frame = min(max(int(time_s * reference.proxy_fps), 0), reference.proxy_frame_count - 1)
            position, offset = divmod(frame, FRAMES_PER_CHUNK)
            grey = cv2.resize(self._chunk(position)[offset], (width, height), interpolation=cv2.INTER_CUBIC)
            picture = np.dstack([grey] * 3).astype(np.uint8, copy=False)
            if inset is not None:
                picture[-inset_px[1] - 2 :, -inset_px[0] - 2 :] = 255
                picture[-inset_px[1] :, -inset_px[0] :] = inset
            yield picture

    def _preview(self, time_s: float) -> U8 | None:
        jpeg = preview_jpeg(self._library, self._reference.id, time_s)
        return read_photo(jpeg) if jpeg else None


def preview_jpeg(library: Library, reference_id: str, time_s: float) -> bytes | None:
    def nearest(store: Store) -> bytes | None:
        with store.read() as transaction:
            found = previews.nearest(transaction, reference_id, time_s)
        return found[1] if found else None

    return library.read(reference_id, nearest)


def _is_intact(reference: Reference) -> bool:
    """Whether the file at the reference's source is still the one that was indexed."""
    path = Path(reference.source)
    try:
        stamp = Stamp.of(path.stat())
        if not path.is_file() or stamp.size_bytes != reference.source_bytes:
            return False
        if stamp.times == reference.source_stamp:
            return True
        if stamp.size_bytes > MOST_HASHED_BYTES:
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == reference.sha256
    except OSError:
        return False
