"""Scanning a file: a feed that ends."""

import contextlib
from dataclasses import asdict, dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, Literal

from ccdd.errors import UnreadableVideoError
from ccdd.matching import slices
from ccdd.matching.detector import Detector
from ccdd.matching.events import Copy
from ccdd.matching.evidence import SHORTEST_COPY_S
from ccdd.matching.searcher import Searcher
from ccdd.matching.slices import Slice
from ccdd.matching.stages import ALL_STAGES, Stages
from ccdd.video.source import open_file
from ccdd.video.tape import Tape

Outcome = Literal["match", "clean", "inconclusive", "unreadable"]


@dataclass(frozen=True, slots=True)
class Scan:
    """What a file holds. What was not examined is never called clean."""

    query: str
    outcome: Outcome
    seconds: float
    complete: bool
    copies: tuple[Copy, ...] = ()
    error: str | None = None

    @classmethod
    def unreadable(cls, path: Path, cause: str) -> "Scan":
        return cls(str(path), "unreadable", 0.0, complete=False, error=cause)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True, slots=True)
class _Part:
    """The findings in one slice of one video track."""

    copies: list[Copy]
    end_s: float
    complete: bool
    keyframes: int
    detailed_keyframes: int


def scan_file(searcher: Searcher, path: Path, stages: Stages = ALL_STAGES, threads: int = 1) -> Scan:
    """Examine every video track of a file. A bad file gives an outcome, not an exception."""
    try:
        with open_file(path) as source:
            track_count, pieces = source.track_count, slices.cut(source.declared_s or 0.0, threads)
        tracks = [_scan_track(searcher, path, stages, track, pieces) for track in range(track_count)]
    except UnreadableVideoError as error:
        return Scan.unreadable(path, str(error))
    parts = [part for track in tracks for part in track]
    if not any(part.keyframes for part in parts):
        return Scan.unreadable(path, "none of its frames can be decoded")
    copies = [copy for track in tracks for copy in slices.join(part.copies for part in track)]
    copies.sort(key=lambda copy: (copy.query_start, copy.reference))
    seconds, complete = max(part.end_s for part in parts), all(part.complete for part in parts)
    judged = complete and seconds >= SHORTEST_COPY_S and any(part.detailed_keyframes for part in parts)
    outcome: Outcome = "match" if copies else "clean" if judged else "inconclusive"
    return Scan(str(path), outcome, round(seconds, 3), complete, tuple(copies))


def _scan_track(
    searcher: Searcher, path: Path, stages: Stages, track: int, pieces: list[Slice]
) -> list[_Part]:
    if len(pieces) == 1:
        return [_scan_slice(searcher, path, stages, track, pieces[0])]

    def scan_apart(piece: Slice) -> _Part:
        with contextlib.closing(searcher.for_another_thread()) as own:
            return _scan_slice(own, path, stages, track, piece)

    # Threads need no second start-up, and the decoder and the kernels run without the interpreter's lock.
    with ThreadPool(len(pieces)) as pool:
        return pool.map(scan_apart, pieces)


def _scan_slice(searcher: Searcher, path: Path, stages: Stages, track: int, piece: Slice) -> _Part:
    with open_file(path, track) as source:
        tape = Tape(source, piece.of(source.packets()))
        detector = Detector(searcher, tape, stages)
        events = [event for keyframe in tape.keyframes() for event in detector.push(keyframe)]
        copies = [event.copy for event in events + detector.finish() if event.kind == "ended"]
        # Only a slice that reads on to the end can tell whether the end is missing.
        complete = (
            source.complete
            if source.end_s < piece.end_s
            else not (source.damaged_packets or source.read_error)
        )
        return _Part(copies, source.end_s, complete, detector.keyframes, detector.detailed_keyframes)
