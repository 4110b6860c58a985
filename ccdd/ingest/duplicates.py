"""Which references share footage, and where. Each is scanned against the others, from the index alone."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ccdd.errors import CcddError, UnknownReferenceError
from ccdd.index import catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.store import Store, open_store
from ccdd.ingest.replay import Replay
from ccdd.matching.detector import Detector
from ccdd.matching.events import Copy
from ccdd.matching.searcher import IndexSearcher
from ccdd.matching.votes import Ballot
from ccdd.workers import Runner, run_jobs

# Anything shorter is a splinter of the passage beside it.
SHORTEST_S = 1.0


@dataclass(frozen=True, slots=True, order=True)
class Overlap:
    """A stretch that two references both show. `first` is the id that sorts first."""

    first: str
    second: str
    first_start: float
    first_end: float
    second_start: float
    second_end: float
    score: float
    mirrored: bool = False
    same_file: bool = False

    @classmethod
    def of(cls, query_id: str, copy: Copy) -> Self:
        sides = [
            (query_id, copy.query_start, copy.query_end),
            (copy.reference, copy.reference_start, copy.reference_end),
        ]
        first, second = sorted(sides)
        return cls(first[0], second[0], *first[1:], *second[1:], copy.score, copy.mirrored)

    def covers(self, other: "Overlap") -> bool:
        """Whether it takes in most of the other, on both timelines."""

        def most(start_s: float, end_s: float, other_start_s: float, other_end_s: float) -> bool:
            return min(end_s, other_end_s) - max(start_s, other_start_s) >= (other_end_s - other_start_s) / 2

        return most(self.first_start, self.first_end, other.first_start, other.first_end) and most(
            self.second_start, self.second_end, other.second_start, other.second_end
        )


def find_overlaps(
    store: Store,
    ids: Sequence[str] = (),
    cores: int = 1,
    on_progress: Callable[[float], None] = lambda _: None,
    run: Runner = run_jobs,
) -> list[Overlap]:
    """What these references share with any other, or all that is shared if none is named."""
    with store.read() as transaction:
        references = catalogue.references(transaction)
        chosen = [catalogue.require(transaction, name)[1] for name in dict.fromkeys(ids)] or references
    found = [
        overlap for overlap in _same_files(references) if not ids or {overlap.first, overlap.second} & {*ids}
    ]
    videos = [reference for reference in chosen if reference.keyframe_count and not reference.is_photo]
    done_s, total_s = 0.0, sum(video.seconds for video in videos)
    for seconds, overlaps in run(functools.partial(_scan, store.path), videos, cores, on_failure=_give_up):
        found += overlaps
        on_progress((done_s := done_s + seconds) / total_s)
    return _distinct(found)


class _OthersSearcher(IndexSearcher):
    """A reference would outvote every copy of itself."""

    def __init__(self, path: Path, own_id: str) -> None:
        super().__init__(path, may_be_empty=True)
        self._own_id = own_id

    def _tallies(self, ballot: Ballot) -> Iterator[Any]:
        return (tally for tally in super()._tallies(ballot) if tally.reference.id != self._own_id)


def _scan(index: Path, reference: Reference) -> tuple[float, list[Overlap]]:
    with _OthersSearcher(index, reference.id) as searcher, open_store(index).read() as transaction:
        try:
            replay = Replay(transaction, reference.id, searcher.vocabulary)
        except UnknownReferenceError:
            return reference.seconds, []
        detector = Detector(searcher, replay)
        events = [event for moment in replay.keyframes() for event in detector.push(*moment)]
        copies = [event.copy for event in events + detector.finish() if event.kind == "ended"]
    return reference.seconds, [
        Overlap.of(reference.id, copy) for copy in copies if copy.query_end - copy.query_start >= SHORTEST_S
    ]


def _give_up(reference: Reference, cause: str) -> tuple[float, list[Overlap]]:
    raise CcddError(f"Cannot compare reference '{reference.id}': {cause}. Run `ccdd-index check`.")


def _same_files(references: list[Reference]) -> Iterator[Overlap]:
    """Even those that are too short or too plain to be found."""
    alike = defaultdict(list)
    for reference in references:
        alike[reference.sha256].append(reference)
    for group in alike.values():
        for first, second in itertools.combinations(group, 2):
            yield Overlap(first.id, second.id, 0.0, first.seconds, 0.0, second.seconds, 1.0, same_file=True)


def _distinct(overlaps: Iterable[Overlap]) -> list[Overlap]:
    """Most are found from both sides. The longer account stands."""
    kept: defaultdict[tuple[str, str], list[Overlap]] = defaultdict(list)
    for overlap in sorted(overlaps, key=lambda o: (not o.same_file, o.first_start - o.first_end, o)):
        of_pair = kept[overlap.first, overlap.second]
        if not any(longer.covers(overlap) for longer in of_pair):
            of_pair.append(overlap)
    return sorted(itertools.chain.from_iterable(kept.values()))
