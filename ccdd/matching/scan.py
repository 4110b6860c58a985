"""Scanning a file: a feed that ends."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ccdd.errors import UnreadableVideoError
from ccdd.matching.detector import Detector
from ccdd.matching.events import Copy
from ccdd.matching.searcher import Searcher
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
    """The findings in one video track."""

    copies: list[Copy]
    seconds: float
    complete: bool
    keyframes: int
    detailed_keyframes: int
    track_count: int


def scan_file(searcher: Searcher, path: Path, stages: Stages = ALL_STAGES) -> Scan:
    """Examine every video track of a file. A bad file gives an outcome, not an exception."""
    try:
        parts = [_scan_track(searcher, path, 0, stages)]
        parts += [_scan_track(searcher, path, track, stages) for track in range(1, parts[0].track_count)]
    except UnreadableVideoError as error:
        return Scan.unreadable(path, str(error))
    if not any(part.keyframes for part in parts):
        return Scan.unreadable(path, "none of its frames can be decoded")
    copies = sorted((copy for part in parts for copy in part.copies), key=lambda copy: copy.query_start)
    complete = all(part.complete for part in parts)
    judged = complete and any(part.detailed_keyframes for part in parts)
    outcome: Outcome = "match" if copies else "clean" if judged else "inconclusive"
    return Scan(str(path), outcome, round(max(part.seconds for part in parts), 3), complete, tuple(copies))


def _scan_track(searcher: Searcher, path: Path, track: int, stages: Stages) -> _Part:
    with open_file(path, track) as source:
        tape = Tape(source)
        detector = Detector(searcher, tape, stages)
        events = [
            event for keyframe in tape.keyframes() for event in detector.push(keyframe)
        ] + detector.finish()
        copies = [event.copy for event in events if event.kind == "ended"]
        return _Part(
            copies,
            source.end_s,
            source.complete,
            detector.keyframes,
            detector.detailed_keyframes,
            source.track_count,
        )
