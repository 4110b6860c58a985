"""What a feed's worker tells the supervisor. Any message shows that the worker is not hung.

Names that end in `_utc` are Unix seconds. No message holds any part of a URL.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from ccdd.airings.record import Airing

if TYPE_CHECKING:
    from ccdd.matching.events import CopyEvent

Stage = Literal["decode", "detect", "airings", "store"]
PictureState = Literal["normal", "black", "frozen"]
SkipReason = Literal["overload", "signal lost"]


@dataclass(frozen=True, slots=True)
class Progress:
    """What was read since the last such message. The first one says that the index is loaded.

    It comes about four times a second, with or without video. The feed is up when it counts packets.
    """

    packets: int = 0
    video_s: float = 0.0
    damaged_packets: int = 0
    lag_s: float = 0.0
    """How long the packet now in hand had waited for the worker. Not a difference."""


@dataclass(frozen=True, slots=True)
class Examined:
    """A keyframe went through the detector, which vouches for the feed from `from_utc` to `until_utc`.

    Time that no such message covers was not watched. While nothing is lost, `from_utc` is exactly the
    last message's `until_utc`. A stream that is replayed, or sent faster than real time, may cover time
    twice or ahead of the host's clock.
    """

    took_s: float
    from_utc: float
    until_utc: float
    stage_s: dict[Stage, float] = field(default_factory=dict)
    """The time that each stage took for this keyframe."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Part of a connection was not examined: the worker fell behind, or the frames never came."""

    start_utc: float
    end_utc: float
    reason: SkipReason


@dataclass(frozen=True, slots=True)
class PictureChanged:
    """Each connection begins as `normal`, without a message, and `Disconnected` ends its state."""

    state: PictureState
    since_utc: float


@dataclass(frozen=True, slots=True)
class AiringStarted:
    """An airing is proved. Its `number` is unique within this worker process, and its values provisional.

    Unless the worker is lost, one `AiringEnded` or `AiringWithdrawn` follows, before any `Disconnected`.
    """

    number: int
    airing: Airing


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


@dataclass(frozen=True, slots=True)
class FoundInPast:
    """Back-search found a finished airing. It has no number and no start, and may be known already."""

    airing: Airing
    evidence_jpeg: bytes | None = field(repr=False)


@dataclass(frozen=True, slots=True)
class Notice:
    """Something for the log that does not stop the watching, told once for each change."""

    text: str


@dataclass(frozen=True, slots=True)
class Disconnected:
    """A connection ended, or could not be made."""

    reason: str


@dataclass(frozen=True, slots=True)
class Found:
    """The detector's bare event. It goes away once the supervisor reads the airing messages."""

    event: "CopyEvent"


Message = (
    Progress
    | Examined
    | Skipped
    | PictureChanged
    | AiringStarted
    | AiringRunning
    | AiringEnded
    | AiringWithdrawn
    | FoundInPast
    | Notice
    | Disconnected
    | Found
)
