"""Worker processes that are watched, and replaced when they crash or hang."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Pipe, wait
from typing import Any, TypeVar

from ccdd.errors import CcddError
from ccdd.worker_process import PULSE_S, Kind

Job = TypeVar("Job")
Result = TypeVar("Result")

PATIENCE_VARIABLE = "CCDD_DECODER_TIMEOUT"
DEFAULT_PATIENCE_S = 60.0
# Unlike multiprocessing's spawn, this never runs the caller's script again. Forking would hang FAISS.
_START = """import sys; sys.path[:] = sys.argv[2:]
from ccdd import worker_process, workers
workers.tune_process(); worker_process.serve(int(sys.argv[1]))"""


class Worker:
    def __init__(self) -> None:
        self.connection, far_end = Pipe()
        self.silent_s = self.progress = 0.0
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(far_end.fileno()), *map(os.path.abspath, sys.path)],
                # Nothing is ever written to it: it closes when this process ends, in whatever way.
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def begin(self, work: object, job: object) -> None:
        self.silent_s = self.progress = 0.0
        # A worker that has died is noticed when its answer is due.
        with contextlib.suppress(OSError):
            self.connection.send((work, job))

    def answer(self, patience_s: float) -> tuple[Kind, Any]:
        """A mere pulse, while the job goes on. A worker whose job has failed is ended."""
        try:
            while self.connection.poll():
                self.silent_s = 0.0
                kind, value = self.connection.recv()
                if kind == "failure":
                    self.end()
                if kind != "pulse":
                    return kind, value
                self.progress = value
        except (EOFError, OSError):
            return "failure", _cause_of_death(self.end())
        if self.silent_s < patience_s:
            return "pulse", None
        self.end()
        return "failure", f"the decoder hung on it for {patience_s:g} s"

    def end(self) -> int:
        self._process.kill()
        self.connection.close()
        with self._process:
            return self._process.wait()


class Pool:
    """Starts workers as they are needed, and keeps them until it is closed. Any thread may use it."""

    def __init__(self) -> None:
        self._idle: deque[Worker] = deque()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().end()

    def run(
        self,
        work: Callable[[Job], Result],
        jobs: Sequence[Job],
        processes: int,
        on_failure: Callable[[Job, str], Result],
    ) -> Iterator[Result]:
        """Each job's result, as it is done. `work` must be importable.

        A CcddError is raised again here. A crash, a hang or any other exception is told to `on_failure`.
        """
        patience_s = decoder_patience_s()
        waiting = deque(jobs)
        running: dict[Worker, Job] = {}

        def start_waiting() -> None:
            while waiting and len(running) < processes:
                worker = self._take()
                running[worker] = waiting.popleft()
                worker.begin(work, running[worker])

        try:
            start_waiting()
            while running:
                began_s = time.monotonic()
                wait([worker.connection for worker in running], PULSE_S)
                # Time for which the whole program was suspended does not count.
                waited_s = min(time.monotonic() - began_s, PULSE_S)
                for worker in list(running):
                    worker.silent_s += waited_s
                    kind, value = worker.answer(patience_s)
                    if kind == "error":
                        raise value
                    if kind != "pulse":
                        job = running.pop(worker)
                        self._idle.append(worker)
                        start_waiting()
                        yield value if kind == "result" else on_failure(job, value)
        finally:
            for worker in running:
                worker.end()

    def _take(self) -> Worker:
        with contextlib.suppress(IndexError):
            while not (worker := self._idle.pop()).is_alive:
                worker.end()
            return worker
        return Worker()


def decoder_patience_s() -> float:
    text = os.environ.get(PATIENCE_VARIABLE) or DEFAULT_PATIENCE_S
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 4 * PULSE_S:
        raise CcddError(f"{PATIENCE_VARIABLE} is '{text}'. Give {4 * PULSE_S:g} seconds or more.")
    return seconds


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "the decoder was killed on it, perhaps for lack of memory"
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"the decoder crashed on it ({str(how).lower()})"
