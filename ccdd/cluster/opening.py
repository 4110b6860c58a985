"""The one way to open an index, whatever its kind. Only a sharded one imports Ray."""

from pathlib import Path
from typing import TYPE_CHECKING

from ccdd.cluster.connection import connect
from ccdd.cluster.layout import Layout, is_sharded
from ccdd.cluster.library import Library, LocalLibrary
from ccdd.errors import VocabularyError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index.store import create_store
from ccdd.matching.searcher import IndexSearcher, Searcher, empty_index

if TYPE_CHECKING:
    from ccdd.cluster.shards import Shards


def open_searcher(index: Path, *, may_be_empty: bool = False, layout: Layout | None = None) -> Searcher:
    """The caller closes it. With a `layout`, this machine need not have the index's folder."""
    if not (layout or is_sharded(index)):
        return IndexSearcher(index, may_be_empty=may_be_empty)
    shards = open_shards(layout or Layout.read(index))
    from ccdd.cluster.sharded_searcher import ShardedSearcher

    shards.await_start()
    searcher = ShardedSearcher(shards)
    if not may_be_empty and searcher.is_empty:
        raise empty_index(index)
    return searcher


def open_library(index: Path) -> Library:
    if not is_sharded(index):
        return LocalLibrary(index)
    shards = open_shards(Layout.read(index))
    from ccdd.cluster.sharded_library import ShardedLibrary

    return ShardedLibrary(index, shards)


def create_library(index: Path, vocabulary: Vocabulary | None = None) -> Library:
    """Where there is no index, it makes an ordinary one. An existing index keeps its own vocabulary."""
    if not is_sharded(index):
        create_store(index, vocabulary)
    library = open_library(index)
    if vocabulary and vocabulary.fingerprint != library.vocabulary.fingerprint:
        raise VocabularyError(f"The shards of '{index}' have another vocabulary. Leave the vocabulary out.")
    return library


def open_shards(layout: Layout) -> "Shards":
    connect(layout.address)
    from ccdd.cluster.shards import shards_of

    return shards_of(layout)
