"""Scanning many files on all cores. Only the workers load the libraries, so start-up is paid once."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccdd.matching.results import Scan
from ccdd.matching.stages import ALL_STAGES, Stages
from ccdd.workers import Runner, cores_per_job, run_jobs


def scan_files(
    index: Path, paths: Sequence[Path], cores: int = 1, stages: Stages = ALL_STAGES, run: Runner = run_jobs
) -> Iterator[Scan]:
    """Each file's scan, as it is done. A missing or empty index is an error before any file is read."""
    work = functools.partial(_scan, index, stages, cores_per_job(cores, len(paths)))
    return run(work, paths, cores, on_failure=Scan.unreadable)


# A worker keeps its index, and so its vocabulary, from one file to the next.
_last_searcher: object = None


def _scan(index: Path, stages: Stages, threads: int, path: Path) -> Scan:
    from ccdd.cluster.opening import open_searcher
    from ccdd.matching.scan import scan_file

    global _last_searcher
    with open_searcher(index) as searcher:
        _last_searcher = searcher
        return scan_file(searcher, path, stages, threads)
