"""Making a sharded index, empty or from another index's references. Nothing is decoded again."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ccdd.cluster.layout import VOCABULARY_FILE, Layout, is_sharded
from ccdd.cluster.library import Library
from ccdd.cluster.replica import ReplicaError
from ccdd.cluster.sharded_library import TURN_FILE, ShardedLibrary
from ccdd.cluster.shards import shards_of
from ccdd.errors import UnknownReferenceError, UnusableIndexError, VocabularyError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import folder, writing
from ccdd.index.entry import Entry
from ccdd.index.folder import SHARDS_FILE
from ccdd.index.store import Store, naming_errors

# Until it is whole, the index has no description under the real name, so nobody can search it.
DRAFT_FILE = f"{SHARDS_FILE}.partial"


def begin(index: Path, layout: Layout, vocabulary: Vocabulary) -> ShardedLibrary:
    """Make the shards' folders, or take up those of a run that was cut short."""
    layout = replace(layout, vocabulary=vocabulary.to_bytes())
    if is_sharded(index):
        raise UnusableIndexError(f"'{index}' is a sharded index already. Name a new folder.")
    with naming_errors(index):
        index.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in index.iterdir()}
        if names - {DRAFT_FILE, VOCABULARY_FILE, TURN_FILE, "lost+found"}:
            raise UnusableIndexError(f"'{index}' holds other files. Name a new or empty folder.")
        if DRAFT_FILE in names:
            draft = Layout.read(index, DRAFT_FILE)
            if Vocabulary.from_bytes(draft.vocabulary).fingerprint != vocabulary.fingerprint:
                raise VocabularyError(f"'{index}' was begun with another vocabulary. Name a new folder.")
            layout = replace(layout, id=draft.id)
        for name, content in ((VOCABULARY_FILE, layout.vocabulary), (DRAFT_FILE, layout.as_text().encode())):
            (index / name).write_bytes(content)
            folder.sync(index / name)
    _create_replicas(layout)
    return ShardedLibrary(index, shards_of(layout))


def differing(source: Library, target: Library) -> list[str]:
    """The ids of the references that the two do not hold alike."""
    first, second = ({(one, one.labels) for one in library.references()} for library in (source, target))
    return sorted({reference.id for reference, _ in first ^ second})


def copy(source: Library, target: Library, reference_ids: Sequence[str]) -> Iterator[str]:
    """Make the target hold these references as the source does. Yields each id once that is so."""
    for reference_id in reference_ids:
        try:
            entry = source.read(reference_id, functools.partial(_entry, reference_id))
        except UnknownReferenceError:
            target.remove([reference_id] if target.reference(reference_id) else [])
        else:
            target.enter(reference_id, functools.partial(writing.add, entry=entry, overwrite=True))
        yield reference_id


def finish(index: Path) -> None:
    with naming_errors(index):
        (index / DRAFT_FILE).replace(index / SHARDS_FILE)
        folder.sync(index)


def _create_replicas(layout: Layout) -> None:
    replicas = [replica for group in shards_of(layout).replicas for replica in group]
    for replica in replicas:
        if not replica.has_node():
            raise UnusableIndexError(f"Cannot make a shard at '{replica.place}': {replica.trouble}.")
    for replica, reply in [(replica, replica.send("create", layout.vocabulary)) for replica in replicas]:
        try:
            replica.receive(reply)
        except ReplicaError as error:
            for one in replicas:
                one.stop()
            raise UnusableIndexError(f"Cannot make a shard at {error}.") from error


def _entry(reference_id: str, store: Store) -> Entry:
    with store.read() as transaction:
        entry = Entry.stored(transaction, reference_id)
        return replace(entry, records=list(entry.records))
