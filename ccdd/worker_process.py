"""The inside of a worker: it runs what it is sent, shows that it is alive, and dies with its parent."""

import contextlib
import fcntl
import functools
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

from ccdd.errors import CcddError
from ccdd.watchdog import calls_under_way

PULSE_S = 0.5
Kind = Literal["pulse", "result", "failure", "error"]

_progress = 0.0


def note_progress(share: float) -> None:
    """A job may call this as often as it likes. The next pulse takes it to the parent."""
    global _progress
    _progress = share


def serve(descriptor: int) -> None:
    # Ctrl-C is for the parent, which ends its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _die_when_closed(sys.stdin.fileno())
    connection, sending, busy = Connection(descriptor), threading.Lock(), threading.Event()

    def tell(kind: Kind, value: object = None) -> None:
        with sending:
            connection.send((kind, value))

    beat = functools.partial(tell, "pulse")
    threading.Thread(target=_pulse, args=(beat, busy, os.getppid()), daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while True:
            order = connection.recv_bytes()
            note_progress(0.0)
            busy.set()
            tell(*_carry_out(order))
            busy.clear()
    os._exit(0)


def _carry_out(order: bytes) -> tuple[Kind, object]:
    try:
        work, job = pickle.loads(order)
    except Exception as error:
        return "error", ChildProcessError(f"A worker cannot load its job: {error!r}")
    try:
        return "result", work(job)
    except CcddError as error:
        return "error", error
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return "failure", f"ccdd failed on it with {error!r} at {Path(place.filename).name}:{place.lineno}"


def _pulse(beat: Callable[[float], None], busy: threading.Event, parent_id: int) -> None:
    """Silent while one call into FFmpeg lasts, and of course while the whole process is stuck."""
    earlier: set[object] = set()
    with contextlib.suppress(OSError):
        while os.getppid() == parent_id:
            calls = calls_under_way()
            if busy.is_set() and not calls & earlier:
                beat(_progress)
            earlier = calls
            time.sleep(PULSE_S)
    os._exit(1)


def _die_when_closed(pipe: int) -> None:
    """Have Linux kill this process, however stuck, when the parent's end of the pipe closes.

    PR_SET_PDEATHSIG would also fire when only the thread that started the worker ends.
    """
    if sys.platform == "linux":
        fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
