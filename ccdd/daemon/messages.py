"""What a feed's worker tells the supervisor. Any message shows that the worker is not hung."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ccdd.matching.events import CopyEvent


@dataclass(frozen=True, slots=True)
class Progress:
    """What was read since the last such message. The first one says that the index is loaded."""

    packets: int = 0
    video_s: float = 0.0
    damaged_packets: int = 0


@dataclass(frozen=True, slots=True)
class Examined:
    """A keyframe went through the detector."""

    took_s: float


@dataclass(frozen=True, slots=True)
class Found:
    event: "CopyEvent"


@dataclass(frozen=True, slots=True)
class Disconnected:
    """A connection ended, or could not be made."""

    reason: str


Message = Progress | Examined | Found | Disconnected
