"""Follows the detector's copies on one connection, and gives each airing one start and one record."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ccdd import spans
from ccdd.airings import arbitration
from ccdd.airings.audit import audit, audit_span, dropout_flaws
from ccdd.airings.events import AiringEnded, AiringEvent, AiringRunning, AiringStarted, AiringWithdrawn
from ccdd.airings.evidence import evidence_jpeg
from ccdd.airings.flaws import Flaw
from ccdd.airings.pieces import LONGEST_DROPOUT_S, continues
from ccdd.airings.record import ReadClock
from ccdd.airings.reel import Reel
from ccdd.airings.run import ADVERT_S, Run
from ccdd.airings.versions import aired_version
from ccdd.errors import UnknownReferenceError
from ccdd.index.catalogue import Reference
from ccdd.matching.events import Copy, CopyEvent
from ccdd.matching.maps import Proxy, ProxyCache
from ccdd.matching.rewinding import Recording
from ccdd.matching.searcher import Searcher
from ccdd.spans import Span

# The detector may need this long to prove the piece after a dropout.
PROOF_S = 4.5
# Lost signal and finished airings are remembered for as long as the detector can rewind into them.
MEMORY_S = 60.0
LONGEST_REEL_S = ADVERT_S + 30.0
# A copy that ends this near the last frame may have gone on. The last frames often cannot be decoded.
CUT_OFF_S = 0.5

FindReference = Callable[[str], Reference | None]


@dataclass(slots=True, eq=False)
class _Slot:
    """Runs that claim the same seconds of the same screen. They share one alert."""

    runs: list[Run]
    alert: int | None = None


class Tracker:
    def __init__(
        self,
        searcher: Searcher,
        find_reference: FindReference,
        rewinder: Recording,
        read_clock: ReadClock,
        numbers: Iterator[int],
    ) -> None:
        """Alerts take their numbers from `numbers`."""
        self._searcher = searcher
        self._find_reference = find_reference
        self._rewinder = rewinder
        self._read_clock = read_clock
        self._numbers = numbers
        self._reel = Reel(rewinder)
        self._slots: list[_Slot] = []
        self._recorded: list[Run] = []
        self._gaps: list[Span] = []

    @property
    def is_quiet(self) -> bool:
        return not self._slots

    def note_gap(self, start_s: float, end_s: float) -> None:
        """These seconds never reached the detector."""
        self._gaps.append((start_s, end_s))

    def advance(
        self, events: Sequence[CopyEvent], open_copies: Mapping[int, Copy], now_s: float
    ) -> Iterator[AiringEvent]:
        """Take what the detector knows after the keyframe at `now_s`."""
        self._take(events, open_copies)
        # Alerts go out before the costly part.
        yield from self._announce()
        self._hold_frames(now_s)
        for slot in list(self._slots):
            over = [run for run in slot.runs if self._is_over(run, open_copies, now_s)]
            if len(over) == len(slot.runs):
                yield from self._settle(slot, math.inf)
                continue
            slot.runs = [
                run for run in slot.runs if not (run in over and arbitration.is_outrun(run, slot.runs))
            ]
            if slot.alert is not None:
                run = arbitration.leader(slot.runs)
                yield AiringRunning(slot.alert, run.airing(self._read_clock))
        self._recorded = [run for run in self._recorded if run.span[1] > now_s - MEMORY_S]
        self._gaps = [gap for gap in self._gaps if gap[1] > now_s - MEMORY_S]

    def finish(self, events: Sequence[CopyEvent], end_s: float) -> Iterator[AiringEvent]:
        """Take the detector's last events. The video ended at `end_s`."""
        self._take(events, {})
        yield from self._announce()
        self._hold_frames(end_s)
        for slot in list(self._slots):
            yield from self._settle(slot, end_s)

    def _runs(self) -> list[Run]:
        return [run for slot in self._slots for run in slot.runs]

    def _take(self, events: Sequence[CopyEvent], open_copies: Mapping[int, Copy]) -> None:
        latest = {event.number: event.copy for event in events} | dict(open_copies)
        for run in self._runs():
            run.pieces |= {number: latest[number] for number in run.pieces.keys() & latest.keys()}
        started = [event.number for event in events if event.kind == "started"]
        for number in sorted(started, key=lambda number: latest[number].query_start):
            self._add(number, latest[number])
        for run in self._runs():
            lost = (Flaw("unseen", *gap) for gap in self._gaps if gap[1] > run.span[0])
            run.flaws += [flaw for flaw in lost if flaw not in run.flaws]

    def _add(self, number: int, piece: Copy) -> None:
        proxies = ProxyCache(self._searcher)
        if run := next((run for run in self._runs() if continues(run.last, piece)), None):
            with contextlib.suppress(UnknownReferenceError):
                run.flaws += dropout_flaws(Proxy(proxies, run.reference), run.last, piece, self._rewinder)
            run.pieces[number] = piece
        elif reference := self._find_reference(piece.reference):
            run = Run(reference, self._read_clock(piece.query_start), None, {number: piece})
            with contextlib.suppress(UnknownReferenceError):
                run.evidence_jpeg = evidence_jpeg(
                    piece, Proxy(proxies, reference), self._searcher, self._rewinder
                )
            self._slots.append(_Slot([run]))

    def _announce(self) -> Iterator[AiringEvent]:
        """Join the slots that have come to overlap, and leave each with one alert."""
        for earlier, later in itertools.combinations(self._slots, 2):
            if any(itertools.starmap(arbitration.are_rivals, itertools.product(earlier.runs, later.runs))):
                alerts = sorted(slot.alert for slot in (earlier, later) if slot.alert is not None)
                yield from map(AiringWithdrawn, alerts[1:])
                later.runs, later.alert = earlier.runs + later.runs, min(alerts, default=None)
                earlier.runs = []
        self._slots = [slot for slot in self._slots if slot.runs]
        for slot in self._slots:
            run = arbitration.leader(slot.runs)
            if slot.alert is None and not arbitration.is_explained(run, self._recorded):
                slot.alert = next(self._numbers)
                yield AiringStarted(slot.alert, run.airing(self._read_clock), run.evidence_jpeg)

    def _hold_frames(self, now_s: float) -> None:
        wanted = [audit_span(run) for run in self._runs() if run.is_advert]
        self._reel.hold(spans.common(wanted, [(now_s - LONGEST_REEL_S, now_s)]))

    def _is_over(self, run: Run, open_copies: Mapping[int, Copy], now_s: float) -> bool:
        """Whether no further piece can be expected."""
        if run.pieces.keys() & open_copies.keys():
            return False
        watched_s = spans.length_s(spans.without([(run.span[1], now_s)], self._gaps))
        return run.reaches_end or watched_s >= LONGEST_DROPOUT_S + PROOF_S

    def _settle(self, slot: _Slot, video_end_s: float) -> Iterator[AiringEvent]:
        self._slots.remove(slot)
        proxies = ProxyCache(self._searcher)
        runs = [run for run in slot.runs if not arbitration.is_outrun(run, slot.runs)]
        for run in runs:
            if run.is_advert:
                with contextlib.suppress(UnknownReferenceError):
                    audit(run, Proxy(proxies, run.reference), self._reel)

        def tell_apart(first: Run, second: Run) -> Run | None:
            try:
                return aired_version(first, second, proxies, self._reel)
            except UnknownReferenceError:
                return None

        runs = [run for run in runs if not arbitration.is_explained(run, self._recorded)]
        alert = slot.alert
        for run, equals in sorted(arbitration.winners(runs, tell_apart), key=lambda winner: winner[0].span):
            airing = run.airing(self._read_clock, equals)
            if alert is None:
                yield AiringStarted(alert := next(self._numbers), airing)
            yield AiringEnded(alert, airing, run.evidence_jpeg, self._is_cut_off(run, video_end_s))
            self._recorded.append(run)
            alert = None
        if alert is not None:
            yield AiringWithdrawn(alert)

    def _is_cut_off(self, run: Run, video_end_s: float) -> bool:
        """Whether it was the signal that ended, so that the airing may have gone on unseen."""
        unseen = [*self._gaps, (video_end_s, math.inf)]
        return not run.reaches_end and any(
            start_s - CUT_OFF_S <= run.span[1] < end_s for start_s, end_s in unseen
        )
