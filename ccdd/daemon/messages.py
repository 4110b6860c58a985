"""What a feed's worker tells the supervisor. Any message shows that the worker is not hung.

Names that end in `_utc` are Unix seconds. No message holds any part of a URL. An airing's number
is unique within one worker process, and its last message comes before its connection's `Disconnected`.
"""

from dataclasses import dataclass, field
from typing import Literal

from ccdd.airings.events import AiringEnded as AiringEnded
from ccdd.airings.events import AiringEvent
from ccdd.airings.events import AiringRunning as AiringRunning
from ccdd.airings.events import AiringStarted as AiringStarted
from ccdd.airings.events import AiringWithdrawn as AiringWithdrawn
from ccdd.airings.record import Airing
from ccdd.airings.record import PictureState as PictureState

Stage = Literal["decode", "detect", "airings", "store"]
SkipReason = Literal["overload", "signal lost", "shard lost"]


@dataclass(frozen=True, slots=True)
class Progress:
    """What was read since the last such message. The first one says that the index is loaded.

    It comes about four times a second, with or without video. The feed is up when it counts packets.
    """

    packets: int = 0
    """Those that arrived."""
    video_s: float = 0.0
    """The video that went to the detector."""
    damaged_packets: int = 0
    lag_s: float = 0.0
    """The longest that a packet has waited for the worker since the last such message."""


@dataclass(frozen=True, slots=True)
class Examined:
    """A keyframe went through the detector, which vouches for the feed from `from_utc` to `until_utc`.

    Time that no such message covers, or that `Skipped` names, was not watched. `from_utc` is as a rule
    the last message's `until_utc`. A stream that is replayed, or sent faster than real time, may cover time
    twice or ahead of the host's clock.
    """

    took_s: float
    from_utc: float
    until_utc: float
    stage_s: dict[Stage, float] = field(default_factory=dict)
    """The time that each stage took for this keyframe."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Part of a connection was not examined: the worker fell behind, or frames or a shard were lost."""

    start_utc: float
    end_utc: float
    reason: SkipReason


@dataclass(frozen=True, slots=True)
class PictureChanged:
    """Each connection begins as `normal`, without a message, and `Disconnected` ends its state."""

    state: PictureState
    since_utc: float


@dataclass(frozen=True, slots=True)
class FoundInPast:
    """Back-search found a finished airing. It has no number and no start, and may be known already."""

    airing: Airing
    evidence_jpeg: bytes | None = field(repr=False)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What the feed shows now."""

    jpeg: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Notice:
    """Something for the log that does not stop the watching, told once for each change."""

    text: str


@dataclass(frozen=True, slots=True)
class Disconnected:
    """A connection ended, or could not be made."""

    reason: str


Message = (
    Progress
    | Examined
    | Skipped
    | PictureChanged
    | AiringEvent
    | FoundInPast
    | Snapshot
    | Notice
    | Disconnected
)
