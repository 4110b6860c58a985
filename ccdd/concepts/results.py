"""What tagging gives. It imports no library, so that a process which only prints results starts at once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self


class TaggedShot(NamedTuple):
    start_s: float
    end_s: float
    probabilities: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Tagging:
    """One file's shots, in order. A picture is one shot, from 0 to 0."""

    query: str
    concepts: tuple[str, ...] = ()
    shots: list[TaggedShot] = field(default_factory=list)
    complete: bool = True
    error: str | None = None

    @classmethod
    def failed(cls, path: Path, cause: str) -> Self:
        return cls(str(path), complete=False, error=cause)

    def scores(self, shot: TaggedShot) -> dict[str, float]:
        return dict(zip(self.concepts, shot.probabilities, strict=True))

    def as_json(self) -> Iterator[dict[str, Any]]:
        """A record for each shot, or one that holds the error."""
        if self.error:
            yield {"query": self.query, "start": None, "end": None, "scores": {}, "error": self.error}
        for shot in self.shots:
            yield {
                "query": self.query,
                "start": shot.start_s,
                "end": shot.end_s,
                "scores": self.scores(shot),
                "complete": self.complete,
            }
