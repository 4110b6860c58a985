"""Scanning and judging many files on all cores. Only the workers load the libraries."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccdd.decisions.judging import Judgement, judge, references_in
from ccdd.decisions.rules import Rules
from ccdd.matching.results import Scan
from ccdd.workers import Runner, cores_per_job, run_jobs


def screen_files(
    index: Path, paths: Sequence[Path], cores: int, rules: Rules, uploader: str | None, run: Runner = run_jobs
) -> Iterator[tuple[Scan, Judgement]]:
    """Each file's scan and decision, as it is done."""

    def on_failure(path: Path, cause: str) -> tuple[Scan, Judgement]:
        scan = Scan.unreadable(path, cause)
        return scan, judge(scan, {}, rules, uploader)

    work = functools.partial(_screen, index, cores_per_job(cores, len(paths)), rules, uploader)
    return run(work, paths, cores, on_failure=on_failure)


def _screen(
    index: Path, threads: int, rules: Rules, uploader: str | None, path: Path
) -> tuple[Scan, Judgement]:
    from ccdd.cluster.opening import open_searcher
    from ccdd.matching.scan import scan_file

    with open_searcher(index) as searcher:
        scan = scan_file(searcher, path, threads=threads)
        return scan, judge(scan, references_in(scan, searcher), rules, uploader)
