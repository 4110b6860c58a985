"""One job per file, on the cores of a Ray cluster."""

import functools
import itertools
import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import ray

from ccdd.cluster.connection import JOINED_VARIABLE
from ccdd.cluster.running import run_pickled
from ccdd.errors import CcddError
from ccdd.pool import Pool

log = logging.getLogger(__name__)

Job = TypeVar("Job")
Result = TypeVar("Result")

RETRIES = 3
# A second job for each core waits in Ray's queue, so that no core idles while a result is stored.
JOBS_PER_CORE = 2
RECOUNT_CORES_S = 5.0


class _JobFailedError(Exception):
    """Worth another try: its node may have been dying, or short of memory."""


def spread(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    most_at_once: int | None,
    on_failure: Callable[[Job, str], Result],
) -> Iterator[Result]:
    """Like `Pool.run`. Finished results count as in flight too, so a slow consumer bounds the memory."""
    task, shared_work = _task(), ray.put(pickle.dumps(work))
    waiting = iter(jobs)
    running: dict[Any, Job] = {}
    recount_at_s, room = 0.0, 0
    try:
        while True:
            if time.monotonic() >= recount_at_s:
                cores = int(ray.cluster_resources().get("CPU", 0))
                if not (cores or room):
                    log.warning("The Ray cluster offers no CPU. Waiting for a node that does.")
                room = most_at_once or JOBS_PER_CORE * max(cores, 1)
                recount_at_s = time.monotonic() + RECOUNT_CORES_S
            for job in itertools.islice(waiting, max(room - len(running), 0)):
                running[task.remote(Path.cwd(), shared_work, pickle.dumps(job))] = job
            if not running:
                return
            for done in ray.wait(list(running), timeout=RECOUNT_CORES_S, fetch_local=False)[0]:
                yield _result(done, running.pop(done), on_failure)
    finally:
        for pending in running:
            ray.cancel(pending, force=True)


def _result(done: Any, job: Job, on_failure: Callable[[Job, str], Result]) -> Result:
    try:
        return pickle.loads(ray.get(done))
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, _JobFailedError):
            return on_failure(job, str(error.cause))
        if isinstance(error.cause, CcddError):
            raise error.cause from None
        raise CcddError(
            f"A node cannot run ccdd: {error.cause!r}. Install the same version on all."
        ) from error
    except ray.exceptions.RayError as error:
        return on_failure(job, f"Ray lost the work on it {RETRIES + 1} times ({type(error).__name__})")


@functools.cache
def _task() -> Any:
    return ray.remote(num_cpus=1, max_retries=RETRIES, retry_exceptions=[_JobFailedError])(_carry_out)


@functools.cache
def _pool() -> Pool:
    """Ray cannot tell that a decoder hangs, so each of its workers watches one of ours."""
    os.environ[JOINED_VARIABLE] = ray.get_runtime_context().gcs_address
    return Pool()


def _carry_out(working_folder: Path, work: bytes, job: bytes) -> bytes:
    """Only bytes pass through Ray's worker, which thus loads none of the libraries."""
    (result,) = _pool().run(functools.partial(run_pickled, working_folder, work), [job], 1, _fail)
    return result


def _fail(_job: bytes, cause: str) -> bytes:
    raise _JobFailedError(cause)
