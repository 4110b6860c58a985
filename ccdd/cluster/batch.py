"""Scanning many files on all cores."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccdd.cluster.opening import open_searcher
from ccdd.matching.scan import Scan, scan_file
from ccdd.matching.searcher import Searcher
from ccdd.matching.stages import ALL_STAGES, Stages
from ccdd.workers import CRASHED, cores_per_job, run_jobs


def scan_files(
    index: Path, paths: Sequence[Path], cores: int = 1, stages: Stages = ALL_STAGES
) -> Iterator[Scan]:
    """Each file's scan, as it is done. A missing or empty index is an error before any file is read."""
    with open_searcher(index):
        work = functools.partial(_scan, index, stages, cores_per_job(cores, len(paths)))
        yield from run_jobs(work, paths, cores, lambda path: Scan.unreadable(path, CRASHED))


# A worker keeps its index, and so its vocabulary, from one file to the next.
_last_searcher: Searcher | None = None


def _scan(index: Path, stages: Stages, threads: int, path: Path) -> Scan:
    global _last_searcher
    with open_searcher(index) as _last_searcher:
        return scan_file(_last_searcher, path, stages, threads)
