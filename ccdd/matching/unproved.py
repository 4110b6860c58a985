"""Claims from keyframes alone, as the published method makes them. It shows what the dense proof is worth."""

import itertools
from dataclasses import dataclass

from ccdd.arrays import F64
from ccdd.index.catalogue import Reference
from ccdd.matching.events import Copy, CopyEvent
from ccdd.matching.hough import MEMORY_S, OFFSET_TOLERANCE_S
from ccdd.matching.line import Line
from ccdd.matching.proposer import Candidate
from ccdd.video.picture import Picture
from ccdd.video.planner import SLOT_S


@dataclass(slots=True, eq=False)
class _Peak:
    number: int
    first_s: float
    last_s: float
    latest: Candidate
    height: float

    @property
    def line(self) -> Line:
        return Line.through(self.last_s, self.latest.reference_s, self.latest.slope)

    def copy(self) -> Copy:
        start_s, end_s = max(0.0, self.first_s - SLOT_S / 2), self.last_s + SLOT_S / 2
        score = self.height / (1 + self.height)
        return Copy.along(self.latest.reference, self.line, start_s, end_s, self.latest.placement, score)


class PeakClaimer:
    """Stands in for the Prover: every Hough peak is a copy, as long as its votes reach."""

    def __init__(self) -> None:
        self._peaks: list[_Peak] = []
        self._started: list[CopyEvent] = []
        self._numbers = itertools.count()

    def places(self, _reference: Reference) -> list[F64]:
        return []

    def open_copies(self) -> dict[int, Copy]:
        return {peak.number: peak.copy() for peak in self._peaks}

    def advance(self, _keyframe: Picture | None) -> list[CopyEvent]:
        return []

    def consider(self, keyframe: Picture, candidates: list[Candidate]) -> None:
        time_s = keyframe.time_s
        for candidate in {candidate.reference: candidate for candidate in reversed(candidates)}.values():
            for peak in self._peaks:
                on_line = abs(peak.line.reference_s(time_s) - candidate.reference_s) <= 2 * OFFSET_TOLERANCE_S
                if peak.latest.reference == candidate.reference and on_line:
                    peak.last_s, peak.latest, peak.height = (
                        time_s,
                        candidate,
                        peak.height + candidate.similarity,
                    )
                    break
            else:
                peak = _Peak(next(self._numbers), time_s, time_s, candidate, candidate.similarity)
                self._peaks.append(peak)
                self._started.append(CopyEvent("started", peak.number, peak.copy()))

    def release(self, now_s: float) -> list[CopyEvent]:
        over = [peak for peak in self._peaks if peak.last_s < now_s - MEMORY_S]
        self._peaks = [peak for peak in self._peaks if peak not in over]
        started, self._started = self._started, []
        return started + [CopyEvent("ended", peak.number, peak.copy()) for peak in over]
