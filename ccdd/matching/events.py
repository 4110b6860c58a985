"""What the detector reports. Loading it is cheap, for the processes that only gather results."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:
    from ccdd.arrays import F64
    from ccdd.index.catalogue import Reference
    from ccdd.matching.line import Line

HELD_BEYOND_S = 0.3


@dataclass(frozen=True, slots=True)
class Copy:
    """A stretch of the query that shows a stretch of a reference. Times are seconds from the first frame."""

    reference: str
    query_start: float
    query_end: float
    reference_start: float
    reference_end: float
    score: float
    """From 0 to 1: how closely the copy repeats the reference. Neither its length nor the index matters."""
    speed: float
    mirrored: bool
    placement: tuple[tuple[float, float], ...]
    """Where the reference's corners lie, clockwise from its top left, in fractions of the query's picture."""
    track: int = 0
    """Which of the query's video tracks shows it. The one that a player picks is 0."""

    @classmethod
    def along(
        cls,
        reference: "Reference",
        line: "Line",
        start_s: float,
        end_s: float,
        placement: "F64",
        score: float,
    ) -> Self:
        from ccdd.matching import placement as places

        in_reference = (
            min(max(line.reference_s(time_s), 0.0), reference.seconds) for time_s in (start_s, end_s)
        )
        return cls(
            reference=reference.id,
            query_start=round(float(start_s), 3),
            query_end=round(float(end_s), 3),
            reference_start=round(float(next(in_reference)), 3),
            reference_end=round(float(next(in_reference)), 3),
            score=round(min(max(float(score), 0.0), 1.0), 3),
            speed=round(float(line.speed), 3),
            mirrored=places.is_mirrored(placement),
            placement=tuple(
                (round(x, 3), round(y, 3)) for x, y in places.project(placement, places.CORNERS).tolist()
            ),
        )

    @property
    def is_held(self) -> bool:
        """Whether its two lengths differ, as when a slide is shown for longer than its reference lasts."""
        due_s = self.speed * (self.query_end - self.query_start)
        return abs(self.reference_end - self.reference_start - due_s) > HELD_BEYOND_S

    @property
    def pace(self) -> float:
        """Its speed, or less if it is held. Time stands still in a photo."""
        if not self.is_held:
            return self.speed if self.reference_end else 0.0
        return (self.reference_end - self.reference_start) / max(
            self.query_end - self.query_start, HELD_BEYOND_S
        )

    def spanning(self, start_s: float, end_s: float) -> Self:
        """This copy with other ends in the query, and its ends in the reference moved along."""
        speed = self.pace
        return replace(
            self,
            query_start=round(start_s, 3),
            query_end=round(end_s, 3),
            reference_start=round(max(0.0, self.reference_start + (start_s - self.query_start) * speed), 3),
            reference_end=round(self.reference_end + (end_s - self.query_end) * speed, 3),
        )


@dataclass(frozen=True, slots=True)
class CopyEvent:
    """A copy was proved, with provisional values, or has ended, with final ones. Both share a number."""

    kind: Literal["started", "ended"]
    number: int
    copy: Copy
