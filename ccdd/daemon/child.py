"""A process that runs one function for the supervisor, can be killed, and never outlives it."""

import contextlib
import ctypes
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

from ccdd.errors import CcddError
from ccdd.workers import tune_process

_PR_SET_PDEATHSIG = 1
# A child that stalls half-way through a message is given up, or it would stall the supervisor.
REST_OF_MESSAGE_WITHIN_S = 5
MESSAGES_AT_A_TIME = 500


class Parent:
    """A child's view of the supervisor."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._telling = threading.Lock()
        self.says_go = threading.Event()
        self.says_stop = threading.Event()
        self.wants_snapshot = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, message: object) -> None:
        """Any thread may call this."""
        with self._telling:
            self._connection.send(message)

    def _listen(self) -> None:
        signals = {"go": self.says_go, "stop": self.says_stop, "snapshot": self.wants_snapshot}
        with contextlib.suppress(EOFError, OSError):
            while True:
                signals[self._connection.recv()].set()
        os._exit(1)


class Child:
    """The supervisor's view of a child. Its function travels by pipe, so no command line shows a secret."""

    def __init__(self, function: Callable[[Parent], None]) -> None:
        self.connection, far_end = Pipe()
        with socket.socket(fileno=os.dup(self.connection.fileno())) as near_end:
            timeout = struct.pack("ll", REST_OF_MESSAGE_WITHIN_S, 0)
            near_end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeout)
        self.has_exited = False
        self._starved_s = 0.0
        self._failure: str | None = None
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import main; main()", str(far_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                # Ctrl-C is for the supervisor, which stops its children in order.
                # Not a session: Linux shares the CPU evenly between sessions, whatever their niceness.
                process_group=0,
            )
        self.pid = self._process.pid
        self._send(function)

    def order(self, command: Literal["go", "stop", "snapshot"]) -> None:
        self._send(command)

    def messages(self) -> Iterator[Any]:
        """What has arrived, without waiting. Sets `has_exited` after the last message."""
        try:
            for _ in range(MESSAGES_AT_A_TIME):
                if not self.connection.poll():
                    return
                message = self.connection.recv()
                if isinstance(message, ChildProcessError):
                    self._failure = str(message)
                else:
                    yield message
        except (EOFError, OSError):
            self.has_exited = True

    def take_starved_s(self) -> float:
        """For how long it has waited for a core since the last call, if Linux tells."""
        before_s = self._starved_s
        with contextlib.suppress(OSError):
            self._starved_s = int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[1]) / 1e9
        return self._starved_s - before_s

    def end(self) -> str | None:
        """Kill the process if it still runs. Returns how it failed, or None if its function returned."""
        self._process.kill()
        status = self._process.wait()
        self.connection.close()
        if status < 0:
            return f"signal {-status}"
        return self._failure or (f"exit status {status}" if status else None)

    def _send(self, item: object) -> None:
        # A child that has died is noticed when its messages end.
        with contextlib.suppress(OSError):
            self.connection.send(item)


def die_with_parent() -> None:
    """On Linux, have the kernel end this process with its parent, even while it is stuck in a library."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main() -> None:
    die_with_parent()
    tune_process()
    connection = Connection(int(sys.argv[1]))
    function = connection.recv()
    parent = Parent(connection)
    # A service manager may signal every process of the service at once.
    signal.signal(signal.SIGTERM, lambda *_: parent.says_stop.set())
    status = 0
    try:
        function(parent)
    except Exception as error:
        status = 1
        parent.tell(ChildProcessError(_without_secrets(error)))
    finally:
        # A thread may be blocked in FFmpeg, which an orderly exit would free under it.
        os._exit(status)


def _without_secrets(error: Exception) -> str:
    """Libraries quote URLs in their messages, so of a foreign error only the type and place are told."""
    if isinstance(error, CcddError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[::-1]
    return f"{type(error).__name__} in " + " < ".join(f"{frame.name}:{frame.lineno}" for frame in frames)
