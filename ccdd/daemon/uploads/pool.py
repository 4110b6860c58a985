"""A queue of tasks before worker processes that start when they are needed, and end when they are not."""

import contextlib
import functools
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from ccdd.daemon.uploads.bench import Bench, carry_out, rest
from ccdd.errors import CcddError
from ccdd.pool import Worker, decoder_patience_s

Result = TypeVar("Result")

POLL_S = 0.05
IDLE_S = 120.0


class WorkerLostError(CcddError):
    """A task's worker crashed, hung, or ran out of time."""

    def __init__(self, cause: str, *, has_crashed: bool = False) -> None:
        super().__init__(cause)
        self.has_crashed = has_crashed


class TaskStoppedError(CcddError):
    """A task was aborted, or its pool was closed."""


class Task(Future[Result]):
    def __init__(self, work: Callable[[Bench], Result], niceness: int, within_s: float) -> None:
        super().__init__()
        self.work = work
        self.niceness = niceness
        self.within_s = within_s
        self.progress = 0.0
        self.seconds = 0.0
        """For how long it has run."""
        self.is_aborted = False

    def abort(self) -> None:
        """Unlike `cancel`, this ends a task that runs too, by killing its worker."""
        self.is_aborted = True
        self.cancel()


class WarmPool:
    """Each worker is tended by a thread. The one that worked last takes the next task, so others can end."""

    def __init__(self, index: Path, size: int, niceness: int, *, keeps_one_warm: bool = False) -> None:
        self.size = size
        self._index = index
        self._niceness = niceness
        self._keeps_one_warm = keeps_one_warm
        self._patience_s = decoder_patience_s()
        self._change = threading.Condition()
        self._waiting: deque[Task[Any]] = deque()
        self._threads: list[threading.Thread] = []
        self._idle: list[threading.Thread] = []
        self._is_closed = False

    @property
    def spare(self) -> int:
        """How many more tasks could start at once."""
        with self._change:
            return self.size - len(self._threads) + len(self._idle) - len(self._waiting)

    def submit(
        self,
        work: Callable[[Bench], Result],
        *,
        within_s: float = math.inf,
        is_urgent: bool = False,
        niceness: int | None = None,
    ) -> Task[Result]:
        """`work` must be picklable. An urgent task, such as one that a person waits for, goes first."""
        task = Task(work, self._niceness if niceness is None else niceness, within_s)
        with self._change:
            if self._is_closed:
                task.set_exception(TaskStoppedError("The daemon is stopping."))
                return task
            (self._waiting.appendleft if is_urgent else self._waiting.append)(task)
            if len(self._waiting) > len(self._idle) and len(self._threads) < self.size:
                self._threads.append(threading.Thread(target=self._tend, name="upload worker", daemon=True))
                self._threads[-1].start()
            self._change.notify_all()
        return task

    def submit_if_idle(self, work: Callable[[Bench], Result], *, within_s: float) -> Task[Result] | None:
        """Only if a warm worker takes it at once."""
        with self._change:
            return self.submit(work, within_s=within_s) if len(self._idle) > len(self._waiting) else None

    def close(self) -> None:
        with self._change:
            self._is_closed = True
            waiting, threads = list(self._waiting), list(self._threads)
            self._waiting.clear()
            self._change.notify_all()
        for task in waiting:
            if task.set_running_or_notify_cancel():
                task.set_exception(TaskStoppedError("The daemon is stopping."))
        for thread in threads:
            thread.join()

    def _tend(self) -> None:
        worker: Worker | None = None
        task = self._take(None)
        while task:
            try:
                if worker and not worker.is_alive:
                    worker.end()
                worker = worker if worker and worker.is_alive else Worker()
                settle = functools.partial(task.set_result, self._run(worker, task))
            except Exception as error:
                settle = functools.partial(task.set_exception, error)
            is_lost = worker and not worker.is_alive and task.work is not rest
            task = self._take(settle, then_rest=bool(is_lost and self._keeps_one_warm))
        if worker:
            worker.end()

    def _take(self, settle: Callable[[], None] | None, *, then_rest: bool = False) -> Task[Any] | None:
        """Whoever hears of a result must find this worker idle, or a second one would start in vain."""
        me = threading.current_thread()
        with self._change:
            self._idle.insert(len(self._idle) if settle else 0, me)
        if settle:
            settle()
        with self._change:
            deadline_s = time.monotonic() + (0 if then_rest else IDLE_S)
            try:
                while not self._is_closed:
                    is_next = self._idle[-1] is me
                    if self._waiting and is_next:
                        if (task := self._waiting.popleft()).set_running_or_notify_cancel():
                            return task
                    elif self._waiting or time.monotonic() < deadline_s:
                        self._change.wait(None if self._waiting else deadline_s - time.monotonic())
                    elif self._keeps_one_warm and is_next:
                        return Task(rest, self._niceness, math.inf)
                    else:
                        break
                self._threads.remove(me)
                return None
            finally:
                self._idle.remove(me)
                self._change.notify_all()

    def _run(self, worker: Worker, task: Task[Result]) -> Result:
        worker.begin(functools.partial(carry_out, self._index, task.niceness), task.work)
        while not (task.is_aborted or self._is_closed) and task.seconds < task.within_s:
            began_s = time.monotonic()
            with contextlib.suppress(OSError):
                worker.connection.poll(POLL_S)
            # Time for which the whole daemon was suspended does not count.
            waited_s = min(time.monotonic() - began_s, 10 * POLL_S)
            worker.silent_s, task.seconds = worker.silent_s + waited_s, task.seconds + waited_s
            kind, value = worker.answer(self._patience_s)
            task.progress = worker.progress
            if kind == "result":
                return value
            if kind == "error":
                raise value
            if kind == "failure":
                raise WorkerLostError(value, has_crashed=worker.silent_s < self._patience_s)
        worker.end()
        if task.is_aborted or self._is_closed:
            raise TaskStoppedError("The daemon is stopping." if self._is_closed else "It was cancelled.")
        raise WorkerLostError(f"it took longer than the limit of {task.within_s:g} s")
