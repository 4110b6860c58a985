"""A runner of jobs that uses a Ray cluster. Importing this module does not import Ray."""

import contextlib
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from ccdd.cluster.connection import LOCAL, connect
from ccdd.workers import Runner, cores_per_job, run_jobs

Job = TypeVar("Job")
Result = TypeVar("Result")


class RayRunner:
    """Every node must see the files under the same paths."""

    def __init__(self, address: str, cores: int | None = None) -> None:
        """`cores` is the size of a local cluster, and the most that is used of any other."""
        connect(address, cores)
        self.is_local = address == LOCAL
        self._most_at_once = None if self.is_local else cores

    def __call__(
        self,
        work: Callable[[Job], Result],
        jobs: Sequence[Job],
        processes: int,
        *,
        on_failure: Callable[[Job, str], Result],
    ) -> Iterator[Result]:
        from ccdd.cluster.spreading import spread

        return spread(work, jobs, self._most_at_once, on_failure)


def runner_for(address: str | None, cores: int | None) -> Runner:
    """What the `--ray` and `--jobs` options ask for."""
    return run_jobs if address is None else RayRunner(address, cores)


def threads_per_job(run: Runner, cores: int, job_count: int) -> int:
    """Ray grants each job one core."""
    return 1 if isinstance(run, RayRunner) else cores_per_job(cores, job_count)


def run_pickled(working_folder: Path, work: bytes, job: bytes) -> bytes:
    """Relative paths mean what they meant to the caller, or nothing on a node that lacks its folder."""
    with (
        tempfile.TemporaryDirectory(prefix="ccdd-") as empty,
        contextlib.chdir(working_folder if os.access(working_folder, os.X_OK) else empty),
    ):
        return pickle.dumps(pickle.loads(work)(pickle.loads(job)))
