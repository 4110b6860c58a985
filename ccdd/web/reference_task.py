"""What a worker does with an uploaded reference."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ccdd.cluster.opening import open_library
from ccdd.daemon.uploads.bench import Bench
from ccdd.errors import UnreadableVideoError
from ccdd.ingest.jobs import Addition, Request
from ccdd.matching.results import Scan
from ccdd.video.limits import Limits


def add_reference(request: Request, limits: Limits, bench: Bench) -> tuple[Addition, Scan | None]:
    """Also returns its scan against the references that were there before, unless it is a picture."""
    from ccdd.matching.scan import scan_file
    from ccdd.video.photo import is_photo

    scan = None if is_photo(request.path) else scan_file(bench.searcher, request.path, limits=limits)
    if scan and scan.outcome == "unreadable":
        raise UnreadableVideoError(f"It cannot be added: {scan.error}.")
    (addition,) = open_library(bench.index).add_files([request], run=_in_this_process)
    if addition.outcome == "failed":
        raise UnreadableVideoError(f"It cannot be added: {addition.remark}.")
    return addition, scan


def _in_this_process(work: Callable[[Any], Any], jobs: Sequence[Any], *_: Any, **__: Any) -> Iterator[Any]:
    """It is a worker already."""
    return map(work, jobs)
