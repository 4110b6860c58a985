"""The work of a feed's process: each connection goes through a detector of its own."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ccdd.airings.record import Airing
from ccdd.daemon.child import Parent
from ccdd.daemon.config import Config, Feed
from ccdd.daemon.messages import AiringEnded, AiringStarted, Disconnected, Examined, Found, Progress
from ccdd.daemon.receiver import POLL_S, LiveSource, Receiver
from ccdd.errors import CcddError, UnreadableVideoError
from ccdd.video.source import Packet

if TYPE_CHECKING:
    from ccdd.matching.events import CopyEvent
    from ccdd.matching.searcher import Searcher

REPORT_EVERY_S = 0.25


def watch_feed(config: Config, feed: Feed, parent: Parent) -> None:
    _Watcher(feed, parent).run(config.index)


class _Watcher:
    def __init__(self, feed: Feed, parent: Parent) -> None:
        self._feed = feed
        self._parent = parent
        self._source: LiveSource | None = None
        self._read = self._reported = Progress()
        self._reported_at_s = 0.0

    def run(self, index: Path) -> None:
        # A stream is received before anything slow is loaded, and waits in buffers. A file can wait unread.
        is_file = isinstance(self._feed.location, Path)
        receiver = None if is_file else Receiver(self._feed, self._carry_on)
        from ccdd.matching.searcher import IndexSearcher

        with IndexSearcher(index, may_be_empty=True) as searcher:
            while self._carry_on() and not self._parent.says_go.wait(POLL_S):
                pass
            receiver = receiver or Receiver(self._feed, self._carry_on)
            while self._carry_on():
                try:
                    source = receiver.next_source()
                except UnreadableVideoError as error:
                    self._parent.tell(Disconnected(str(error)))
                    continue
                if source:
                    self._examine(source, searcher)
                    self._disconnect(source)
            receiver.stop()

    def _examine(self, source: LiveSource, searcher: "Searcher") -> None:
        from ccdd.matching.detector import Detector
        from ccdd.video.tape import Tape

        self._source = source
        zero_utc = until_utc = time.time()
        tape = Tape(source)
        detector = Detector(searcher, tape)
        for keyframe in tape.keyframes():
            began_at_s = time.monotonic()
            for event in detector.push(keyframe):
                self._tell(event, zero_utc)
            from_utc, until_utc = until_utc, zero_utc + keyframe.end_s
            self._parent.tell(Examined(time.monotonic() - began_at_s, from_utc, until_utc))
        for event in detector.finish():
            self._tell(event, zero_utc)
        self._report()
        self._source, self._read, self._reported = None, Progress(), Progress()

    def _tell(self, event: "CopyEvent", zero_utc: float) -> None:
        copy = event.copy
        airing = Airing(
            start_utc=zero_utc + copy.query_start,
            end_utc=zero_utc + copy.query_end,
            clock="host",
            reference_seconds=copy.reference_end,
            share=1 - copy.reference_start / copy.reference_end,
            **asdict(copy),
        )
        self._parent.tell(Found(event))
        number = event.number
        is_start = event.kind == "started"
        self._parent.tell(AiringStarted(number, airing) if is_start else AiringEnded(number, airing, None))

    def _disconnect(self, source: LiveSource) -> None:
        if self._parent.says_stop.is_set():
            return
        source.release()
        self._parent.tell(Disconnected(source.ending))
        deadline_s = time.monotonic() + 2 * self._feed.silence_s
        while source.is_reading and self._carry_on():
            if time.monotonic() > deadline_s:
                # As when sound goes on without the video. Only the end of the process cancels a read.
                raise CcddError("its connection stays open without video")
            time.sleep(POLL_S)

    def _carry_on(self, packet: Packet | None = None) -> bool:
        """Count the packet, show that this thread is not hung, and say whether to go on."""
        if packet and self._source:
            video_s = max(self._read.video_s, packet.time_s + packet.duration_s)
            self._read = Progress(self._read.packets + 1, video_s, self._source.damaged_packets)
        if time.monotonic() - self._reported_at_s >= REPORT_EVERY_S or (packet and packet.number == 0):
            self._report()
        return not self._parent.says_stop.is_set()

    def _report(self) -> None:
        now, before = self._read, self._reported
        self._parent.tell(
            Progress(
                now.packets - before.packets,
                now.video_s - before.video_s,
                max(now.damaged_packets - before.damaged_packets, 0),
            )
        )
        self._reported, self._reported_at_s = now, time.monotonic()
