"""A feed's recent past on disk, bounded by age and size. No failure here stops the watching."""

import contextlib
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ccdd.airings.record import ReadClock
from ccdd.daemon import parcel
from ccdd.daemon.index_view import IndexView
from ccdd.daemon.messages import Notice
from ccdd.daemon.relay import Coding
from ccdd.features.signature import Signature
from ccdd.video.source import Packet

PARCEL_S = 10.0
PARCEL_BYTES = 16 << 20
SUFFIX = ".parcel"
_UNFINISHED = "unfinished"
_SEARCHED = "searched"


@dataclass(slots=True)
class _Recording:
    coding: Coding
    read_clock: ReadClock
    searched_number: int
    connection: str = field(default_factory=lambda: uuid.uuid4().hex)
    packets: list[Packet] = field(default_factory=list)
    signatures: dict[float, Signature] = field(default_factory=dict)


class Recent:
    def __init__(
        self, folder: Path, keep_s: float, keep_bytes: int, index: IndexView, tell: Callable[[Notice], None]
    ) -> None:
        self.is_on = keep_s > 0 and keep_bytes > 0
        self._folder = folder
        self._keep_s, self._keep_bytes = keep_s, keep_bytes
        self._index = index
        self._tell = tell
        self._recording: _Recording | None = None
        self._is_failing = False
        # Oldest first. A parcel's name is the Unix time in nanoseconds at which it was written.
        self._files: deque[tuple[Path, int]] = deque()
        self._bytes = 0
        for path in sorted(folder.glob(f"{'[0-9]' * 20}{SUFFIX}")):
            with contextlib.suppress(OSError):
                self._enter(path)

    @property
    def paths(self) -> list[Path]:
        return [path for path, _ in self._files]

    @property
    def live_connection(self) -> str | None:
        return self._recording.connection if self._recording else None

    @contextlib.contextmanager
    def recording(self, coding: Coding, read_clock: ReadClock) -> Iterator[None]:
        """For the length of one connection."""
        self._recording = _Recording(coding, read_clock, self._index.newest_number) if self.is_on else None
        yield
        self.flush()
        self._recording = None

    def add_packet(self, packet: Packet) -> None:
        if self._recording:
            self._recording.packets.append(packet)

    def add_keyframe(self, time_s: float, signature: Signature | None) -> None:
        if not (recording := self._recording):
            return
        if signature:
            recording.signatures[time_s] = signature
        packets = recording.packets
        is_long = packets and time_s - packets[0].time_s >= PARCEL_S
        if is_long or sum(packet.size_bytes for packet in packets) >= min(PARCEL_BYTES, self._keep_bytes / 4):
            self.flush()

    def flush(self) -> None:
        if not ((recording := self._recording) and recording.packets):
            return
        times_s = [packet.time_s for packet in recording.packets]
        label = parcel.Label(
            connection=recording.connection,
            start_s=min(times_s),
            end_s=max(times_s),
            coding=recording.coding,
            reading=recording.read_clock(max(times_s)),
            vocabulary=self._index.fingerprint,
            searched_number=recording.searched_number,
        )
        path = self._folder / f"{time.time_ns():020d}{SUFFIX}"
        with self._writing(path) as unfinished:
            parcel.write(unfinished, label, recording.packets, recording.signatures)
        with contextlib.suppress(OSError):
            self._enter(path)
        recording.packets, recording.signatures = [], {}
        recording.searched_number = self._index.newest_number
        self.prune()

    def prune(self) -> None:
        while self._files and (
            self._bytes > self._keep_bytes or int(self._files[0][0].stem) / 1e9 < time.time() - self._keep_s
        ):
            path, size_bytes = self._files.popleft()
            self._bytes -= size_bytes
            with contextlib.suppress(OSError):
                path.unlink()

    def read_searched_number(self) -> int:
        """The references up to this number have been looked for in all parcels."""
        try:
            return int((self._folder / _SEARCHED).read_text())
        except (OSError, ValueError):
            return -1

    def write_searched_number(self, number: int) -> None:
        with self._writing(self._folder / _SEARCHED) as unfinished:
            unfinished.write_text(str(number))

    def _enter(self, path: Path) -> None:
        size_bytes = path.stat().st_size
        self._files.append((path, size_bytes))
        self._bytes += size_bytes

    @contextlib.contextmanager
    def _writing(self, path: Path) -> Iterator[Path]:
        """A file is whole or absent. A failure is told once, until a write succeeds again."""
        unfinished = self._folder / _UNFINISHED
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
        try:
            yield unfinished
            unfinished.replace(path)
        except OSError as error:
            with contextlib.suppress(OSError):
                unfinished.unlink()
            if not self._is_failing:
                self._tell(Notice(f"its recent past cannot be kept for back-search ({error.strerror})."))
            self._is_failing = True
        else:
            self._is_failing = False
