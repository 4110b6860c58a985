"""Scanning and judging many files on all cores. Only the workers load the libraries."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ccdd.cluster.batch import examine_files
from ccdd.decisions.judging import Judgement, judge, references_in
from ccdd.decisions.rules import Rules
from ccdd.matching.results import Scan
from ccdd.workers import Runner, run_jobs

if TYPE_CHECKING:
    from ccdd.matching.searcher import Searcher


def screen_files(
    index: Path, paths: Sequence[Path], cores: int, rules: Rules, uploader: str | None, run: Runner = run_jobs
) -> Iterator[tuple[Scan, Judgement]]:
    """Each file's scan and decision, as it is done."""

    def on_failure(path: Path, cause: str) -> tuple[Scan, Judgement]:
        scan = Scan.unreadable(path, cause)
        return scan, judge(scan, {}, rules, uploader)

    return examine_files(index, paths, cores, run, functools.partial(_screen, rules, uploader), on_failure)


def _screen(
    rules: Rules, uploader: str | None, searcher: "Searcher", path: Path, threads: int
) -> tuple[Scan, Judgement]:
    from ccdd.matching.scan import scan_file

    scan = scan_file(searcher, path, threads=threads)
    return scan, judge(scan, references_in(scan, searcher), rules, uploader)
