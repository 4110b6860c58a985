"""Searching by many pictures on all cores. Only the workers load the libraries."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ccdd.cluster.batch import layout_for_workers
from ccdd.stills.results import DEFAULT_TOP, Finding
from ccdd.workers import Runner, run_jobs

if TYPE_CHECKING:
    from ccdd.cluster.library import Library


def find_files(
    index: Path, paths: Sequence[Path], top: int = DEFAULT_TOP, cores: int = 1, run: Runner = run_jobs
) -> Iterator[Finding]:
    """Each picture's finding, in their order. A missing or empty index is an error."""
    layout_for_workers(index)
    work = functools.partial(_find, index, top)
    done: dict[int, Finding] = {}
    due = 0
    for place, finding in run(work, list(enumerate(paths)), cores, on_failure=_failure):
        done[place] = finding
        while due in done:
            yield done.pop(due)
            due += 1


@functools.lru_cache(maxsize=1)
def kept_library(index: Path) -> "Library":
    """A worker keeps it, and so the photos' palettes, from one picture to the next."""
    from ccdd.cluster.opening import open_library

    return open_library(index)


def _find(index: Path, top: int, job: tuple[int, Path]) -> tuple[int, Finding]:
    from ccdd.cluster.opening import open_searcher
    from ccdd.stills.finding import find_picture

    place, path = job
    with open_searcher(index) as searcher:
        return place, find_picture(searcher, kept_library(index), path, str(path), top)


def _failure(job: tuple[int, Path], cause: str) -> tuple[int, Finding]:
    return job[0], Finding.unreadable(job[1], cause)
