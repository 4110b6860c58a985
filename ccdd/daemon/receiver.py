"""Connects to a feed and reads it on a thread, so that a blocked read holds up neither alerts nor a stop."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ccdd.daemon.backlog import Backlog
from ccdd.daemon.backoff import Backoff
from ccdd.daemon.batching import in_batches
from ccdd.daemon.config import Feed
from ccdd.daemon.feed_clock import CONTINUOUS, SEGMENTED, SETTLING_S, FeedClock
from ccdd.daemon.relay import Coding
from ccdd.daemon.replays import ReplayFilter
from ccdd.daemon.stream_dates import ProgrammeDates, sender_report_utc
from ccdd.errors import UnreadableVideoError
from ccdd.video.source import Packet, Source, open_feed, open_file

POLL_S = 0.1
# FFmpeg's own timeout gets this long to fire first, since it also hands over the last frames.
TIMEOUT_MARGIN_S = 1.0
# A server that keeps closing and accepting cannot pile up backlogs.
MOST_WAITING_CONNECTIONS = 2


def _silence(feed: Feed) -> str:
    return f"no video for {feed.silence_s:g} s"


class Connection:
    """An opened stream. The receiver's thread fills its backlog, which outlasts the stream."""

    def __init__(self, source: Source, feed: Feed) -> None:
        self.coding = Coding.of(source)
        self.context = source.stream.codec_context
        self.is_segmented = source.format_name == "hls"
        self.clock = FeedClock(SEGMENTED if self.is_segmented else CONTINUOUS)
        self.backlog = Backlog(sender_can_wait=not str(feed.location).startswith(("udp:", "rtp:")))
        self.is_reading = True
        self.arrived_packets = 0
        self._source = source
        self._feed = feed
        self._heard_at_s = time.monotonic()
        self._ending: str | None = None

    @property
    def damaged_packets(self) -> int:
        return self._source.damaged_packets

    @property
    def is_over(self) -> bool:
        """Whether all that will come has been taken. A read may hang for longer than its timeout."""
        is_silent = time.monotonic() - self._heard_at_s > self._feed.silence_s + TIMEOUT_MARGIN_S
        return (self.backlog.is_closed or is_silent) and self.backlog.is_empty

    @property
    def is_settling(self) -> bool:
        """Whether the packets that are about to come will tell the time of those that wait."""
        return not self.backlog.is_closed and 0 < self.clock.settled_utc - time.time() <= SETTLING_S

    @property
    def ending(self) -> str:
        """Why the packets ended."""
        return self._ending or _silence(self._feed)

    def give_up(self, reason: str) -> None:
        self._ending = self._ending or reason
        self.backlog.close()

    def read(self, packets: Iterator[Packet], stream_utc: Callable[[Packet], float | None]) -> None:
        try:
            for packet in packets:
                # FFmpeg flushes a last frame when a read times out. That is no sign of life.
                waited_s = time.monotonic() - self._heard_at_s
                timed_out = waited_s >= self._feed.silence_s
                arrived_utc = time.time() - (waited_s if timed_out else 0.0)
                self.arrived_packets += 1
                self.backlog.put(self.clock.place(packet, arrived_utc, stream_utc(packet)))
                if timed_out or self.backlog.is_closed:
                    break
                self._heard_at_s = time.monotonic()
        finally:
            is_silent = time.monotonic() - self._heard_at_s >= self._feed.silence_s - TIMEOUT_MARGIN_S
            self.give_up(_silence(self._feed) if is_silent else self._source.read_error or "the stream ended")
            self.is_reading = False


class Receiver:
    """Makes one connection after another, with back-off. A file is played once."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._attempts: queue.SimpleQueue[Connection | Exception] = queue.SimpleQueue()
        self._room = threading.Semaphore(MOST_WAITING_CONNECTIONS)
        self._replays = ReplayFilter()
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        """Make no further attempt."""
        self._stopped.set()

    def next_connection(self, timeout_s: float = POLL_S) -> Connection | None:
        """None if none comes in time. A failed attempt raises its error here."""
        try:
            attempt = self._attempts.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if isinstance(attempt, Exception):
            raise attempt
        self._room.release()
        return attempt

    def _run(self) -> None:
        backoff = Backoff()
        while not self._stopped.is_set():
            began_at_s = time.monotonic()
            try:
                with self._open() as source:
                    self._read(source)
            except Exception as error:
                self._attempts.put(error)
            if isinstance(self._feed.location, Path):
                return
            self._stopped.wait(backoff.pause_s(time.monotonic() - began_at_s))

    def _read(self, source: Source) -> None:
        self._room.acquire()
        connection, location = Connection(source, self._feed), self._feed.location
        self._attempts.put(connection)
        if isinstance(location, Path):
            connection.read(_in_real_time(source.packets()), lambda _: None)
        elif connection.is_segmented:
            with contextlib.closing(ProgrammeDates(location)) as dates:
                connection.read(self._replays.new_packets(source.packets()), dates.utc)
        elif self._feed.protocol == "udp":
            # Only for UDP does FFmpeg keep reading on a thread of its own.
            connection.read(in_batches(source.packets()), sender_report_utc)
        else:
            connection.read(source.packets(), sender_report_utc)

    def _open(self) -> Source:
        feed, began_at_s = self._feed, time.monotonic()
        if isinstance(feed.location, Path):
            return open_file(feed.location, programme=feed.programme)
        try:
            return open_feed(feed.location, feed.silence_s, feed.programme)
        except UnreadableVideoError as error:
            # FFmpeg's words for a timeout would mislead: "Immediate exit requested", "Input/output error".
            if time.monotonic() - began_at_s >= feed.silence_s and "programme" not in str(error):
                raise UnreadableVideoError(_silence(feed)) from None
            raise


def _in_real_time(packets: Iterator[Packet]) -> Iterator[Packet]:
    began_at_s = time.monotonic()
    for packet in packets:
        time.sleep(max(began_at_s + packet.time_s - time.monotonic(), 0.0))
        yield packet
