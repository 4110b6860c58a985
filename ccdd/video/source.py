"""Opening files and feeds, and reading one video track as timed packets."""

import functools
import itertools
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias, cast
from urllib.parse import urlsplit

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer
from av.video.stream import VideoStream

from ccdd.errors import CcddError, UnreadableVideoError
from ccdd.video import formats
from ccdd.video.limits import DEFAULT_LIMITS, LimitExceededError, Limits
from ccdd.video.losses import Account, Seams
from ccdd.video.timeline import Timeline
from ccdd.video.tracks import declared_length_s, present_codec, video_tracks
from ccdd.watchdog import Watched

HARDWARE_VARIABLE = "CCDD_HWACCEL"
FALLBACK_FPS = 25.0
FEED_PROTOCOLS = "udp,rtp,tcp,tls,http,https,httpproxy,crypto,rtmp,rtmps,rtsp,rtsps"
_SEEK_FROM_S = 20.0
_MAY_SPLICE = cast(int, av.format.Flags.ts_discont.value)
# A stream without a key frame for this long may do without, so it is decoded from its start.
_LONGEST_LEAD_S, _FASTEST_FPS = 12.0, 120.0
# Xvid packs two frames into one packet and sends a placeholder later, which may be marked as a key frame.
_PLACEHOLDER_BYTES = 8
_ZEROS = bytes(16)
# A video that ends this much before its header says was cut short.
_MISSING_TAIL_S = 1.0
_SOCKET_BUFFER_BYTES = 4 << 20
# What a UDP sender may be ahead of the thread that reads it: 20 s at 6 Mb/s.
_UDP_BACKLOG_BYTES = 16 << 20
_TS_PACKET_BYTES = 188

Data: TypeAlias = "av.Packet[VideoStream]"


@dataclass(frozen=True, slots=True, eq=False)
class Packet:
    """One frame, still compressed. `number` counts packets in decoding order."""

    number: int
    time_s: float
    duration_s: float
    is_key: bool
    size_bytes: int
    data: Data
    stamp_s: float | None = None
    """The stream's own time stamp. `time_s` differs from it by a constant, until the next splice."""


class Source:
    """One video track of an open file or feed."""

    limits = DEFAULT_LIMITS

    def __init__(
        self,
        container: InputContainer,
        track: int = 0,
        *,
        programme: int | None = None,
        is_live: bool = False,
    ) -> None:
        self._container = container
        try:
            tracks = video_tracks(container, programme)
        except UnreadableVideoError:
            container.close()
            raise
        self.format_name = container.format.name
        self.may_splice = is_live or bool(container.format.flags & _MAY_SPLICE)
        self.track_count = len(tracks)
        self.stream = tracks[track]
        self.fps = float(self.stream.guessed_rate or self.stream.average_rate or FALLBACK_FPS)
        self.stamps_follow_decoding = formats.stamps_follow_decoding(
            self.format_name, self.stream.codec_context
        )
        self.damaged_packets = 0
        self.read_error: str | None = None
        self.end_s = 0.0
        self.delay_s = 0.0
        """How long the file's clock runs before its first frame, as when the sound starts earlier."""
        self._is_live, self._tick_s = is_live, float(self.stream.time_base or 0)
        self._account = Account(may_pad=self.format_name not in (formats.MATROSKA, "flv"))
        self._lacks_end = False
        # A new programme map may give the track another codec, whose packets the old decoder would misread.
        self._codec = (
            present_codec(self._container, self.stream)
            if is_live and self.format_name in formats.REMAPPED_FORMATS
            else None
        )
        if is_live:
            # Other renditions are then not fetched, and sound without video counts as silence.
            for other in container.streams:
                if other is not self.stream:
                    other.discard = av.stream.Discard.all

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    @property
    def declared_s(self) -> float | None:
        return declared_length_s(self.stream)

    @property
    def expected_s(self) -> float | None:
        """The best guess at the length that can be had without reading on."""
        return self.declared_s or (self._container.duration or 0) / av.time_base or None

    @property
    def position_bytes(self) -> int:
        return self._account.read_bytes

    @property
    def complete(self) -> bool:
        """Whether all of the track was there, as far as it has been read."""
        return not (self.damaged_packets or self.read_error or self._lacks_end)

    def packets(self) -> Iterator[Packet]:
        """Every packet up to the end, or up to a read error, which is kept in `read_error`."""
        return self.packets_from(0.0)

    def packets_from(self, needed_from_s: float) -> Iterator[Packet]:
        """The same, but where the file allows, reading begins at the last key frame before this time."""
        timeline: Timeline | None = None
        numbers, seams, last_dts = itertools.count(), Seams(), None
        begins_anywhere = not self._is_live and (self.may_splice or self.format_name in formats.BARE_FORMATS)
        try:
            for data in self._from_first_key(self._demux()) if begins_anywhere else self._demux():
                if (
                    self._codec
                    and data.is_keyframe
                    and present_codec(self._container, self.stream) != self._codec
                ):
                    self.read_error = "it changed codec"
                    return
                timeline = timeline or self._start_timeline(data)
                duration_s, last_dts = self._duration_s(data), data.dts
                pts_s = None if self.stamps_follow_decoding else self._seconds(data.pts)
                time_s = timeline.place(pts_s, self._seconds(data.dts), duration_s)
                if needed_from_s > _SEEK_FROM_S and pts_s is not None:
                    stamp_s, needed_from_s = pts_s - time_s + needed_from_s, 0.0
                    if self._seek(stamp_s):
                        self._account.forget_place()
                        continue
                self.end_s = timeline.end_s
                self.limits.check_length(time_s)
                self.damaged_packets += seams.damage(data) + self._is_blanked(data)
                is_key = data.is_keyframe and data.size > _PLACEHOLDER_BYTES * self.stamps_follow_decoding
                yield Packet(next(numbers), time_s, duration_s, is_key, data.size, data, pts_s)
        except av.FFmpegError as error:
            self.read_error = error.strerror
        self.damaged_packets += seams.doubts
        self._lacks_end = not self._is_live and self._ends_early(last_dts)

    def _seconds(self, ticks: int | None) -> float | None:
        return None if ticks is None else ticks * self._tick_s

    def _duration_s(self, data: Data) -> float:
        return max(data.duration or 0, 0) * self._tick_s or 1 / self.fps

    def _start_timeline(self, first: Data) -> Timeline:
        # An edit list hides the first frames; the player's clock starts after them.
        origin_s = self._seconds(self.stream.start_time or 0) if first.is_discard else None
        shown_s = self._seconds(first.pts) if origin_s is None else origin_s
        if shown_s and self._container.start_time is not None and not self.stamps_follow_decoding:
            self.delay_s = max(0.0, shown_s - self._container.start_time / av.time_base)
        return Timeline(may_splice=self.may_splice, origin_s=origin_s)

    def _demux(self) -> Iterator[Data]:
        packets = self._container.demux(self.stream) if self._is_live else self._container.demux()
        # MP4 finds its packets by an index, and may keep them in any order.
        may_skip_bytes = not self._is_live and self.format_name != formats.MP4
        position_bytes, track = 0, self.stream.index
        while True:
            with Watched():
                data = cast("Data | None", next(packets, None))
            if data is None:
                return
            if not data.size:
                continue
            is_frame = data.stream_index == track
            if is_frame and self.format_name == "mpegts" and data.pos is not None and not self._is_live:
                # When a track moves to another PID, the old one's last frame comes out at the very end.
                if data.pos < position_bytes:
                    continue
                position_bytes = data.pos
            if is_frame and may_skip_bytes:
                # Matroska's decoding stamps are guesses that lag behind.
                stamp_s = self._seconds(
                    data.pts if data.dts is None or self.format_name == formats.MATROSKA else data.dts
                )
                self.damaged_packets += self._account.finds_hole(data.pos, stamp_s, self._duration_s(data))
            self._account.count(data)
            if is_frame:
                yield data

    def _from_first_key(self, packets: Iterator[Data]) -> Iterator[Data]:
        """A capture may begin with frames that lean on earlier ones. No player shows those."""
        lead: list[Data] = []
        for data in packets:
            lead = [data] if data.is_keyframe else [*lead, data]
            if data.is_keyframe or len(lead) > min(self.fps, _FASTEST_FPS) * _LONGEST_LEAD_S:
                break
        yield from lead
        yield from packets

    def _ends_early(self, last_dts: int | None) -> bool:
        slack_s = _MISSING_TAIL_S + 2 / self.fps
        if self.format_name == "avi" and len(entries := self.stream.index_entries) and last_dts is not None:
            # Its frames are timed by counting, so those that are lost anywhere are missing at the end.
            slack_s *= entries[-1].timestamp <= last_dts
        declared_s = None if self.may_splice else self.declared_s
        if declared_s is not None:
            return self.end_s < declared_s - slack_s - 1e-3
        if self.format_name in formats.END_STATING_FORMATS:
            streams = self._container.streams
            ends_s = (ticks * (streams[i].time_base or 0) for i, ticks in self._account.end_ticks.items())
            if max(ends_s, default=0) < (self._container.duration or 0) / av.time_base - slack_s:
                return True
        size_bytes = self._container.size or 0
        return self._account.leaves_unread(size_bytes, self.end_s, has_index=not self.may_splice)

    def _seek(self, stamp_s: float) -> bool:
        if self.format_name not in formats.SEEKABLE_FORMATS or not self.stream.time_base:
            return False
        try:
            self._container.seek(int(stamp_s / self.stream.time_base), stream=self.stream)
        except av.FFmpegError:
            return False
        return True

    def _is_blanked(self, data: Data) -> bool:
        """Finds the holes of an unfinished download, in packets that are never decoded too."""
        # Black, uncompressed, is zeros too.
        return memoryview(data)[: len(_ZEROS)] == _ZEROS and self.stream.codec_context.codec.lossy


def open_file(
    path: Path, track: int = 0, *, programme: int | None = None, limits: Limits = DEFAULT_LIMITS
) -> Source:
    """Open a file as media only: a playlist inside it opens nothing else."""
    try:
        # Opening a pipe would wait for a writer.
        if not (stat.S_ISREG(mode := path.stat().st_mode) or stat.S_ISDIR(mode)):
            raise UnreadableVideoError("it is not a regular file")
        with path.open("rb") as file:
            if not file.read(1):
                raise UnreadableVideoError("the file is empty")
    except OSError as error:
        raise UnreadableVideoError(str(error.strerror).lower()) from error
    url = f"file:{path.absolute()}"
    options = {
        "protocol_whitelist": "file",
        "format_whitelist": formats.media_formats(),
    } | limits.codec_options
    try:
        source = Source(_open(url, options), track, programme=programme)
        source.limits, context = limits, source.stream.codec_context
        if not context.width:
            # A decoder that refuses a size forgets it. With none allowed, the header's figure stands.
            with _open(url, options | {"codec_whitelist": "none"}) as unprobed:
                if source.stream.index < len(unprobed.streams):
                    context = (
                        cast(VideoStream, unprobed.streams[source.stream.index]).codec_context or context
                    )
    except av.FFmpegError as error:
        raise UnreadableVideoError(f"not a video, or its header is damaged ({error.strerror})") from error
    try:
        limits.check_size(context.width, context.height)
        limits.check_length(0.0 if source.may_splice else source.declared_s or 0.0)
    except LimitExceededError:
        source.close()
        raise
    return source


def open_feed(url: str, timeout_s: float, programme: int | None = None) -> Source:
    """Open a network stream. Its packets end after `timeout_s` of silence. Errors never hold the URL."""
    options = {
        "protocol_whitelist": FEED_PROTOCOLS,
        "tls_verify": "1",
        # Probing stops at the first key frame, and what it has read is kept. This lets it wait for one.
        "analyzeduration": "5000000",
        "probesize": str(16 << 20),
        "buffer_size": str(_SOCKET_BUFFER_BYTES),
        # Over TCP no packet is lost, and no port need be open to the server.
        "rtsp_flags": "prefer_tcp",
    }
    address = urlsplit(url)
    open_timeout_s: float | None = timeout_s
    if address.scheme in ("udp", "rtp") and address.hostname in ("127.0.0.1", "::1", "localhost"):
        # FFmpeg would listen on every interface.
        options["localaddr"] = address.hostname
    if address.scheme == "udp":
        # A deadline for opening would cut off a sender that starts just before it. This one counts silence.
        open_timeout_s = None
        options["timeout"] = str(round(timeout_s * 1e6))
        options["fifo_size"] = str(_UDP_BACKLOG_BYTES // _TS_PACKET_BYTES)
        options["overrun_nonfatal"] = "1"
    try:
        return Source(_open(url, options, (open_timeout_s, timeout_s)), programme=programme, is_live=True)
    except av.FFmpegError as error:
        raise UnreadableVideoError(error.strerror) from None


def _open(
    url: str, options: dict[str, str], timeout_s: tuple[float | None, float] | None = None
) -> InputContainer:
    # Without merging, a changed programme map would add a new track and silence the old one.
    options = DEFAULT_LIMITS.codec_options | {"merge_pmt_versions": "1"} | options
    hardware = os.environ.get(HARDWARE_VARIABLE)
    hwaccel = _hardware_decoder(hardware) if hardware else None
    with Watched():
        return av.open(
            url, "r", options=options, timeout=timeout_s, metadata_errors="replace", hwaccel=hwaccel
        )


@functools.cache
def _hardware_decoder(device_type: str) -> HWAccel:
    """Tried once, so that a missing device is not blamed on the videos. Codecs that it lacks use the CPU."""
    if device_type not in (known := hwdevices_available()):
        raise CcddError(f"{HARDWARE_VARIABLE} is '{device_type}'. This FFmpeg knows {', '.join(known)}.")
    hwaccel = HWAccel(device_type, allow_software_fallback=True)
    try:
        hwaccel.create(av.Codec("h264", "r"))
    except (av.FFmpegError, NotImplementedError) as error:
        raise CcddError(
            f"{HARDWARE_VARIABLE} is '{device_type}', which cannot be used here: {error}"
        ) from error
    return hwaccel
