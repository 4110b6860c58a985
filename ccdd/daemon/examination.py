"""Takes a feed's connections through the detector and the airings, and tells what they show."""

import contextlib
import itertools
import time
from collections.abc import Iterable, Iterator

from ccdd.airings.picture_state import PictureWatch
from ccdd.airings.tracker import Tracker
from ccdd.daemon.back_search import BackSearch
from ccdd.daemon.backlog import Taken
from ccdd.daemon.batching import NAP_S
from ccdd.daemon.child import Parent
from ccdd.daemon.config import Config, Feed
from ccdd.daemon.index_view import IndexView
from ccdd.daemon.messages import Examined, Message, PictureChanged, Skipped, Snapshot, Stage
from ccdd.daemon.progress import ProgressReport, ReportingRewinder
from ccdd.daemon.receiver import POLL_S, Connection
from ccdd.daemon.recent import Recent
from ccdd.daemon.relay import Relay, follows_gap
from ccdd.daemon.snapshots import Snapshots
from ccdd.matching.detector import Detector
from ccdd.matching.searcher import Searcher
from ccdd.video.picture import Picture
from ccdd.video.source import Packet
from ccdd.video.tape import Tape

# So much video without a picture, from a key frame on or at all, means that the decoder no longer fits.
UNDECODED_AFTER_KEY_S = 4.0
UNDECODED_S = 30.0
# A keyframe vouches for no more than this much of the video before it.
VOUCHED_S = 6.0


class Examiner:
    """What lasts from one connection to the next."""

    def __init__(
        self, config: Config, feed: Feed, searcher: Searcher, parent: Parent, progress: ProgressReport
    ) -> None:
        self.tell = parent.tell
        self.progress = progress
        self.index = IndexView(searcher)
        self.numbers = itertools.count()
        self.snapshots = Snapshots(parent)
        folder = config.state / "recent" / feed.name
        self.recent = Recent(folder, config.back_search_s, config.back_search_bytes, self.index, parent.tell)
        self._back_search = BackSearch(self.recent, self.index, parent.tell, progress)

    def use_idle_moment(self) -> bool:
        """Do a little of what can wait. Returns whether more of it is ready to be done."""
        self.index.refresh()
        self.recent.prune()
        return self._back_search.step()

    def examine(self, connection: Connection) -> None:
        self.progress.follow(connection)
        _Examination(self, connection).run()
        self.progress.follow(None)


class _Examination:
    def __init__(self, examiner: Examiner, connection: Connection) -> None:
        self._examiner = examiner
        self._connection = connection
        self._clock = connection.clock
        self._source = Relay(connection.coding, connection.context, self._packets())
        self._tape = Tape(self._source)
        index, rewinder = examiner.index, ReportingRewinder(self._tape, examiner.progress)
        self._detector = Detector(index.searcher, rewinder)
        self._tracker = Tracker(index.searcher, index.reference, rewinder, self._clock.read, examiner.numbers)
        self._picture = PictureWatch()
        self._examined_utc: float | None = None
        self._damaged_packets = 0
        self._lapses = index.lapses
        self._stage_s: dict[Stage, float] = {}
        # Seconds of video since the last keyframe was examined, in all and from the first key frame on.
        self._unexamined_s = self._unexamined_from_key_s = 0.0

    def run(self) -> None:
        keyframes = self._tape.keyframes()
        with self._examiner.recent.recording(self._connection.coding, self._clock.read):
            while keyframe := self._next(keyframes):
                self._examine(keyframe)
            if self._examined_utc is not None:
                self._tell(self._tracker.finish(self._detector.finish(), self._source.end_s))

    def _next(self, keyframes: Iterator[Picture]) -> Picture | None:
        self._stage_s = {"decode": 0.0}
        with self._timing("decode"):
            return next(keyframes, None)

    def _examine(self, keyframe: Picture) -> None:
        if jpeg := self._examiner.snapshots.jpeg_if_due(self._tape.last_frame):
            self._tell([Snapshot(jpeg)])
        with self._timing("detect"):
            events = self._detector.push(keyframe)
        with self._timing("airings"):
            self._tell(self._tracker.advance(events, self._detector.open_copies(), keyframe.time_s))
            if self._picture.changes_at(keyframe):
                self._tell([PictureChanged(self._picture.state, self._utc(self._picture.since_s))])
        with self._timing("store"):
            self._examiner.recent.add_keyframe(keyframe.time_s, self._detector.last_signature)
        from_utc = self._examined_utc
        if from_utc is None or self._unexamined_s > VOUCHED_S:
            from_utc = self._utc(keyframe.time_s)
        self._examined_utc = max(from_utc, self._utc(keyframe.end_s))
        self._unexamined_s = self._unexamined_from_key_s = 0.0
        if self._lapses != (lapses := self._examiner.index.lapses):
            self._lapses = lapses
            self._tell([Skipped(from_utc, self._examined_utc, "shard lost")])
        self._tell([Examined(sum(self._stage_s.values()), from_utc, self._examined_utc, self._stage_s)])

    def _packets(self) -> Iterator[Packet]:
        for number in itertools.count():
            waiting_since_s = time.monotonic()
            taken = self._take(at_once=not number)
            # The tape asks for packets while it decodes. Waiting for them is not decoding.
            self._stage_s["decode"] -= time.monotonic() - waiting_since_s
            if not taken:
                return
            packet = taken.packet
            if number and (taken.follows_skip or follows_gap(packet, self._source.end_s)):
                self._note_gap(self._source.end_s, packet.time_s, overload=taken.follows_skip)
            self._count(packet, taken.lag_s)
            if not number:
                self._examiner.progress.tell()
            if self._unexamined_from_key_s > UNDECODED_AFTER_KEY_S or self._unexamined_s > UNDECODED_S:
                self._connection.give_up("its video cannot be decoded")
                return
            self._examiner.recent.add_packet(packet)
            yield packet

    def _take(self, *, at_once: bool) -> Taken | None:
        connection = self._connection
        while self._examiner.progress.carry_on() and not connection.is_over:
            if connection.is_settling and not at_once:
                time.sleep(POLL_S)
                continue
            if taken := connection.backlog.take():
                return taken
            if not self._examiner.use_idle_moment():
                time.sleep(NAP_S)
        return None

    def _count(self, packet: Packet, lag_s: float) -> None:
        damaged_packets = self._connection.damaged_packets + self._source.damaged_packets
        self._examiner.progress.count(packet.duration_s, damaged_packets - self._damaged_packets, lag_s)
        self._damaged_packets = damaged_packets
        # The planner looks some frames ahead, however slowly they come.
        counted_s = min(packet.duration_s, 0.1)
        self._unexamined_s += counted_s
        if packet.is_key or self._unexamined_from_key_s:
            self._unexamined_from_key_s += counted_s

    def _note_gap(self, start_s: float, end_s: float, *, overload: bool) -> None:
        if end_s > start_s:
            self._tracker.note_gap(start_s, end_s)
            self._tell(
                [Skipped(self._utc(start_s), self._utc(end_s), "overload" if overload else "signal lost")]
            )

    def _utc(self, time_s: float) -> float:
        return self._clock.read(time_s).zero_utc + time_s

    def _tell(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._examiner.tell(message)

    @contextlib.contextmanager
    def _timing(self, stage: Stage) -> Iterator[None]:
        began_at_s = time.monotonic()
        yield
        self._stage_s[stage] = self._stage_s.get(stage, 0.0) + time.monotonic() - began_at_s
