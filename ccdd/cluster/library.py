"""An index's references, wherever they are kept: all that is not searching goes through a `Library`."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, writing
from ccdd.index.catalogue import Labels, Reference
from ccdd.index.store import DATA_FILE, Store, open_store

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


def _references(store: Store) -> list[Reference]:
    with store.read() as transaction:
        return catalogue.references(transaction)


_last_census: weakref.WeakKeyDictionary[Store, tuple[int, Census]] = weakref.WeakKeyDictionary()


def _census(store: Store) -> Census:
    with store.read() as transaction:
        if store not in _last_census or _last_census[store][0] != transaction.version:
            lengths_s = [reference.seconds for reference in catalogue.references(transaction)]
            size_bytes = (store.path / DATA_FILE).stat().st_size
            newest = max(catalogue.numbers(transaction), default=-1)
            _last_census[store] = (
                transaction.version,
                Census(len(lengths_s), sum(lengths_s), size_bytes, newest),
            )
    return _last_census[store][1]
