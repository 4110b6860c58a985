"""Connects to a feed and reads it on a thread, so that a blocked read holds up neither alerts nor a stop."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ccdd.daemon.backoff import Backoff
from ccdd.daemon.config import Feed
from ccdd.errors import UnreadableVideoError
from ccdd.video.source import Packet, Source, open_feed, open_file

POLL_S = 0.1
READ_AHEAD_PACKETS = 64
# FFmpeg's own timeout gets this long to fire first, since it also hands over the last frames.
TIMEOUT_MARGIN_S = 1.0


class LiveSource(Source):
    """An opened source, taken over so that one thread reads its packets and another consumes them."""

    def __init__(self, opened: Source, feed: Feed, carry_on: Callable[[Packet | None], bool]) -> None:
        vars(self).update(vars(opened))
        self._feed = feed
        self._carry_on = carry_on
        self._queue: queue.Queue[Packet | None] = queue.Queue(READ_AHEAD_PACKETS)
        self._released = threading.Event()
        self._heard_at_s = time.monotonic()
        self.is_reading = True

    @property
    def ending(self) -> str:
        """Why the packets ended."""
        if time.monotonic() - self._heard_at_s >= self._feed.silence_s - TIMEOUT_MARGIN_S:
            return f"no video for {self._feed.silence_s:g} s"
        return self.read_error or "the stream ended"

    def packets(self) -> Iterator[Packet]:
        """Packets until the stream ends or falls silent, or `carry_on`, asked while waiting too, says no."""
        packet, waited_s = None, 0.0
        while self._carry_on(packet) and waited_s < self._feed.silence_s + TIMEOUT_MARGIN_S:
            try:
                packet = self._queue.get(timeout=POLL_S)
            except queue.Empty:
                packet, waited_s = None, waited_s + POLL_S
                continue
            if packet is None:
                return
            waited_s = 0.0
            yield packet

    def release(self) -> None:
        """The consumer is done, and the source may be closed."""
        self._released.set()

    def read(self) -> None:
        """Hand packets to the consumer, until it releases the source."""
        began_at_s = time.monotonic()
        for packet in super().packets():
            if isinstance(self._feed.location, Path):
                self._released.wait(began_at_s + packet.time_s - time.monotonic())
            if not self._hand_over(packet):
                break
            # FFmpeg flushes its last frames when a read times out. Those are no sign of life.
            if time.monotonic() - self._heard_at_s < self._feed.silence_s:
                self._heard_at_s = time.monotonic()
        self.is_reading = False
        self._hand_over(None)
        self._released.wait()

    def _hand_over(self, packet: Packet | None) -> bool:
        while not self._released.is_set():
            try:
                self._queue.put(packet, timeout=POLL_S)
            except queue.Full:
                self._heard_at_s = time.monotonic()
            else:
                return True
        return False


class Receiver:
    """Makes one connection after another, with back-off. A file is played once."""

    def __init__(self, feed: Feed, carry_on: Callable[[Packet | None], bool]) -> None:
        self._feed = feed
        self._carry_on = carry_on
        self._attempts: queue.SimpleQueue[LiveSource | Exception] = queue.SimpleQueue()
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        """Make no further attempt."""
        self._stopped.set()

    def next_source(self) -> LiveSource | None:
        """The next connection, or None if none comes soon. A failed attempt raises its error here."""
        try:
            attempt = self._attempts.get(timeout=POLL_S)
        except queue.Empty:
            return None
        if isinstance(attempt, Exception):
            raise attempt
        return attempt

    def _run(self) -> None:
        backoff = Backoff()
        while not self._stopped.is_set():
            began_at_s = time.monotonic()
            try:
                with self._open() as opened:
                    source = LiveSource(opened, self._feed, self._carry_on)
                    self._attempts.put(source)
                    source.read()
            except Exception as error:
                self._attempts.put(error)
            if isinstance(self._feed.location, Path):
                return
            self._stopped.wait(backoff.pause_s(time.monotonic() - began_at_s))

    def _open(self) -> Source:
        location, silence_s = self._feed.location, self._feed.silence_s
        if isinstance(location, Path):
            return open_file(location)
        began_at_s = time.monotonic()
        try:
            return open_feed(location, silence_s)
        except UnreadableVideoError:
            # FFmpeg's words for a timeout would mislead: "Immediate exit requested", "Input/output error".
            if time.monotonic() - began_at_s >= silence_s:
                raise UnreadableVideoError(f"no video for {silence_s:g} s") from None
            raise
