"""The record of an airing. Names that end in `_utc` are Unix seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

ClockName = Literal["stream", "host"]
FaultKind = Literal["unseen", "black", "frozen", "replaced"]
PictureState = Literal["normal", "black", "frozen"]


@dataclass(frozen=True, slots=True)
class ClockReading:
    """Ties stream time to UTC: a frame at `time_s` was on air at `zero_utc + time_s`."""

    zero_utc: float
    name: ClockName


ReadClock = Callable[[float], ClockReading]
"""The reading that holds at a stream time."""


@dataclass(frozen=True, slots=True)
class Fault:
    """A part of an airing that did not show the reference."""

    kind: FaultKind
    reference_start: float
    reference_end: float


@dataclass(frozen=True, slots=True)
class Airing:
    reference: str
    start_utc: float
    end_utc: float
    clock: ClockName
    """Whose clock gave the two times: the stream's own, or the host's at the frames' arrival."""
    query_start: float
    query_end: float
    """Seconds of stream time since the connection's first frame."""
    reference_start: float
    reference_end: float
    reference_seconds: float
    """The length of the whole reference."""
    share: float
    """From 0 to 1: how much of the whole reference was shown, not counting the faults."""
    score: float
    speed: float
    mirrored: bool
    placement: tuple[tuple[float, float], ...]
    faults: tuple[Fault, ...] = ()
    every_frame_proved: bool = False
    """Otherwise a fault that fits between two keyframes may have been missed."""
    ambiguous_with: tuple[str, ...] = ()
    """Other references that fit as well as `reference`. An airing that has any is ambiguous."""
