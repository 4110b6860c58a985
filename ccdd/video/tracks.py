"""Which video tracks a container has, and what its header says of them."""

import re

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from ccdd.errors import UnreadableVideoError
from ccdd.video import formats


def video_tracks(container: InputContainer, programme: int | None) -> list[VideoStream]:
    """The tracks that are not cover art, with the one that a player picks first."""
    best = container.streams.best("video")
    tracks = [
        stream
        for stream in container.streams.video
        if stream.codec_context is not None and not stream.disposition & av.stream.Disposition.attached_pic
    ]
    if programme is not None:
        programmes = _programmes(container)
        if programme not in programmes:
            others = ", ".join(map(str, programmes)) or "none"
            raise UnreadableVideoError(f"it has no programme {programme} (it has {others})")
        tracks = [stream for stream in tracks if stream.index in programmes[programme]]
    if not tracks:
        raise UnreadableVideoError("it has no video track that can be decoded")
    return sorted(tracks, key=lambda stream: stream is not best)


def declared_length_s(stream: VideoStream) -> float | None:
    """The length that the header promises for this track, if it does."""
    format_name, tick_s = stream.container.format.name, float(stream.time_base or 0)
    start_s = (stream.start_time or 0) * tick_s
    if format_name == "asf":
        # It gives each track the length of the longest.
        return None
    if length_s := (stream.duration or 0) * tick_s:
        # A fragmented MP4 gives its end instead.
        is_end = format_name == formats.MP4 and not stream.frames and length_s > start_s
        return length_s - start_s * is_end
    # Matroska keeps a track's end in a tag.
    hours, _, rest = stream.metadata.get("DURATION", "").partition(":")
    minutes, _, seconds = rest.partition(":")
    try:
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds) - start_s
    except ValueError:
        return None


def present_codec(container: InputContainer, stream: VideoStream) -> list[str]:
    return re.findall(rf"Stream #0:{stream.index}\b\S* Video: (\w+)", _summary(container))[:1]


def _programmes(container: InputContainer) -> dict[int, set[int]]:
    """Each programme's streams."""
    listed = _summary(container).partition("\n  No Program")[0]
    _, *parts = re.split(r"^  Program (\d+)", listed, flags=re.MULTILINE)
    return {
        int(number): set(map(int, re.findall(r"^ +Stream #0:(\d+)", lines, flags=re.MULTILINE)))
        for number, lines in zip(parts[::2], parts[1::2], strict=True)
    }


def _summary(container: InputContainer) -> str:
    """What FFmpeg logs about its input. PyAV shows programmes, and a codec that has changed, nowhere else."""
    level = av.logging.get_level()
    # Meanwhile, no other thread's line may reach the real log: it could hold a URL.
    with av.logging.Capture(local=False):
        av.logging.set_level(av.logging.INFO)
        av.logging.set_skip_repeated(False)
        try:
            return container.dumps_format()  # type: ignore[attr-defined]
        finally:
            av.logging.set_level(level)
