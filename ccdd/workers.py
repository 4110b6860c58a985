"""One job per file, on processes in which a crash or a hang fails only its own job."""

import atexit
import contextlib
import gc
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Runner(Protocol):
    """`run_jobs`, or the `run` of a pool that outlasts the call."""

    def __call__(
        self,
        work: Callable[[Job], Result],
        jobs: Sequence[Job],
        processes: int,
        *,
        on_failure: Callable[[Job, str], Result],
    ) -> Iterator[Result]: ...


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
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    processes: int,
    *,
    on_failure: Callable[[Job, str], Result],
) -> Iterator[Result]:
    """Each job's result, as it is done, from a pool that lasts as long. See `Pool.run`."""
    from ccdd.pool import Pool

    with contextlib.closing(Pool()) as pool:
        yield from pool.run(work, jobs, processes, on_failure)
