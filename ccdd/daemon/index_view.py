"""What a worker needs of the index and the detector beyond their search: references, and signatures."""

from pathlib import Path
from typing import Any

from ccdd.features.signature import Signature
from ccdd.index import catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.store import open_store
from ccdd.matching.detector import Detector
from ccdd.matching.proposer import Candidate, Proposer
from ccdd.matching.rewinding import Rewinder
from ccdd.matching.searcher import IndexSearcher, Searcher
from ccdd.matching.stages import ALL_STAGES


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


class _KeepingProposer(Proposer):
    signature: Signature | None = None

    def propose(self, signature: Signature, *rest: Any, **named: Any) -> list[Candidate]:
        self.signature = signature
        return super().propose(signature, *rest, **named)


class SignatureKeepingDetector(Detector):
    """Back-search stores each keyframe's signature, which is too dear to compute twice."""

    def __init__(self, searcher: Searcher, rewinder: Rewinder) -> None:
        super().__init__(searcher, rewinder)
        self._proposer = self._keeper = _KeepingProposer(searcher, ALL_STAGES)

    def take_signature(self) -> Signature | None:
        """That of the keyframe just pushed, unless it showed too little."""
        signature, self._keeper.signature = self._keeper.signature, None
        return signature
