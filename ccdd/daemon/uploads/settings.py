"""The `[uploads]` table of the TOML file."""

from pydantic import Field

from ccdd.toml_file import Table
from ccdd.video.limits import MAX_PIXELS, Limits
from ccdd.workers import core_count

FIXED_AT_START = ("workers", "niceness", "back_search_hours", "back_search_megabytes")


class UploadSettings(Table):
    workers: int = Field(default_factory=core_count, ge=1, le=1024)
    niceness: int = Field(default=10, ge=0, le=19)
    max_megabytes: float = Field(default=64_000, gt=0, le=1e9)
    max_pixels: int = Field(default=MAX_PIXELS, ge=1, le=MAX_PIXELS)
    max_minutes: float = Field(default=24 * 60, gt=0, le=1e6)
    max_queued: int = Field(default=1000, ge=1)
    silence_seconds: float = Field(default=60, gt=0, le=1e6)
    receive_minutes: float = Field(default=6 * 60, gt=0, le=1e6)
    scan_minutes: float = Field(default=6 * 60, gt=0, le=1e6)
    wait_seconds: float = Field(default=900, gt=0, le=1e6)
    back_search_hours: float = Field(default=24, ge=0)
    back_search_megabytes: float = Field(default=10_000, gt=0, le=1e9)
    retention_days: float | None = Field(default=None, gt=0)
    """Without it, that of the feeds' records."""

    @property
    def max_bytes(self) -> int:
        return round(self.max_megabytes * 1e6)

    @property
    def limits(self) -> Limits:
        return Limits(self.max_pixels, self.max_minutes * 60)
