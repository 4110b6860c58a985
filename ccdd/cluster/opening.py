"""The one way to open an index, whatever its kind."""

from pathlib import Path

from ccdd.cluster.library import Library, LocalLibrary
from ccdd.matching.searcher import IndexSearcher, Searcher


def open_searcher(index: Path, *, may_be_empty: bool = False) -> Searcher:
    """The caller closes it."""
    return IndexSearcher(index, may_be_empty=may_be_empty)


def open_library(index: Path) -> Library:
    return LocalLibrary(index)
