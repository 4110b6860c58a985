"""The work of a feed's process: one connection after another is examined, and the recent past when idle."""

import time

from ccdd.daemon.child import Parent
from ccdd.daemon.config import Config, Feed
from ccdd.daemon.messages import Disconnected
from ccdd.daemon.progress import ProgressReport
from ccdd.daemon.receiver import POLL_S, Connection, Receiver
from ccdd.errors import CcddError, UnreadableVideoError

# A connection that was given up gets this long to close.
CLOSING_S = 4.0


def watch_feed(config: Config, feed: Feed, parent: Parent) -> None:
    # A stream is received before anything slow is loaded, and waits in its backlog. A file can wait unread.
    receiver = Receiver(feed) if isinstance(feed.location, str) else None
    from ccdd.cluster.opening import open_searcher
    from ccdd.daemon.examination import Examiner

    progress = ProgressReport(parent)
    with open_searcher(config.index, may_be_empty=True) as searcher:
        examiner = Examiner(config, feed, searcher, parent, progress)
        while progress.carry_on() and not parent.says_go.wait(POLL_S):
            pass
        receiver = receiver or Receiver(feed)
        while progress.carry_on():
            try:
                connection = receiver.next_connection(0.0 if examiner.use_idle_moment() else POLL_S)
            except UnreadableVideoError as error:
                parent.tell(Disconnected(str(error)))
                continue
            if connection:
                examiner.examine(connection)
                if not parent.says_stop.is_set():
                    parent.tell(Disconnected(connection.ending))
                    _await_closing(connection, progress)
        receiver.stop()


def _await_closing(connection: Connection, progress: ProgressReport) -> None:
    connection.give_up(connection.ending)
    deadline_s = time.monotonic() + CLOSING_S
    while connection.is_reading and progress.carry_on():
        if time.monotonic() > deadline_s:
            # As when other programmes go on without ours. Only the end of the process cancels a read.
            raise CcddError("its connection stays open without video")
        time.sleep(POLL_S)
