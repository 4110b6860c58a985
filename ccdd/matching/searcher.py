"""The detector's view of an index. It trades in plain arrays, so that the index may live elsewhere."""

import bisect
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from ccdd.arrays import F32, U8
from ccdd.errors import UnknownReferenceError, UnusableIndexError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, keyframes, proxies
from ccdd.index.catalogue import Reference
from ccdd.index.keyframes import KEYFRAMES_PER_RECORD, Keyframe
from ccdd.index.segments import Segment
from ccdd.index.store import Table, Transaction, open_store
from ccdd.index.writing import read_segments
from ccdd.matching.shortlist import KEYFRAMES_PER_REFERENCE, LONGEST, Rank, best_places, leading, shortlist
from ccdd.matching.votes import Ballot


@dataclass(frozen=True, slots=True, eq=False)
class Hit:
    """A well-voted reference keyframe."""

    reference: Reference
    keyframe: Keyframe
    rank: Rank

    @property
    def votes(self) -> float:
        return self.rank.votes


class Searcher(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    def search(self, ballot: Ballot) -> list[Hit]:
        """The best-voted keyframes, best first."""

    def reference(self, reference_id: str) -> Reference | None:
        """As it is now, with its present labels."""

    def number_of(self, reference_id: str) -> int | None:
        """References are numbered as they are added."""

    def newest_number(self) -> int:
        """The highest of those numbers, or -1. It refreshes the searcher."""

    def refresh(self) -> None:
        """Call it while idle: an old view of the index keeps freed pages from being reused."""

    def proxy_chunk(self, reference: Reference, position: int) -> U8:
        """A chunk's frames. Raises UnknownReferenceError once the reference is removed or replaced."""

    def take_lapse(self) -> str | None:
        """Why an answer since the last call came from only part of the index, if one did.

        What was examined meanwhile must not be called clean.
        """

    def for_another_thread(self) -> "Searcher":
        """A searcher serves one thread. The caller closes the new one."""

    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True, slots=True, eq=False)
class _Tally:
    """The votes of one reference's keyframes."""

    number: int
    reference: Reference
    votes_f: F32
    rank: Rank


class IndexSearcher(Searcher):
    """Searches a local index, and sees its changes from one search to the next."""

    def __init__(self, path: Path, *, may_be_empty: bool = False) -> None:
        self._store = open_store(path)
        self._vocabulary = self._store.vocabulary
        self._newest_number: int | None = None
        self._take_snapshot()
        if self.is_empty and not may_be_empty:
            self.close()
            raise empty_index(path)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    @property
    def is_empty(self) -> bool:
        return not self._segments

    def for_another_thread(self) -> "IndexSearcher":
        return IndexSearcher(self._store.path, may_be_empty=True)

    def close(self) -> None:
        self._segments: list[Segment] = []
        self._snapshot.close()

    def refresh(self) -> None:
        if self._store.version != self._snapshot.version:
            self.close()
            self._take_snapshot()

    def search(self, ballot: Ballot) -> list[Hit]:
        self.refresh()
        # A reference that misses a shortlist of references has no keyframe on the real one.
        tallies = {tally.reference.id: tally for tally in leading(self._tallies(ballot), lambda t: t.rank)}
        ranks = (
            Rank(float(tally.votes_f[position]), reference_id, position)
            for reference_id, tally in tallies.items()
            for position in best_places(tally.votes_f, KEYFRAMES_PER_REFERENCE).tolist()
        )
        return [self._hit(tallies[rank.reference_id], rank) for rank in shortlist(ranks, lambda rank: rank)]

    def reference(self, reference_id: str) -> Reference | None:
        number = self.number_of(reference_id)
        return None if number is None else self._reference(number)

    def number_of(self, reference_id: str) -> int | None:
        self.refresh()
        return catalogue.number_of(self._snapshot, reference_id)

    def newest_number(self) -> int:
        self.refresh()
        if self._newest_number is None:
            self._newest_number = newest_number(self._snapshot)
        return self._newest_number

    def proxy_chunk(self, reference: Reference, position: int) -> U8:
        return proxies.decode_chunk(self.coded_chunk(reference, position))

    def coded_chunk(self, reference: Reference, position: int) -> bytes:
        number = catalogue.number_of(self._snapshot, reference.id)
        if number is None or self._reference(number) != reference:
            raise UnknownReferenceError(f"Reference '{reference.id}' has left the index.")
        return bytes(self._snapshot.require(Table.PROXY.key(number, position)))

    def take_lapse(self) -> None:
        return None

    def _take_snapshot(self) -> None:
        self._snapshot = self._store.snapshot()
        self._reference = functools.lru_cache(LONGEST)(functools.partial(catalogue.by_number, self._snapshot))
        self._segments = list(read_segments(self._snapshot).values())
        self._first_owner_s = np.cumsum([0, *(len(segment.reference_r) for segment in self._segments)])
        self._newest_number = None

    def _tallies(self, ballot: Ballot) -> Iterator[_Tally]:
        """The references that can be found and got a vote, by the votes of their best keyframe."""
        votes = [ballot.frame_scores(segment) for segment in self._segments]
        bests = map(np.maximum.reduceat, votes, (segment.first_frame_r for segment in self._segments))
        best_r = np.concatenate([np.empty(0, np.float32), *bests])
        for owner in np.argsort(-best_r)[: np.count_nonzero(best_r)]:
            place = self._first_owner_s.searchsorted(owner, "right") - 1
            segment, within = self._segments[place], owner - self._first_owner_s[place]
            number = int(segment.reference_r[within])
            if (reference := self._reference(number)) and not reference.labels.disabled:
                first = segment.first_frame_r[within]
                votes_f = votes[place][first : first + reference.keyframe_count]
                yield _Tally(number, reference, votes_f, Rank(float(best_r[owner]), reference.id, 0))

    def _hit(self, tally: _Tally, rank: Rank) -> Hit:
        record, place = divmod(rank.position, KEYFRAMES_PER_RECORD)
        stored = self._snapshot.require(Table.KEYFRAMES.key(tally.number, record))
        return Hit(tally.reference, keyframes.unpack(stored, place), rank)


def newest_number(transaction: Transaction) -> int:
    """Found by bisection, so that it stays cheap while a large index grows."""

    def is_past_all(number: int) -> bool:
        return next(transaction.keys(Table.REFERENCE.key(), Table.REFERENCE.key(number)), None) is None

    return bisect.bisect_left(range((1 << 32) - 1), True, key=is_past_all) - 1


def empty_index(path: Path) -> UnusableIndexError:
    return UnusableIndexError(f"Index '{path}' is empty: it holds no reference that could be found.")
