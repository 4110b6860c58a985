"""The actor that serves one replica of a shard. It runs what it is sent on an ordinary index."""

import contextlib
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from ray import cloudpickle

from ccdd.errors import UnusableIndexError
from ccdd.features.signature import Signature
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, folder
from ccdd.index.store import Store, create_store, naming_errors, open_store
from ccdd.matching.searcher import IndexSearcher
from ccdd.matching.shortlist import best_places
from ccdd.matching.stages import ALL_STAGES
from ccdd.matching.votes import Ballot

MARK_FILE = "shard.txt"
REFRESH_EVERY_S = 2.0


class ShardServer:
    """Requests and replies are pickled here: Ray's own way is slow for many small arrays.

    Only a call opens the folder, since Ray never restarts an actor whose constructor has failed.
    """

    def __init__(self, path: Path, mark: str | None) -> None:
        self._path, self._mark = path, mark
        self._store: Store | None = None
        self._idle: deque[IndexSearcher] = deque()
        threading.Thread(target=self._refresh_while_idle, daemon=True).start()

    def create(self, vocabulary: bytes) -> bytes:
        return _reply(lambda: self._create(Vocabulary.from_bytes(vocabulary)))

    def greet(self) -> bytes:
        """Answers once searches will be quick."""
        return _reply(self._warm_up)

    def search(self, function: bytes) -> bytes:
        def run() -> object:
            with self._searcher() as searcher:
                return pickle.loads(function)(searcher)

        return _reply(run)

    def work(self, function: bytes) -> bytes:
        return _reply(lambda: pickle.loads(function)(self._open()))

    def _create(self, vocabulary: Vocabulary) -> None:
        mark_file = self._path / MARK_FILE
        with naming_errors(self._path):
            if not mark_file.exists():
                with create_store(self._path, vocabulary).read() as transaction:
                    if catalogue.numbers(transaction):
                        raise UnusableIndexError(
                            f"'{self._path}' holds an index. Name a new or empty folder."
                        )
                mark_file.write_text(f"{self._mark}\n")
                folder.sync(mark_file)
        self._open()

    def _open(self) -> Store:
        """The mark is read each time, since a disk may be unmounted or exchanged under a running actor."""
        if self._mark:
            try:
                found = (self._path / MARK_FILE).read_text(errors="replace").strip()
            except OSError as error:
                raise UnusableIndexError(f"Cannot read its {MARK_FILE}: {error.strerror}.") from error
            if found != self._mark:
                raise UnusableIndexError(f"Its folder holds {found or 'no shard'}, not {self._mark}.")
        self._store = self._store or open_store(self._path)
        return self._store

    def _warm_up(self) -> None:
        words_nk, mark_n, nothing = np.zeros((1, 1), np.int64), np.zeros(1, np.uint8), np.empty(0, np.float32)
        signature = Signature((1, 1), nothing, nothing, words_nk, words_nk.astype(np.uint32), mark_n)
        with self._searcher() as searcher:
            searcher.search(Ballot.of(signature, searcher.vocabulary.idf_w, ALL_STAGES))
        best_places(nothing, 1)

    @contextlib.contextmanager
    def _searcher(self) -> Iterator[IndexSearcher]:
        self._open()
        try:
            searcher = self._idle.pop()
        except IndexError:
            searcher = IndexSearcher(self._path, may_be_empty=True)
        try:
            searcher.refresh()
            yield searcher
        except BaseException:
            searcher.close()
            raise
        self._idle.append(searcher)

    def _refresh_while_idle(self) -> None:
        while True:
            time.sleep(REFRESH_EVERY_S)
            for _ in range(len(self._idle)):
                # Whoever searches next meets the same failure, and can tell of it.
                with contextlib.suppress(IndexError, UnusableIndexError):
                    searcher = self._idle.popleft()
                    searcher.refresh()
                    self._idle.append(searcher)


def _reply(function: Callable[[], object]) -> bytes:
    """The result, or the exception in its place."""
    try:
        return cloudpickle.dumps((function(), None))
    except Exception as error:
        return cloudpickle.dumps((None, error))
