"""One job per file, on a pool of processes in which a crash fails only its own job."""

import atexit
import gc
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

CRASHED = "the decoder crashed on it"


def use_one_thread_per_library() -> None:
    """Work is shared out by process; library threads would only burn CPU. Call before importing NumPy."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"


def tune_process() -> None:
    """For processes of ccdd's own. Numba loads many lasting objects, which are not worth collecting."""
    use_one_thread_per_library()
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores_per_job(cores: int, job_count: int) -> int:
    """With fewer files than cores, each file gets several."""
    return max(1, cores // max(1, job_count))


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], processes: int, on_crash: Callable[[Job], Result]
) -> Iterator[Result]:
    """Each job's result, as it is done. A lone job runs here, which spares a second start-up."""
    if len(jobs) <= 1:
        yield from map(work, jobs)
        return
    waiting = deque(jobs)
    running: dict[Future[Result], tuple[Job, ProcessPoolExecutor]] = {}
    # A pool of one for each process, because a crash breaks the whole pool that it happens in.
    idle = [_new_pool() for _ in range(min(processes, len(jobs)))]

    def start_waiting() -> None:
        while idle and waiting:
            job, pool = waiting.popleft(), idle.pop()
            running[pool.submit(work, job)] = job, pool

    try:
        start_waiting()
        while running:
            done = wait(running, return_when=FIRST_COMPLETED).done.pop()
            job, pool = running.pop(done)
            crashed = isinstance(done.exception(), BrokenProcessPool)
            idle.append(_new_pool() if crashed else pool)
            start_waiting()
            yield on_crash(job) if crashed else done.result()
    finally:
        for pool in [*idle, *(pool for _, pool in running.values())]:
            pool.shutdown(wait=not running, cancel_futures=True)


def _new_pool() -> ProcessPoolExecutor:
    # Forking would hang FAISS, and share LMDB's handles.
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
