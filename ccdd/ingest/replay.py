"""A stored reference played back as a query: its proxy gives the pictures, and its keyframes the points."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ccdd.features.signature import POINT, QUERY_WORDS_PER_POINT, Points, Signature, point_geometry
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, proxies
from ccdd.index.entry import Entry, StoredRecords
from ccdd.index.proxies import FRAMES_PER_CHUNK
from ccdd.index.store import Table, Transaction
from ccdd.video.picture import Picture, resize
from ccdd.video.planner import SLOT_S

GLIMPSE_S = 0.5
CACHED_CHUNKS = 4


class Replay:
    """It is the detector's rewinder too."""

    def __init__(self, transaction: Transaction, reference_id: str, vocabulary: Vocabulary) -> None:
        self._transaction, self._vocabulary = transaction, vocabulary
        self._number, self._reference = catalogue.require(transaction, reference_id)
        self._chunk = functools.lru_cache(CACHED_CHUNKS)(
            lambda position: proxies.decode_chunk(
                bytes(transaction.require(Table.PROXY.key(self._number, position)))
            )
        )
        self._now = -1

    def keyframes(self) -> Iterator[tuple[Picture, Signature]]:
        """At a query's pace: stretches without detail get keyframes without points."""
        fps, last = self._reference.proxy_fps, self._reference.proxy_frame_count - 1
        slot = round(SLOT_S * fps)
        records = StoredRecords(self._transaction, self._number, (Table.KEYFRAMES,))
        for keyframe in Entry(self._reference, records).keyframes():
            frame = min(int(keyframe.time_s * fps), last)
            while frame - self._now > 1.5 * slot:
                yield self._moment(self._now + slot, np.empty(0, POINT))
            if self._now < 0 or frame - self._now >= slot / 2:
                yield self._moment(frame, keyframe.points)
        self._now = last

    def between(self, start_s: float, end_s: float) -> Sequence[Picture]:
        fps, count = self._reference.proxy_fps, self._reference.proxy_frame_count
        frames = range(int(max(0.0, start_s) * fps), math.ceil(min(count - 1, end_s * fps)) + 1)
        return [self._picture(frame) for frame in frames if start_s <= frame / fps < end_s]

    def glimpse(self, picture: Picture) -> Sequence[Picture]:
        return self.between(math.nextafter(picture.time_s, math.inf), picture.time_s + GLIMPSE_S)

    def _moment(self, frame: int, points: Points) -> tuple[Picture, Signature]:
        self._now, size_px = frame, self._reference.size_px
        reduced = self._vocabulary.reconstruct(points["word"], points["code"])
        words = self._vocabulary.nearest_words(reduced, QUERY_WORDS_PER_POINT)
        codes = self._vocabulary.codes(reduced, words)
        signature = Signature(
            size_px, point_geometry(points, size_px), reduced, words, codes, points["mark"].copy()
        )
        return self._picture(frame), signature

    def _picture(self, frame: int) -> Picture:
        position, place = divmod(frame, FRAMES_PER_CHUNK)
        fps = self._reference.proxy_fps
        return Picture(frame / fps, 1 / fps, resize(self._chunk(position)[place], self._reference.size_px))
