"""What a search by a picture gives. It loads no heavy library, so that a command's own process need not."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

DEFAULT_TOP = 10
MAX_TOP = 1000

Outcome = Literal["match", "similar", "none", "inconclusive", "unreadable"]


@dataclass(frozen=True, slots=True)
class Result:
    reference: str
    time: float
    """Seconds from the reference's first frame; 0 in a photo."""
    score: float
    """From 0.5 to 1 when verified, and below 0.5 when not."""
    verified: bool
    """Whether one picture, laid over the other, agrees with it. If not, it only looks alike."""
    mirrored: bool = False
    """Known only when verified."""


@dataclass(frozen=True, slots=True)
class Finding:
    query: str
    outcome: Outcome
    results: tuple[Result, ...] = ()
    """Best first, and one for each reference."""
    error: str | None = None

    @classmethod
    def unreadable(cls, query: object, cause: str) -> Self:
        return cls(str(query), "unreadable", error=cause)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
