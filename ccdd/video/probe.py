"""What a file's header says, without decoding the video."""

from dataclasses import dataclass
from pathlib import Path

from ccdd.video.limits import DEFAULT_LIMITS, Limits
from ccdd.video.source import open_file


@dataclass(frozen=True, slots=True)
class Header:
    """The size is that of the stored picture, before it is turned or stretched."""

    container: str
    codec: str
    width_px: int
    height_px: int
    fps: float
    seconds: float | None
    """None where the file does not say. A header can be wrong: only a scan measures the length."""
    track_count: int


def probe(path: Path, limits: Limits = DEFAULT_LIMITS) -> Header:
    """Raises UnreadableVideoError, or its subclass LimitExceededError."""
    with open_file(path, limits=limits) as source:
        context = source.stream.codec_context
        return Header(
            container=source.format_name,
            codec=context.codec.canonical_name,
            width_px=context.width,
            height_px=context.height,
            fps=source.fps,
            seconds=source.expected_s,
            track_count=source.track_count,
        )
