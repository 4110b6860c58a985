"""The detector's view of an index. It trades in plain arrays, so that the index may live elsewhere."""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from ccdd.arrays import U8
from ccdd.errors import UnknownReferenceError, UnusableIndexError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, keyframes, proxies
from ccdd.index.catalogue import Reference
from ccdd.index.keyframes import KEYFRAMES_PER_RECORD, Keyframe
from ccdd.index.segments import Segment
from ccdd.index.store import Table, open_store
from ccdd.index.writing import read_segments
from ccdd.matching.votes import Ballot

SHORTLIST = 24
KEYFRAMES_PER_REFERENCE = 4
# Past the shortlist, keyframes that rival the best still count: many references may hold the same footage.
RIVAL_SHARE = 0.6
CONSIDERED = 512


@dataclass(frozen=True, slots=True, eq=False)
class Hit:
    """A well-voted reference keyframe."""

    reference: Reference
    keyframe: Keyframe
    votes: float


class Searcher(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    def search(self, ballot: Ballot) -> list[Hit]:
        """The best-voted keyframes, best first."""

    def reference(self, reference_id: str) -> Reference | None:
        """As it is now, with its present labels."""

    def proxy_chunk(self, reference: Reference, position: int) -> U8:
        """A chunk's frames. Raises UnknownReferenceError once the reference is removed or replaced."""

    def for_another_thread(self) -> "Searcher":
        """A searcher serves one thread. The caller closes the new one."""

    def close(self) -> None: ...


class IndexSearcher:
    """Searches a local index, and sees its changes from one search to the next."""

    def __init__(self, path: Path, *, may_be_empty: bool = False) -> None:
        self._store = open_store(path)
        self.vocabulary = self._store.vocabulary
        self._take_snapshot()
        if not (self._segments or may_be_empty):
            self.close()
            raise UnusableIndexError(f"Index '{path}' is empty: it holds no reference that could be found.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def for_another_thread(self) -> "IndexSearcher":
        return IndexSearcher(self._store.path, may_be_empty=True)

    def close(self) -> None:
        self._segments: list[Segment] = []
        self._snapshot.close()

    def refresh(self) -> None:
        """Catch up with the index.

        Call it while idle too: an old view keeps freed pages from being reused.
        """
        if self._store.version != self._snapshot.version:
            self.close()
            self._take_snapshot()

    def search(self, ballot: Ballot) -> list[Hit]:
        self.refresh()
        hits: list[Hit] = []
        taken: Counter[int] = Counter()
        for votes, number, position in self._ranked(ballot):
            if len(hits) >= SHORTLIST and votes < RIVAL_SHARE * hits[0].votes:
                break
            if taken[number] < KEYFRAMES_PER_REFERENCE and (reference := self._findable(number)):
                taken[number] += 1
                record, place = divmod(position, KEYFRAMES_PER_RECORD)
                stored = self._snapshot.require(Table.KEYFRAMES.key(number, record))
                hits.append(Hit(reference, keyframes.unpack(stored, place), votes))
        return hits

    def reference(self, reference_id: str) -> Reference | None:
        self.refresh()
        return catalogue.by_id(self._snapshot, reference_id)

    def proxy_chunk(self, reference: Reference, position: int) -> U8:
        number = catalogue.number_of(self._snapshot, reference.id)
        if number is None or self._reference(number) != reference:
            raise UnknownReferenceError(f"Reference '{reference.id}' has left the index.")
        return proxies.decode_chunk(bytes(self._snapshot.require(Table.PROXY.key(number, position))))

    def _findable(self, number: int) -> Reference | None:
        reference = self._reference(number)
        return None if reference is None or reference.labels.disabled else reference

    def _take_snapshot(self) -> None:
        self._snapshot = self._store.snapshot()
        self._reference = functools.lru_cache(CONSIDERED)(
            functools.partial(catalogue.by_number, self._snapshot)
        )
        self._segments = list(read_segments(self._snapshot).values())

    def _ranked(self, ballot: Ballot) -> Iterator[tuple[float, int, int]]:
        """Votes, reference number and keyframe position, best first."""
        columns = [(np.empty(0, np.float32), np.empty(0, np.uint32), np.empty(0, np.int64))]
        for segment in self._segments:
            frames, scores = ballot.best_frames(segment, CONSIDERED)
            owners = np.searchsorted(segment.first_frame_r, frames, "right") - 1
            columns.append((scores, segment.reference_r[owners], frames - segment.first_frame_r[owners]))
        scores, numbers, positions = map(np.concatenate, zip(*columns, strict=True))
        order = np.argsort(-scores, kind="stable")[:CONSIDERED]
        return zip(scores[order].tolist(), numbers[order].tolist(), positions[order].tolist(), strict=True)
