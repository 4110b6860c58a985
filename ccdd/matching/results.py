"""What a scan answers. A process that only gathers answers imports this, so it must load no NumPy."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ccdd.matching.events import Copy
from ccdd.video.limits import Limit

Outcome = Literal["match", "clean", "inconclusive", "unreadable"]


@dataclass(frozen=True, slots=True)
class Scan:
    """What a file holds. What was not examined is never called clean."""

    query: str
    outcome: Outcome
    seconds: float
    complete: bool
    copies: tuple[Copy, ...] = ()
    error: str | None = None
    limit: Limit | None = None
    """What an unreadable file was refused for, if it was not broken but too large."""
    picture_delay: float | None = None
    """Seconds of sound or of undecodable frames before the first frame, from which all times count."""

    @classmethod
    def unreadable(cls, path: Path, cause: str, limit: Limit | None = None) -> "Scan":
        return cls(str(path), "unreadable", 0.0, complete=False, error=cause, limit=limit)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}
