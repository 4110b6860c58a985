"""An exhibit is one video that shows both sides, so that no player can let them drift apart."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Box = tuple[int, int, int, int]
"""Left, top, width and height in the clip's pixels."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of the clip. The query plays at its own pace, and the reference keeps step with it."""

    copy: int
    """Its place among the copies that the exhibit was made from."""
    clip_start: float
    seconds: float
    query_start: float
    reference_start: float
    speed: float
    query_box: Box
    reference_box: Box
    reference_from: Literal["original", "index"]


@dataclass(frozen=True, slots=True)
class Exhibit:
    mp4: bytes = field(repr=False)
    width: int
    height: int
    fps: float
    passages: tuple[Passage, ...]

    def as_json(self) -> dict[str, Any]:
        """All but the video itself."""
        return {name: value for name, value in asdict(self).items() if name != "mp4"}
