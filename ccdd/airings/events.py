"""What becomes known of an airing. Each start is followed by one end or one withdrawal with its number."""

from dataclasses import dataclass, field

from ccdd.airings.record import Airing


@dataclass(frozen=True, slots=True)
class AiringStarted:
    """An airing is proved. Its values are provisional, the reference included."""

    number: int
    airing: Airing
    evidence_jpeg: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class AiringRunning:
    """The values so far, after each keyframe. If the worker is lost, they close the alert as interrupted."""

    number: int
    airing: Airing


@dataclass(frozen=True, slots=True)
class AiringEnded:
    """The record. It may name another reference than the start did, such as the advert's cut-down."""

    number: int
    airing: Airing
    evidence_jpeg: bytes | None = field(repr=False)
    interrupted: bool = False
    """Watching stopped while it was on air, so it may have gone on."""


@dataclass(frozen=True, slots=True)
class AiringWithdrawn:
    """What was announced proved to be part of another airing. Its alert closes, but it is no record."""

    number: int


AiringEvent = AiringStarted | AiringRunning | AiringEnded | AiringWithdrawn
