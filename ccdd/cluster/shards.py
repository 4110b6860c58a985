"""Asking an index's shards, all at once, and each through whichever of its replicas answers."""

import functools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeVar

from ray import cloudpickle

from ccdd.cluster.layout import Layout
from ccdd.cluster.replica import Replica, ReplicaError
from ccdd.errors import ShardLostError
from ccdd.features.vocabulary import Vocabulary

Result = TypeVar("Result")

# Less than the silence for which the daemon replaces a feed's worker.
ANSWER_WITHIN_S = 10.0
POLL_S = 0.05


class Shards:
    """Any thread may use it. Get one from `shards_of`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.vocabulary = Vocabulary.from_bytes(layout.vocabulary)
        self.replicas = [
            [Replica(layout, shard, place) for place in places] for shard, places in enumerate(layout.shards)
        ]
        self.all = range(len(self.replicas))

    def await_start(self) -> None:
        """Wait for the shards that are about to answer, and for no others."""
        # Asking is what starts the actors, so all are asked before any is waited for.
        while waiting := [group for group in self.replicas if not sum(replica.is_up for replica in group)]:
            if not any(replica.is_expected or replica.is_up for group in waiting for replica in group):
                return
            time.sleep(POLL_S)

    def ask(
        self,
        shards: Iterable[int],
        method: Literal["search", "work"],
        function: Callable[[Any], Result],
        within_s: float = ANSWER_WITHIN_S,
        first_replica: int = 0,
    ) -> tuple[dict[int, Result], ShardLostError | None]:
        """The results of the shards that answer, and the loss of one that does not."""
        request = cloudpickle.dumps(function)
        untried = {shard: self._answering(shard, first_replica) for shard in shards}
        results: dict[int, Result] = {}
        loss = None
        while untried:
            pending = []
            for shard, replicas in list(untried.items()):
                if replica := next(replicas, None):
                    pending.append((shard, replica, replica.send(method, request)))
                else:
                    loss = self.loss_of(shard)
                    del untried[shard]
            deadline_s = time.monotonic() + within_s
            for shard, replica, reply in pending:
                try:
                    results[shard] = replica.receive(reply, deadline_s)
                except ReplicaError:
                    continue
                del untried[shard]
        return results, loss

    def loss_of(self, shard: int, consequence: str = "is lost") -> ShardLostError:
        causes = "; ".join(f"{one.place}: {one.trouble}" for one in self.replicas[shard] if one.trouble)
        return ShardLostError(f"{self.layout.title(shard).capitalize()} {consequence} ({causes}).")

    def _answering(self, shard: int, first: int) -> Iterator[Replica]:
        replicas = self.replicas[shard]
        first %= len(replicas)
        return (replica for replica in replicas[first:] + replicas[:first] if replica.is_up)


@functools.lru_cache(maxsize=4)
def shards_of(layout: Layout) -> Shards:
    """A process keeps what it knows of the shards, and the vocabulary, from one file to the next."""
    return Shards(layout)
