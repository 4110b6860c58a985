"""Tasks for real workers. `scan` goes wrong as the uploaded file tells it to, as a decoder might."""

import os
import signal
import threading

from ccdd.daemon.uploads.tasks import scan as real_scan
from ccdd.errors import UnusableIndexError
from ccdd.watchdog import Watched
from ccdd.worker_process import note_progress


def process_id(_bench):
    return os.getpid()


def niceness(_bench):
    return os.nice(0)


def crash(_bench):
    os.kill(os.getpid(), signal.SIGKILL)


def hang_in_the_decoder(_bench):
    with Watched():
        threading.Event().wait()


def toil_for_ever(_bench):
    note_progress(0.25)
    threading.Event().wait()


def lose_the_index(_bench):
    raise UnusableIndexError("The index is away.")


def scan(path, limits, threads, bench):
    mishap = globals().get(path.read_bytes()[:30].decode("latin-1"))
    return mishap(bench) if mishap else real_scan(path, limits, threads, bench)
