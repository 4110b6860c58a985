"""Searching shards as if they were one index. Only votes and storage are remote: proof runs here."""

import functools
import random
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from operator import methodcaller
from typing import TypeVar

from ccdd.arrays import U8
from ccdd.cluster.shards import Shards
from ccdd.errors import ShardLostError, UnknownReferenceError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import proxies
from ccdd.index.catalogue import Reference
from ccdd.matching.searcher import Hit, IndexSearcher, Searcher
from ccdd.matching.shortlist import shortlist
from ccdd.matching.votes import Ballot

Result = TypeVar("Result")

# Each search brings the newest number along, so only an idle searcher has to ask for it.
NEWS_WITHIN_S = 3.0
REMEMBERED_REFERENCES = 4096


class ShardedSearcher(Searcher):
    """While a shard is lost, it answers from the others, and `take_lapse` says so."""

    def __init__(self, shards: Shards, seen: OrderedDict[str, Reference] | None = None) -> None:
        self._shards = shards
        # Searchers spread themselves over the replicas.
        self._first_replica = random.SystemRandom().randrange(1 << 30)
        self._lapse: ShardLostError | None = None
        self._newest_numbers = dict.fromkeys(shards.all, -1)
        self._ask_for_news_at_s = 0.0
        self._seen = OrderedDict() if seen is None else seen

    @property
    def vocabulary(self) -> Vocabulary:
        return self._shards.vocabulary

    @property
    def is_empty(self) -> bool:
        answers, loss = self._shards.ask(self._shards.all, "search", _is_empty)
        return not loss and all(answers.values())

    def search(self, ballot: Ballot) -> list[Hit]:
        answers = self._ask(self._shards.all, functools.partial(_search, ballot.voters()))
        self._note_news({shard: newest for shard, (_, newest) in answers.items()})
        hits = shortlist((hit for hits, _ in answers.values() for hit in hits), lambda hit: hit.rank)
        for hit in hits:
            self._remember(hit.reference)
        return hits

    def reference(self, reference_id: str) -> Reference | None:
        """A copy that was found just before its shard was lost is still reported, as last labelled."""
        try:
            reference = self._ask_holder(reference_id, methodcaller("reference", reference_id))
        except ShardLostError:
            if last_seen := self._seen.get(reference_id):
                return last_seen
            raise
        if reference:
            self._remember(reference)
        else:
            self._seen.pop(reference_id, None)
        return reference

    def number_of(self, reference_id: str) -> int | None:
        try:
            return self._ask_holder(reference_id, methodcaller("number_of", reference_id))
        except ShardLostError:
            return None

    def newest_number(self) -> int:
        if time.monotonic() >= self._ask_for_news_at_s:
            self._note_news(self._ask(self._shards.all, IndexSearcher.newest_number))
        return max(self._newest_numbers.values())

    def proxy_chunk(self, reference: Reference, position: int) -> U8:
        try:
            coded = self._ask_holder(reference.id, methodcaller("coded_chunk", reference, position))
        except ShardLostError as loss:
            # The proof then ends where it stands, as it does for a removed reference.
            raise UnknownReferenceError(str(loss)) from loss
        return proxies.decode_chunk(coded)

    def take_lapse(self) -> str | None:
        lapse, self._lapse = self._lapse, None
        return str(lapse) if lapse else None

    def for_another_thread(self) -> "ShardedSearcher":
        return ShardedSearcher(self._shards, self._seen)

    def refresh(self) -> None:
        """The shards keep their own views fresh."""

    def close(self) -> None:
        """The actors outlive their clients."""

    def _ask(self, shards: Iterable[int], function: Callable[[IndexSearcher], Result]) -> dict[int, Result]:
        results, loss = self._shards.ask(shards, "search", function, first_replica=self._first_replica)
        self._lapse = loss or self._lapse
        return results

    def _ask_holder(self, reference_id: str, function: Callable[[IndexSearcher], Result]) -> Result:
        shard = self._shards.layout.shard_of(reference_id)
        if shard not in (results := self._ask([shard], function)):
            raise self._shards.loss_of(shard)
        return results[shard]

    def _note_news(self, newest_numbers: dict[int, int]) -> None:
        self._newest_numbers |= newest_numbers
        self._ask_for_news_at_s = time.monotonic() + NEWS_WITHIN_S

    def _remember(self, reference: Reference) -> None:
        self._seen.pop(reference.id, None)
        self._seen[reference.id] = reference
        if len(self._seen) > REMEMBERED_REFERENCES:
            self._seen.popitem(last=False)


def _search(ballot: Ballot, searcher: IndexSearcher) -> tuple[list[Hit], int]:
    return searcher.search(ballot), searcher.newest_number()


def _is_empty(searcher: IndexSearcher) -> bool:
    return searcher.is_empty
