"""How large and how long a video may be."""

import math
from dataclasses import dataclass
from typing import Literal

from ccdd.errors import UnreadableVideoError

MAX_PIXELS = 8192 * 8192
Limit = Literal["pixels", "seconds"]


class LimitExceededError(UnreadableVideoError):
    """A video may be sound, but is refused for its size."""

    def __init__(self, message: str, limit: Limit = "pixels") -> None:
        super().__init__(message)
        self.limit = limit


@dataclass(frozen=True, slots=True)
class Limits:
    max_pixels: int = MAX_PIXELS
    max_seconds: float = math.inf

    def check_size(self, width_px: int, height_px: int) -> None:
        if width_px * height_px > self.max_pixels:
            raise LimitExceededError(
                f"its picture of {width_px}×{height_px} is over the limit of {self.max_pixels:,} pixels"
            )

    def check_length(self, seconds: float) -> None:
        if seconds > self.max_seconds:
            raise LimitExceededError(f"it lasts longer than the limit of {self.max_seconds:g} s", "seconds")

    @property
    def codec_options(self) -> dict[str, str]:
        """FFmpeg counts the padding of its buffers as pixels, so it is allowed some more."""
        return {"max_pixels": str(min(round(1.2 * self.max_pixels) + (1 << 16), 2**31 - 1))}


DEFAULT_LIMITS = Limits()
