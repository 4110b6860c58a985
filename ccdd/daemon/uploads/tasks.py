"""What the workers do with an upload. Each task imports what it needs, and no more."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ccdd.daemon.uploads.bench import Bench, rest
from ccdd.daemon.uploads.pool import WorkerLostError
from ccdd.decisions.judging import Version, references_in
from ccdd.errors import CcddError, UnknownReferenceError, UnreadableVideoError
from ccdd.matching.events import Copy
from ccdd.matching.results import Scan
from ccdd.video.limits import Limit, LimitExceededError, Limits
from ccdd.worker_process import note_progress

if TYPE_CHECKING:
    from ccdd.exhibits.exhibit import Exhibit


@dataclass(frozen=True, slots=True)
class Findings:
    scan: Scan
    references: dict[str, Version]
    """Those of its copies, as they were when the scan ended."""
    searched_number: int = -1
    """Every reference up to this number was looked for."""

    @classmethod
    def of_failure(cls, path: Path, error: BaseException) -> "Findings":
        """A lost worker is the file's fault. Anything else is the index's, and back-search tries again."""
        if isinstance(error, WorkerLostError):
            return cls(Scan.unreadable(path, str(error)), {})
        return cls(Scan(str(path), "inconclusive", 0.0, complete=False, error=str(error)), {})


def warm_up(rehearse: Callable[[Path], object], scratch: Path, bench: Bench) -> None:
    rehearse(scratch)
    # A shard may be away. The index's faults are reported by whatever needs it.
    with contextlib.suppress(CcddError):
        rest(bench)


def excess(path: Path, limits: Limits, _bench: Bench) -> tuple[Limit, str] | None:
    """The limit that the file's header exceeds, and how. Any other fault is for the scan to report."""
    from ccdd.video.probe import probe

    try:
        probe(path, limits)
    except UnreadableVideoError as error:
        return (error.limit, str(error)) if isinstance(error, LimitExceededError) else None
    return None


def scan(path: Path, limits: Limits, threads: int, bench: Bench) -> Findings:
    from ccdd.matching.scan import scan_file

    searcher = bench.searcher
    newest_number = searcher.newest_number()
    result = scan_file(searcher, path, threads=threads, limits=limits, on_progress=note_progress)
    # A readable file has an error only if a part of the index did not answer.
    return Findings(result, references_in(result, searcher), -1 if result.error else newest_number)


def exhibit(path: Path, copies: list[Copy], version: Version | None, bench: Bench) -> "Exhibit":
    from ccdd.cluster.opening import open_library
    from ccdd.exhibits.making import make_exhibit

    reference = bench.searcher.reference(copies[0].reference)
    if not (reference and version and reference.sha256 == version["sha256"]):
        raise UnknownReferenceError("The reference was removed or replaced before its clip could be made.")
    return make_exhibit(bench.searcher, open_library(bench.index), path, copies)
