"""A feed's worker on a thread of the test, with a supervisor that only listens."""

import contextlib
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from ccdd.daemon import backlog
from ccdd.daemon.config import Feed
from ccdd.daemon.messages import Disconnected, Examined, Progress
from ccdd.daemon.worker import watch_feed
from tests.daemon.broadcasting import serving

PATIENCE_S = 90


class Listener:
    def __init__(self):
        self.says_go, self.says_stop = threading.Event(), threading.Event()
        self.wants_snapshot = threading.Event()
        self.messages = []
        self.tell = self.messages.append
        self.work = None

    def told(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def wait_until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (outcome := condition()):
            assert not self.work.done(), self.work.result()
            assert time.monotonic() < deadline_s, [
                message for message in self.messages if not isinstance(message, Progress | Examined)
            ]
            time.sleep(0.02)
        return outcome

    def await_told(self, kind, count=1):
        self.wait_until(lambda: len(self.told(kind)) >= count)
        return self.told(kind)


@contextlib.contextmanager
def working(config, feed, *, go=True, longest_lag_s=math.inf):
    """By default nothing is skipped, however slow the machine is or however many kernels it must compile."""
    listener = Listener()
    if go:
        listener.says_go.set()
    with mock.patch.object(backlog, "LONGEST_LAG_S", longest_lag_s), ThreadPoolExecutor(1) as thread:
        listener.work = thread.submit(watch_feed, config, feed, listener)
        try:
            listener.wait_until(lambda: listener.messages)
            yield listener
        finally:
            listener.says_stop.set()
    listener.work.result()


def watched(config, data, **settings):
    """A worker that has examined this stream to its end, and stopped."""
    with serving(data) as address, working(config, Feed("tv", address, **settings)) as worker:
        worker.await_told(Disconnected)
    return worker
