"""Reading and changing the references of a sharded index.

A change needs every replica of its shard, so that none falls behind and silently misses a reference.
The first replica is changed last. What it shows is therefore done everywhere, and a change that was cut
short is completed by making it again.
"""

import contextlib
import fcntl
import functools
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from ray import cloudpickle

from ccdd.cluster.library import Census, Library
from ccdd.cluster.replica import Replica, ReplicaError
from ccdd.cluster.shards import POLL_S, Shards
from ccdd.errors import ShardLostError, UnknownReferenceError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, writing
from ccdd.index.store import COUNTER_KEY, Store, naming_errors
from ccdd.matching.searcher import IndexSearcher

log = logging.getLogger(__name__)

Result = TypeVar("Result")

TURN_FILE = "writers.lock"
READ_WITHIN_S = 60.0
# An addition waits this long for a lost node to come back.
PATIENCE_S = 300.0
RETRY_S = 1.0


class ShardedLibrary(Library):
    def __init__(self, path: Path, shards: Shards) -> None:
        self.path = path
        self.shards = shards

    @property
    def vocabulary(self) -> Vocabulary:
        return self.shards.vocabulary

    def read(self, reference_id: str, function: Callable[[Store], Result]) -> Result:
        return self._read([self.shards.layout.shard_of(reference_id)], function)[0]

    def read_all(self, function: Callable[[Store], Result]) -> list[Result]:
        return self._read(self.shards.all, function)

    def census(self) -> Census:
        """It holds the shards to a search's time limit, so that the daemon's readiness follows suit."""
        self.shards.await_start()
        if loss := self.shards.ask(self.shards.all, "search", IndexSearcher.newest_number)[1]:
            raise loss
        return super().census()

    def read_replicas(
        self, function: Callable[[Store], Result]
    ) -> Iterator[tuple[int, Replica, Result | None]]:
        """Run a function on every replica, however long it takes. One that fails gives None."""
        replicas = [(shard, replica) for shard, group in enumerate(self.shards.replicas) for replica in group]
        _await([replica for _, replica in replicas])
        request = cloudpickle.dumps(function)
        pending = [replica.send("work", request) if replica.is_up else None for _, replica in replicas]
        for (shard, replica), reply in zip(replicas, pending, strict=True):
            try:
                yield shard, replica, None if reply is None else replica.receive(reply)
            except ReplicaError:
                yield shard, replica, None

    def change(self, reference_id: str, function: Callable[[Store], Result]) -> Result:
        with self._turn():
            return self._change(self.shards.layout.shard_of(reference_id), function)

    def enter(self, reference_id: str, function: Callable[[Store], Result]) -> Result:
        def attempt() -> Result:
            with self._turn():
                # Back-search needs numbers that grow over the whole index.
                first_free = max(self.read_all(_first_free_number))
                numbered = functools.partial(_numbering_from, first_free, function)
                return self._change(self.shards.layout.shard_of(reference_id), numbered)

        return self.persistently(attempt)

    def persistently(self, attempt: Callable[[], Result]) -> Result:
        deadline_s = math.inf
        while True:
            try:
                return attempt()
            except ShardLostError as loss:
                if deadline_s == math.inf:
                    deadline_s = time.monotonic() + PATIENCE_S
                    log.warning("%s Waiting up to %g s for it.", loss, PATIENCE_S)
                if time.monotonic() >= deadline_s:
                    raise ShardLostError(f"{loss} Run this again once it is back.") from loss
            time.sleep(RETRY_S)

    def remove(self, reference_ids: Iterable[str]) -> None:
        by_shard = defaultdict(list)
        for reference_id in reference_ids:
            by_shard[self.shards.layout.shard_of(reference_id)].append(reference_id)
        with self._turn():
            for shard, ids in by_shard.items():
                self._require_whole(shard)
                if unknown := set(ids) - set(self._read([shard], functools.partial(_present, ids))[0]):
                    raise UnknownReferenceError(f"Index '{self.path}' has no reference '{min(unknown)}'.")
            for shard, ids in by_shard.items():
                self._change(shard, functools.partial(_remove_present, ids))

    def _read(self, shards: Iterable[int], function: Callable[[Store], Result]) -> list[Result]:
        self.shards.await_start()
        results, loss = self.shards.ask(shards, "work", function, READ_WITHIN_S)
        if loss:
            raise loss
        return [results[shard] for shard in sorted(results)]

    def _change(self, shard: int, function: Callable[[Store], Result]) -> Result:
        self._require_whole(shard)
        request = cloudpickle.dumps(function)
        first, *others = self.shards.replicas[shard]
        try:
            for replica, reply in [(replica, replica.send("work", request)) for replica in others]:
                replica.receive(reply)
            return first.receive(first.send("work", request))
        except ReplicaError as error:
            raise self.shards.loss_of(shard, "cannot be changed") from error

    def _require_whole(self, shard: int) -> None:
        _await(replicas := self.shards.replicas[shard])
        if not all(replica.is_up for replica in replicas):
            raise self.shards.loss_of(shard, "cannot be changed")

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Writers take turns, so that all replicas get the changes in one order."""
        with naming_errors(self.path):
            file = (self.path / TURN_FILE).open("ab")
        with file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def _await(replicas: list[Replica]) -> None:
    while sum(replica.is_expected for replica in replicas):
        time.sleep(POLL_S)


def _first_free_number(store: Store) -> int:
    with store.read() as transaction:
        return int(bytes(transaction.get(COUNTER_KEY) or b"0"))


def _numbering_from(first_free: int, function: Callable[[Store], Result], store: Store) -> Result:
    with store.turn():
        if _first_free_number(store) < first_free:
            with store.write() as transaction:
                transaction.put(COUNTER_KEY, b"%d" % first_free)
        return function(store)


def _present(reference_ids: list[str], store: Store) -> list[str]:
    with store.read() as transaction:
        return [one for one in reference_ids if catalogue.number_of(transaction, one) is not None]


def _remove_present(reference_ids: list[str], store: Store) -> None:
    writing.remove(store, _present(reference_ids, store))
