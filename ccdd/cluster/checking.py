"""Verifies a sharded index: each replica on its own node, and that the replicas of a shard agree."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ccdd.cluster.layout import Layout, Place, is_sharded
from ccdd.cluster.opening import open_shards
from ccdd.index import catalogue, checking
from ccdd.index.catalogue import Labels, Reference
from ccdd.index.store import Store

Holdings = set[tuple[Reference, Labels]]


def faults_of(index: Path, on_progress: Callable[[float], None] = lambda _: None) -> Iterator[str]:
    """Those of any index, sharded or not."""
    if not is_sharded(index):
        yield from checking.faults_of(index, on_progress)
        return
    shards = open_shards(layout := Layout.read(index))
    from ccdd.cluster.sharded_library import ShardedLibrary

    models: dict[int, tuple[Place, Holdings]] = {}
    for done, (shard, replica, found) in enumerate(ShardedLibrary(index, shards).read_replicas(_inspect), 1):
        faults, holdings = found or ([f"{replica.trouble or 'it did not answer'}."], None)
        if holdings is not None:
            strays = sorted(one.id for one, _ in holdings if layout.shard_of(one.id) != shard)
            faults += (
                f"reference '{name}' belongs in another shard. Add through '{index}'." for name in strays
            )
            place, model = models.setdefault(shard, (replica.place, holdings))
            differing = sorted({one.id for one, _ in holdings ^ model})
            faults += (
                f"reference '{name}' is not as at {place}. Repeat its last change." for name in differing
            )
        yield from (f"{layout.title(shard).capitalize()}, at {replica.place}: {fault}" for fault in faults)
        on_progress(done / sum(map(len, layout.shards)))


def _inspect(store: Store) -> tuple[list[str], Holdings | None]:
    if faults := list(checking.faults_of(store.path)):
        return faults, None
    with store.read() as transaction:
        return [], {(reference, reference.labels) for reference in catalogue.references(transaction)}
