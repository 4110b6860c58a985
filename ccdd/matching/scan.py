"""Scanning a file: a feed that ends."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from pathlib import Path

from ccdd.errors import UnreadableVideoError, UnusableIndexError
from ccdd.index.catalogue import Reference
from ccdd.matching import slices
from ccdd.matching.bridging import bridge_damage
from ccdd.matching.detector import Detector
from ccdd.matching.events import Copy
from ccdd.matching.evidence import SHORTEST_COPY_S
from ccdd.matching.results import Outcome
from ccdd.matching.results import Scan as Scan
from ccdd.matching.searcher import Searcher
from ccdd.matching.slices import Slice
from ccdd.matching.stages import ALL_STAGES, Stages
from ccdd.video.limits import DEFAULT_LIMITS, LimitExceededError, Limits
from ccdd.video.source import open_file
from ccdd.video.tape import Tape

# A file may begin or end with a few frames that lean on others which are not in it.
MOST_BLANK_SAMPLES = 2
_PHOTO = "it is a still picture, not a video. Look it up with `ccdd find`"
SHORTEST_DELAY_S = 0.1


@dataclass(frozen=True, slots=True)
class _Part:
    """The findings in one slice of one video track."""

    copies: list[Copy]
    end_s: float
    delay_s: float
    complete: bool
    keyframes: int
    detailed_keyframes: int
    lapse: str | None
    """Why only part of the index was searched, if it was."""


def scan_file(
    searcher: Searcher,
    path: Path,
    stages: Stages = ALL_STAGES,
    threads: int = 1,
    *,
    limits: Limits = DEFAULT_LIMITS,
    on_progress: Callable[[float], object] | None = None,
) -> Scan:
    """Examine every video track of a file. A bad file gives an outcome, not an exception.

    `on_progress` hears the share that is done, from 0 to 1, after each keyframe and from any thread.
    What it raises ends the scan.
    """
    try:
        tracks = _FileScan(path, stages, limits, threads, on_progress).tracks(searcher)
    except LimitExceededError as error:
        return Scan.unreadable(path, str(error), error.limit)
    except UnreadableVideoError as error:
        from ccdd.video.photo import is_photo

        return Scan.unreadable(path, _PHOTO if is_photo(path) else str(error))
    parts = [part for track in tracks for part in track]
    if not any(part.keyframes for part in parts):
        return Scan.unreadable(path, "none of its frames can be decoded")
    copies = [
        replace(copy, track=number)
        for number, track in enumerate(tracks)
        for copy in _joined(track, searcher)
    ]
    copies.sort(key=lambda copy: (copy.query_start, copy.reference))
    lapse = next((part.lapse for part in parts if part.lapse), None)
    seconds, complete = max(part.end_s for part in parts), not lapse and all(part.complete for part in parts)
    judged = complete and seconds >= SHORTEST_COPY_S and any(part.detailed_keyframes for part in parts)
    outcome: Outcome = "match" if copies else "clean" if judged else "inconclusive"
    delay = round(parts[0].delay_s, 3) if parts[0].delay_s >= SHORTEST_DELAY_S else None
    return Scan(str(path), outcome, round(seconds, 3), complete, tuple(copies), lapse, picture_delay=delay)


def _joined(track: list[_Part], searcher: Searcher) -> list[Copy]:
    def look_up(reference_id: str) -> Reference | None:
        # What was found before a shard was lost is still reported.
        with contextlib.suppress(UnusableIndexError):
            return searcher.reference(reference_id)
        return None

    # The last frame of a slow reference may outlast the video.
    end_s = max(part.end_s for part in track)
    copies = [
        copy.spanning(copy.query_start, min(copy.query_end, end_s))
        for copy in slices.join(part.copies for part in track)
    ]
    return bridge_damage(copies, look_up, query_is_damaged=not all(part.complete for part in track))


class _FileScan:
    def __init__(
        self,
        path: Path,
        stages: Stages,
        limits: Limits,
        threads: int,
        on_progress: Callable[[float], object] | None,
    ) -> None:
        self._path, self._stages, self._limits, self._on_progress = path, stages, limits, on_progress
        with open_file(path, limits=limits) as source:
            self._track_count, self._pieces = (
                source.track_count,
                slices.cut(source.declared_s or 0.0, threads),
            )
        self._size_bytes = max(1, path.stat().st_size)
        self._done = {(track, piece): 0.0 for track in range(self._track_count) for piece in self._pieces}

    def tracks(self, searcher: Searcher) -> list[list[_Part]]:
        return [self._track(searcher, track) for track in range(self._track_count)]

    def _track(self, searcher: Searcher, track: int) -> list[_Part]:
        if len(self._pieces) == 1:
            return [self._slice(searcher, track, self._pieces[0])]

        def scan_apart(piece: Slice) -> _Part:
            with contextlib.closing(searcher.for_another_thread()) as own:
                return self._slice(own, track, piece)

        # Threads need no second start-up, and the decoder and the kernels run without the interpreter's lock.
        with ThreadPool(len(self._pieces)) as pool:
            return pool.map(scan_apart, self._pieces)

    def _slice(self, searcher: Searcher, track: int, piece: Slice) -> _Part:
        searcher.take_lapse()
        with open_file(self._path, track, limits=self._limits) as source:
            tape = Tape(source, piece.of(source.packets_from(piece.start_s)))
            detector = Detector(searcher, tape, self._stages)
            events = []
            first_bytes = None
            for keyframe in tape.keyframes():
                events += detector.push(keyframe)
                # Bytes measure the progress, since many files do not say how long they are.
                first_bytes = source.position_bytes if first_bytes is None else first_bytes
                share = (source.position_bytes - first_bytes) * len(self._pieces) / self._size_bytes
                self._tell_progress(track, piece, share)
            copies = [event.copy for event in events + detector.finish() if event.kind == "ended"]
            self._tell_progress(track, piece, 1.0)
            return _Part(
                copies,
                source.end_s,
                source.delay_s,
                source.complete and tape.blank_samples <= MOST_BLANK_SAMPLES,
                detector.keyframes,
                detector.detailed_keyframes,
                searcher.take_lapse(),
            )

    def _tell_progress(self, track: int, piece: Slice, share: float) -> None:
        self._done[track, piece] = min(max(share, self._done[track, piece]), 1.0)
        if self._on_progress:
            self._on_progress(sum(self._done.values()) / len(self._done))
