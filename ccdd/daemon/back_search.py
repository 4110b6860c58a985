"""Looks for new references in a feed's recent past, a little at a time, whenever the live feed leaves room.

Stored signatures say where to look. The stored packets around such places then go through a detector and
a tracker as if they were live, with the whole index, so that a find is proved and arbitrated like any other.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ccdd.airings.events import AiringEnded, AiringEvent
from ccdd.airings.record import ClockReading
from ccdd.airings.tracker import CUT_OFF_S, Tracker
from ccdd.daemon import parcel
from ccdd.daemon.index_view import IndexView
from ccdd.daemon.messages import FoundInPast, Message, Notice
from ccdd.daemon.progress import ProgressReport, ReportingRewinder
from ccdd.daemon.recent import Recent
from ccdd.daemon.relay import Relay, follows_gap
from ccdd.matching.detector import Detector
from ccdd.matching.proposer import Proposer
from ccdd.matching.stages import ALL_STAGES
from ccdd.video.source import Packet
from ccdd.video.tape import Tape

# By then, the live detector has seen the new reference if it is still on air.
HANDOVER_S = 6.0
# A search that meets a lost shard begins again after this long.
RETRY_S = 20.0
LEAD_IN_S = 20.0
# A copy is proved within this time of its first keyframe.
LEAD_OUT_S = 8.0

Steps = Iterator[None]
Content = TypeVar("Content")


class _Reader:
    """Passes over the parcels that cannot be read, and remembers them."""

    def __init__(self) -> None:
        self.unreadable: set[Path] = set()

    def read(self, part: Callable[[Path], Content], path: Path) -> Content | None:
        try:
            return part(path)
        except parcel.UNREADABLE:
            self.unreadable.add(path)
            return None


@dataclass(frozen=True, slots=True)
class _Parcel:
    path: Path
    label: parcel.Label


class BackSearch:
    def __init__(
        self, recent: Recent, index: IndexView, tell: Callable[[Message], None], progress: ProgressReport
    ) -> None:
        self._recent = recent
        self._index = index
        self._tell = tell
        self._progress = progress
        self._searched_number = recent.read_searched_number()
        self._due_at_s: float | None = None
        self._wanted_number = self._searched_number
        self._steps: Steps | None = None
        self._resting_until_s = 0.0

    def step(self) -> bool:
        """Do one keyframe's worth of work, if there is any. Returns whether there was."""
        if self._steps is None and time.monotonic() >= self._resting_until_s and self._is_due():
            self._steps = self._search()
        if self._steps is None:
            return False
        lapses = self._index.lapses
        try:
            is_over = next(self._steps, True)
        except Exception as error:
            # A new worker would meet the same parcels, and the feed would go unwatched until they expire.
            self._tell(Notice(f"a back-search failed with {type(error).__name__}."))
            is_over = True
        if self._index.lapses != lapses:
            self._due_at_s, self._steps, self._resting_until_s = None, None, time.monotonic() + RETRY_S
        elif is_over:
            self._end_search()
        return True

    def _end_search(self) -> None:
        self._searched_number, self._due_at_s, self._steps = self._wanted_number, None, None
        self._recent.write_searched_number(self._searched_number)

    def _is_due(self) -> bool:
        if not self._recent.is_on or self._index.newest_number == self._searched_number:
            return False
        if self._due_at_s is None:
            self._due_at_s, self._wanted_number = time.monotonic() + HANDOVER_S, self._index.newest_number
        return time.monotonic() >= self._due_at_s or self._recent.live_connection is None

    def _search(self) -> Steps:
        self._recent.flush()
        live_connection, reader, parcels = self._recent.live_connection, _Reader(), []
        for path in self._recent.paths:
            if label := reader.read(parcel.read_label, path):
                parcels.append(_Parcel(path, label))
            yield
        for connection, group in itertools.groupby(parcels, key=lambda one: one.label.connection):
            yield from self._search_connection(list(group), reader, is_live=connection == live_connection)
        # Those that have expired meanwhile are no loss.
        if lost := reader.unreadable.intersection(self._recent.paths):
            self._tell(Notice(f"back-search passed over {len(lost)} of its files, as missing or damaged."))

    def _search_connection(self, parcels: list[_Parcel], reader: _Reader, *, is_live: bool) -> Steps:
        proposer, replayed_s = Proposer(self._index.searcher, ALL_STAGES), -1.0
        on_air_s = parcels[-1].label.end_s - CUT_OFF_S if is_live else math.inf
        for one in parcels:
            known_number = max(self._searched_number, one.label.searched_number)
            if known_number >= self._wanted_number or one.label.vocabulary != self._index.fingerprint:
                continue
            signatures = reader.read(parcel.read_signatures, one.path) or {}
            for time_s, signature in signatures.items():
                if time_s <= replayed_s:
                    continue
                candidates = proposer.propose(signature, time_s, lambda _: [])
                if any(self._index.is_newer(guess.reference.id, known_number) for guess in candidates):
                    replay = _Replay(
                        parcels, reader, self._index, self._progress, max(time_s - LEAD_IN_S, 0.0)
                    )
                    for ended in replay.airings(time_s, time_s + LEAD_OUT_S):
                        if ended and self._is_news(ended, known_number, replayed_s, on_air_s):
                            self._tell(FoundInPast(ended.airing, ended.evidence_jpeg))
                        yield
                    replayed_s = replay.now_s
                yield

    def _is_news(self, ended: AiringEnded, known_number: int, replayed_s: float, on_air_s: float) -> bool:
        end_s = ended.airing.query_end
        # What is still on air is the live detector's to report.
        if (ended.interrupted and end_s >= on_air_s) or end_s <= replayed_s:
            return False
        names = (ended.airing.reference, *ended.airing.ambiguous_with)
        return any(self._index.is_newer(name, known_number) for name in names)


class _Replay:
    def __init__(
        self,
        parcels: Sequence[_Parcel],
        reader: _Reader,
        index: IndexView,
        progress: ProgressReport,
        from_s: float,
    ) -> None:
        self.now_s = from_s
        self._parcels = [one for one in parcels if one.label.end_s >= from_s]
        coding = parcels[0].label.coding
        self._source = Relay(coding, coding.new_context(), self._packets(reader))
        self._tape = Tape(self._source)
        rewinder = ReportingRewinder(self._tape, progress)
        self._detector = Detector(index.searcher, rewinder)
        self._tracker = Tracker(
            index.searcher, index.reference, rewinder, self._read_clock, itertools.count()
        )

    def airings(self, from_s: float, to_s: float) -> Iterator[AiringEnded | None]:
        """The airings that reach into these seconds, with None after each keyframe."""
        for keyframe in self._tape.keyframes(from_s):
            events, self.now_s = self._detector.push(keyframe), keyframe.time_s
            yield from _ended(self._tracker.advance(events, self._detector.open_copies(), self.now_s))
            yield None
            if self.now_s >= to_s and self._tracker.is_quiet:
                # The last keyframes may have begun a trial. A later replay can take it up.
                self.now_s -= LEAD_OUT_S / 2
                return
        yield from _ended(self._tracker.finish(self._detector.finish(), self._source.end_s))
        self.now_s = self._source.end_s

    def _packets(self, reader: _Reader) -> Iterator[Packet]:
        for one in self._parcels:
            for packet in reader.read(parcel.read_packets, one.path) or []:
                if self._source.end_s and follows_gap(packet, self._source.end_s):
                    self._tracker.note_gap(self._source.end_s, packet.time_s)
                yield packet

    def _read_clock(self, time_s: float) -> ClockReading:
        labels = [one.label for one in self._parcels]
        return next((label for label in labels if label.end_s >= time_s), labels[-1]).reading


def _ended(events: Iterator[AiringEvent]) -> Iterator[AiringEnded]:
    return (event for event in events if isinstance(event, AiringEnded))
