"""What a task finds in its worker. A worker that only reads headers never loads the matching."""

import contextlib
import ctypes
import functools
import gc
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from ccdd.matching.searcher import Searcher

Result = TypeVar("Result")


class Bench:
    def __init__(self, index: Path, opened: contextlib.ExitStack) -> None:
        self.index = index
        self._opened = opened

    @functools.cached_property
    def searcher(self) -> "Searcher":
        """Open for the length of the task: an idle worker must not hold an old view of the index."""
        from ccdd.cluster.opening import open_searcher

        return self._opened.enter_context(open_searcher(self.index, may_be_empty=True))


def carry_out(index: Path, niceness: int, task: Callable[[Bench], Result]) -> Result:
    """`niceness` is added to the daemon's own."""
    _give_way(niceness)
    with contextlib.ExitStack() as opened:
        return task(Bench(index, opened))


def rest(bench: Bench) -> None:
    """Be ready for the next task, without its memory or a data file that compaction has replaced."""
    gc.collect()
    # Only glibc has it, and only glibc needs it.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    bench.searcher.refresh()


@functools.cache
def _give_way(niceness: int) -> None:
    os.nice(niceness)
