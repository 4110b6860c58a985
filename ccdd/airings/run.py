"""A run: the pieces of one reference that make one airing, unless another reference fits them better."""

import itertools
from dataclasses import dataclass, field

from ccdd import spans
from ccdd.airings.flaws import SHORTEST_FLAW_S, Flaw
from ccdd.airings.pieces import EDGE_SLACK_S, fill_same_frame, line_of
from ccdd.airings.record import Airing, ClockReading, Fault, ReadClock
from ccdd.index.catalogue import Reference
from ccdd.matching.events import Copy
from ccdd.spans import Span

# References up to this long are billed as adverts, and proved in every frame.
ADVERT_S = 95.0


@dataclass(slots=True, eq=False)
class Run:
    reference: Reference
    first_reading: ClockReading
    evidence_jpeg: bytes | None
    pieces: dict[int, Copy] = field(default_factory=dict)
    """By the detector's number, in order of time."""
    flaws: list[Flaw] = field(default_factory=list)
    audited: Span | None = None
    """Its start and end, once every frame has been proved."""

    @property
    def is_advert(self) -> bool:
        return not self.reference.is_photo and self.reference.seconds <= ADVERT_S

    @property
    def first(self) -> Copy:
        return next(iter(self.pieces.values()))

    @property
    def last(self) -> Copy:
        return next(reversed(self.pieces.values()))

    @property
    def span(self) -> Span:
        return self.audited or (self.first.query_start, self.last.query_end)

    @property
    def shown(self) -> list[Span]:
        """The seconds of the feed that show the reference."""
        return spans.without([self.span], (flaw.span for flaw in self.flaws))

    @property
    def shown_s(self) -> float:
        return spans.length_s(self.shown)

    @property
    def reference_span(self) -> Span:
        start_s, end_s = self.span
        return self._in_reference(self.first, start_s), self._in_reference(self.last, end_s)

    @property
    def reaches_end(self) -> bool:
        return self.reference_span[1] >= self.reference.seconds - EDGE_SLACK_S

    @property
    def is_whole(self) -> bool:
        """From the reference's start to its end, with or without faults."""
        return self.reference_span[0] <= EDGE_SLACK_S and self.reaches_end

    def piece_at(self, time_s: float) -> Copy:
        """The piece whose line holds at this time."""
        begun = (piece for piece in reversed(self.pieces.values()) if piece.query_start <= time_s)
        return next(begun, self.first)

    def shared_s(self, other: "Run") -> float:
        """For how long both claim the same part of the screen."""
        if not fill_same_frame(self.last, other.last):
            return 0.0
        return spans.length_s(spans.common(self.shown, other.shown))

    def airing(self, read_clock: ReadClock, ambiguous_with: tuple[str, ...] = ()) -> Airing:
        start_s, end_s = self.span
        # A clock is known better with time, but over a long airing it may drift or be set.
        at_start = read_clock(start_s) if end_s - start_s <= ADVERT_S else self.first_reading
        at_end = read_clock(end_s)
        faults, (reference_start_s, reference_end_s) = self._faults(), self.reference_span
        spoiled = ((fault.reference_start, fault.reference_end) for fault in faults)
        shown_s = spans.length_s(spans.without([self.reference_span], spoiled))
        main = max(self.pieces.values(), key=lambda piece: piece.query_end - piece.query_start)
        return Airing(
            reference=self.reference.id,
            start_utc=round(at_start.zero_utc + start_s, 3),
            end_utc=round(at_end.zero_utc + end_s, 3),
            clock=at_end.name if at_end.name == at_start.name else "host",
            query_start=round(start_s, 3),
            query_end=round(end_s, 3),
            reference_start=round(reference_start_s, 3),
            reference_end=round(reference_end_s, 3),
            reference_seconds=self.reference.seconds,
            share=1.0 if self.reference.is_photo else round(shown_s / self.reference.seconds, 3),
            score=main.score,
            speed=main.speed,
            mirrored=main.mirrored,
            placement=main.placement,
            faults=faults,
            every_frame_proved=self.audited is not None,
            ambiguous_with=ambiguous_with,
        )

    def _faults(self) -> tuple[Fault, ...]:
        found, listed = [], [self.span, *self._spoiled_ends()]
        for flaw in self.flaws:
            for start_s, end_s in spans.common([flaw.span], listed):
                if end_s - start_s < SHORTEST_FLAW_S:
                    continue
                piece = self.piece_at(start_s)
                found.append(
                    (flaw.kind, self._in_reference(piece, start_s), self._in_reference(piece, end_s))
                )
        for before, after in itertools.pairwise(self.pieces.values()):
            due_s = self._in_reference(before, after.query_start)
            if after.reference_start - due_s >= SHORTEST_FLAW_S:
                found.append(("unseen", due_s, after.reference_start))
        faults = [
            Fault(kind, round(start_s, 3), round(end_s, 3))
            for kind in {kind for kind, _, _ in found}
            for start_s, end_s in spans.union(
                (start_s, end_s) for own, start_s, end_s in found if own == kind
            )
        ]
        return tuple(sorted(faults, key=lambda fault: (fault.reference_start, fault.kind)))

    def _spoiled_ends(self) -> list[Span]:
        """The head and tail that were due and did not air, where nothing else aired in their place."""
        start_s, end_s = self.span
        ends = [
            (line_of(self.first).query_s(0.0), start_s),
            (end_s, line_of(self.last).query_s(self.reference.seconds)),
        ]
        spoiled = [flaw.span for flaw in self.flaws if flaw.kind != "replaced"]
        return [
            end
            for end in ends
            if end[1] - end[0] > EDGE_SLACK_S
            and spans.length_s(spans.without([end], spoiled)) <= EDGE_SLACK_S
        ]

    def _in_reference(self, piece: Copy, time_s: float) -> float:
        return min(max(line_of(piece).reference_s(time_s), 0.0), self.reference.seconds)
