"""When a stream itself says that a frame was on air: RTCP sender reports, and HLS programme date-times."""

import contextlib
import io
import struct
import threading
from dataclasses import dataclass
from typing import Any

import av

from ccdd.video.source import Packet

REFRESH_S = 60.0
TIMEOUT_S = 10.0
FIRST_DATE_WITHIN_S = 5.0
JUMP_S = 1.5
MOST_PLAYLIST_BYTES = 8 << 20
# A segment's first frame lies within this much of it.
SEGMENT_HEAD_BYTES = 2 << 20
STAMP_PERIOD_S = 2**33 / 90_000


def sender_report_utc(packet: Packet) -> float | None:
    if not packet.data.has_sidedata("prft"):
        return None
    return struct.unpack_from("q", packet.data.get_sidedata("prft"))[0] / 1e6


@dataclass(frozen=True, slots=True)
class _Date:
    stamp_s: float
    utc: float


class ProgrammeDates:
    """FFmpeg drops a playlist's dates, so a thread keeps looking up a segment's date and first stamp."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._date: _Date | None = None
        self._last_stamp_s: float | None = None
        self._is_closed = False
        self._is_stale, self._was_tried = threading.Event(), threading.Event()
        threading.Thread(target=self._refresh, daemon=True).start()
        self._was_tried.wait(FIRST_DATE_WITHIN_S)

    def close(self) -> None:
        self._is_closed = True
        self._is_stale.set()

    def utc(self, packet: Packet) -> float | None:
        """Give it every packet."""
        if packet.stamp_s is None:
            return None
        if self._last_stamp_s is not None and abs(_between_s(self._last_stamp_s, packet.stamp_s)) > JUMP_S:
            self._date = None
            self._is_stale.set()
        self._last_stamp_s, date = packet.stamp_s, self._date
        return date.utc + _between_s(date.stamp_s, packet.stamp_s) if date else None

    def _refresh(self) -> None:
        while not self._is_closed:
            # Whatever a server answers, the host's clock remains. An error's text could hold the URL.
            with contextlib.suppress(Exception):
                self._date = _newest_date(self._url)
            self._was_tried.set()
            self._is_stale.wait(REFRESH_S)
            self._is_stale.clear()


def _between_s(earlier_stamp_s: float, later_stamp_s: float) -> float:
    half_s = STAMP_PERIOD_S / 2
    return (later_stamp_s - earlier_stamp_s + half_s) % STAMP_PERIOD_S - half_s


def _newest_date(url: str) -> _Date | None:
    # Only the workers of HLS feeds pay for these.
    import httpx
    import m3u8  # type: ignore[import-untyped]

    with httpx.Client(timeout=TIMEOUT_S, follow_redirects=True) as client:

        def fetch(address: str, most_bytes: int) -> tuple[bytes, str]:
            with client.stream("GET", address) as response:
                body = bytearray()
                for chunk in response.raise_for_status().iter_bytes():
                    body += chunk
                    if len(body) >= most_bytes:
                        break
                return bytes(body), str(response.url)

        def load(address: str) -> Any:
            body, address = fetch(address, MOST_PLAYLIST_BYTES)
            return m3u8.loads(body.decode(), address)

        playlist = load(url)
        if playlist.is_variant:
            playlist = load(max(playlist.playlists, key=lambda one: one.stream_info.bandwidth).absolute_uri)
        # The last segment of a low-latency playlist is still being written, and has no address.
        segment = [segment for segment in playlist.segments if segment.uri][-1]
        if not segment.current_program_date_time or segment.byterange:
            return None
        parts = filter(None, [segment.init_section, segment])
        head = b"".join(fetch(part.absolute_uri, SEGMENT_HEAD_BYTES)[0] for part in parts)
    with av.open(io.BytesIO(head), "r", format="mp4" if segment.init_section else "mpegts") as container:
        first = next(container.demux(video=0))
        if first.pts is None:
            return None
        return _Date(float(first.pts * first.time_base), segment.current_program_date_time.timestamp())
