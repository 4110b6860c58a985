"""What a worker needs of the index beyond its search."""

from pathlib import Path

from ccdd.index import catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.store import open_store
from ccdd.matching.searcher import IndexSearcher


class IndexView:
    def __init__(self, path: Path, searcher: IndexSearcher) -> None:
        self.searcher = searcher
        self.fingerprint = searcher.vocabulary.fingerprint
        self.newest_number = -1
        """References are numbered as they are added."""
        self._store = open_store(path)
        self._version = -1
        self.refresh()

    def refresh(self) -> None:
        if (version := self._store.version) != self._version:
            with self._store.read() as transaction:
                self.newest_number = max(catalogue.numbers(transaction), default=-1)
            self.searcher.refresh()
            self._version = version

    def reference(self, reference_id: str) -> Reference | None:
        with self._store.read() as transaction:
            return catalogue.by_id(transaction, reference_id)

    def is_newer(self, reference_id: str, than_number: int) -> bool:
        with self._store.read() as transaction:
            number = catalogue.number_of(transaction, reference_id)
        return number is not None and number > than_number
