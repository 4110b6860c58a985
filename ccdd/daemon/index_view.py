"""What a worker needs of the index beyond its search."""

from ccdd.index.catalogue import Reference
from ccdd.matching.searcher import Searcher


class IndexView:
    def __init__(self, searcher: Searcher) -> None:
        self.searcher = searcher
        self.fingerprint = searcher.vocabulary.fingerprint
        self.newest_number = searcher.newest_number()
        """References are numbered as they are added."""
        self._lapses = 0

    @property
    def lapses(self) -> int:
        """Grows whenever answers have lacked a shard. The live search and the back-search both watch it."""
        self._lapses += self.searcher.take_lapse() is not None
        return self._lapses

    def refresh(self) -> None:
        self.newest_number = self.searcher.newest_number()

    def reference(self, reference_id: str) -> Reference | None:
        return self.searcher.reference(reference_id)

    def is_newer(self, reference_id: str, than_number: int) -> bool:
        number = self.searcher.number_of(reference_id)
        return number is not None and number > than_number
