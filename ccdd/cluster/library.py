"""An index's references, wherever they are kept: all that is not searching goes through a `Library`."""

import functools
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from ccdd.cluster.preparing import prepare_anywhere
from ccdd.cluster.running import RayRunner
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, folder, writing
from ccdd.index.catalogue import Labels, Reference
from ccdd.index.store import DATA_FILE, Store, Transaction, open_store
from ccdd.ingest import adding, committing, planning
from ccdd.ingest.jobs import Addition, Prepared, Request
from ccdd.workers import Runner, run_jobs

Result = TypeVar("Result")


class Census(NamedTuple):
    references: int
    seconds: float
    size_bytes: int
    newest_number: int
    """Grows when a reference is added; -1 in an empty index."""


class Library(ABC):
    """Any thread may use it. Functions may run on another machine, so they return copies, not views."""

    path: Path

    @property
    @abstractmethod
    def vocabulary(self) -> Vocabulary: ...

    @abstractmethod
    def read(self, reference_id: str, function: Callable[[Store], Result]) -> Result:
        """Run a function on the store where this reference belongs."""

    @abstractmethod
    def read_all(self, function: Callable[[Store], Result]) -> list[Result]:
        """Run a function once on each part of the index."""

    @abstractmethod
    def change(self, reference_id: str, function: Callable[[Store], Result]) -> Result:
        """Run a function on every copy of the store where this reference belongs."""

    @abstractmethod
    def remove(self, reference_ids: Iterable[str]) -> None:
        """Remove all of these references, or none if one is unknown."""

    def enter(self, reference_id: str, function: Callable[[Store], Result]) -> Result:
        """Like `change`, for a function that adds this reference. It may be run again after a failure."""
        return self.change(reference_id, function)

    def persistently(self, attempt: Callable[[], Result]) -> Result:
        """Wait for a lost shard, and try again."""
        return attempt()

    def add_files(
        self, files: Sequence[Path | Request], cores: int = 1, run: Runner = run_jobs
    ) -> Iterator[Addition]:
        """What became of each file, as it is done. A bad file fails alone."""

        def look_up(ids: Collection[str], stems: Collection[str]) -> list[Reference]:
            find = functools.partial(planning.look_up, ids=list(ids), stems=list(stems))
            return [
                reference for part in self.persistently(lambda: self.read_all(find)) for reference in part
            ]

        def commit(prepared: Prepared) -> Addition:
            return self.enter(prepared.job.id, functools.partial(committing.commit, prepared=prepared))

        prepare_all = functools.partial(prepare_anywhere, self.vocabulary, cores, run)
        return adding.add_through(files, look_up, prepare_all, commit)

    def references(self) -> list[Reference]:
        """All of them, by id."""
        found = (reference for part in self.read_all(_references) for reference in part)
        return sorted(found, key=lambda reference: reference.id)

    def reference(self, reference_id: str) -> Reference | None:
        def look_up(store: Store) -> Reference | None:
            with store.read() as transaction:
                return catalogue.by_id(transaction, reference_id)

        return self.read(reference_id, look_up)

    def relabel(self, reference_id: str, change: Callable[[Labels], Labels]) -> Reference:
        return self.change(reference_id, lambda store: writing.relabel(store, reference_id, change))

    def census(self) -> Census:
        counts, lengths_s, sizes_bytes, numbers = zip(*self.read_all(_census), strict=True)
        return Census(sum(counts), sum(lengths_s), sum(sizes_bytes), max(numbers))


class LocalLibrary(Library):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._store = open_store(path)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._store.vocabulary

    def read(self, reference_id: str, function: Callable[[Store], Result]) -> Result:
        return function(self._store)

    def read_all(self, function: Callable[[Store], Result]) -> list[Result]:
        return [function(self._store)]

    def change(self, reference_id: str, function: Callable[[Store], Result]) -> Result:
        return function(self._store)

    def remove(self, reference_ids: Iterable[str]) -> None:
        writing.remove(self._store, reference_ids)

    def add_files(
        self, files: Sequence[Path | Request], cores: int = 1, run: Runner = run_jobs
    ) -> Iterator[Addition]:
        if isinstance(run, RayRunner):
            return super().add_files(files, cores, run)
        return adding.add_files(self._store, files, cores, run)


def _references(store: Store) -> list[Reference]:
    with store.read() as transaction:
        return catalogue.references(transaction)


class _Counter:
    """Reads only the references that are new since the last census."""

    def __init__(self) -> None:
        self._version, self._census = -1, Census(0, 0.0, 0, -1)
        self._lengths_s: dict[int, float] = {}
        self._file: folder.Identity | None = None
        self._counting = threading.Lock()

    def census(self, store: Store) -> Census:
        with self._counting, store.read() as transaction:
            if transaction.version != self._version:
                # A restored index may have given the same numbers to other references.
                file = folder.identity(store.path / DATA_FILE)
                known_s, self._file = self._lengths_s if file == self._file else {}, file
                self._lengths_s = lengths_s = {
                    number: known_s[number] if number in known_s else _length_s(transaction, number)
                    for number in catalogue.numbers(transaction)
                }
                size_bytes = store.size_bytes
                newest = max(lengths_s, default=-1)
                self._census = Census(len(lengths_s), sum(lengths_s.values()), size_bytes, newest)
                self._version = transaction.version
            return self._census


def _length_s(transaction: Transaction, number: int) -> float:
    reference = catalogue.by_number(transaction, number)
    return reference.seconds if reference else 0.0


_counters: weakref.WeakKeyDictionary[Store, _Counter] = weakref.WeakKeyDictionary()


def _census(store: Store) -> Census:
    return _counters.setdefault(store, _Counter()).census(store)
