"""Changes to an index. Each takes effect in one transaction: a reference is wholly there or not at all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from ccdd.errors import DuplicateIdError, VocabularyError
from ccdd.index import catalogue, segments
from ccdd.index.catalogue import Labels, Reference
from ccdd.index.entry import Entry, Record, provenance
from ccdd.index.segments import Segment
from ccdd.index.store import CONTENT_TABLES, Store, Table, Transaction, Value, number_in
from ccdd.spans import union

# A segment is rewritten once removed references own this share of its frames.
MOST_DEAD_SHARE = 0.25
# LMDB holds a transaction's changes in memory.
BATCH_BYTES = 2 << 20

KeyAndValue = TypeVar("KeyAndValue", bound=tuple[bytes, Value])


def add(store: Store, entry: Entry, *, overwrite: bool = False) -> None:
    """Store a reference, labelled as given.

    Without `overwrite`, it replaces an earlier version of the same file, and never another file.
    """
    reference, idf_w = entry.reference, store.vocabulary.idf_w
    if entry.made_with not in (None, ours := provenance(store.vocabulary)):
        raise VocabularyError(
            f"Index '{store.path}' takes features of {ours}. "
            f"Those of '{reference.id}' are of {entry.made_with}."
        )
    with store.turn():
        with store.read() as transaction:
            present = catalogue.by_id(transaction, reference.id)
        if present and not (
            overwrite or present.source == reference.source or present.sha256 == reference.sha256
        ):
            raise DuplicateIdError(id_taken(present))
        number, rest = _store_early_batches(store, entry.records)
        with store.write() as transaction:
            if number is None:
                number = _begin_reference(transaction)
            _put(transaction, number, rest)
            transaction.delete(Table.UNFINISHED.key(number))
            if present:
                _remove(transaction, [reference.id])
            catalogue.enter(transaction, number, reference)
            if reference.keyframe_count:
                _put_segment(transaction, segments.Pieces(number, entry.keyframes, idf_w))
            while due := segments.due_for_merging(read_segments(transaction)):
                _rewrite(transaction, due)


def remove(store: Store, reference_ids: Iterable[str]) -> None:
    """Remove all of these references, or none if one is unknown."""
    with store.write() as transaction:
        _remove(transaction, list(dict.fromkeys(reference_ids)))


def relabel(store: Store, reference_id: str, change: Callable[[Labels], Labels]) -> Reference:
    """Apply a change to the labels as they are now, so that two callers never undo each other."""
    with store.write() as transaction:
        number, reference = catalogue.require(transaction, reference_id)
        if (labels := revised(reference.labels, change(reference.labels))) != reference.labels:
            reference = replace(reference, labels=labels)
            catalogue.enter(transaction, number, reference)
        return reference


def revised(old: Labels, new: Labels) -> Labels:
    """The new labels as they are stored: in order, and counted if they differ."""
    new = replace(new, excluded_s=tuple(union(new.excluded_s)), revision=old.revision)
    return old if new == old else replace(new, revision=old.revision + 1)


def id_taken(present: Reference) -> str:
    return f"the id '{present.id}' belongs to '{present.source}'. Give another id, or remove that reference"


def read_segments(transaction: Transaction) -> dict[bytes, Segment]:
    """Unverified, since a checksum would read them whole."""
    keys = transaction.keys(Table.SEGMENT.key())
    return {key: Segment.from_buffer(transaction.require(key, verify=False)) for key in keys}


def live_segment(transaction: Transaction, key: bytes) -> Segment:
    """Verified, and without the postings of removed references."""
    return Segment.from_buffer(transaction.require(key)).keeping(lambda number: is_live(transaction, number))


def is_live(transaction: Transaction, number: int) -> bool:
    """A posting whose reference has left the catalogue is a tombstone."""
    return transaction.get(Table.REFERENCE.key(number), verify=False) is not None


def batches(records: Iterable[KeyAndValue], batch_bytes: int) -> Iterator[list[KeyAndValue]]:
    batch: list[KeyAndValue] = []
    size_bytes = 0
    for record in records:
        if size_bytes >= batch_bytes:
            yield batch
            batch, size_bytes = [], 0
        batch.append(record)
        size_bytes += len(record[1])
    yield batch


def _store_early_batches(store: Store, records: Iterable[Record]) -> tuple[int | None, list[Record]]:
    """A long video's records go ahead, under a number that no reader knows yet. Returns it and the rest."""
    number = None
    remaining = batches(records, BATCH_BYTES)
    batch = next(remaining)
    for following in remaining:
        with store.write() as transaction:
            if number is None:
                number = _begin_reference(transaction)
            _put(transaction, number, batch)
        batch = following
    return number, batch


def _begin_reference(transaction: Transaction) -> int:
    # Writers take turns, so whatever is unfinished now has been abandoned.
    for key in list(transaction.keys(Table.UNFINISHED.key())):
        _delete_content(transaction, number_in(key))
        transaction.delete(key)
    number = transaction.next_number()
    transaction.put(Table.UNFINISHED.key(number), b"")
    return number


def _put(transaction: Transaction, number: int, records: list[Record]) -> None:
    for record in records:
        transaction.put(record.key_for(number), record.value)


def _delete_content(transaction: Transaction, number: int) -> None:
    for table in CONTENT_TABLES:
        for key in list(transaction.keys(table.key(number))):
            transaction.delete(key)


def _remove(transaction: Transaction, reference_ids: list[str]) -> None:
    numbers = set()
    for reference_id in reference_ids:
        number, reference = catalogue.require(transaction, reference_id)
        numbers.add(number)
        catalogue.strike(transaction, number, reference)
        _delete_content(transaction, number)
    stale = [
        key
        for key, segment in read_segments(transaction).items()
        if numbers.intersection(segment.reference_r.tolist())
        and _dead_share(transaction, segment) >= MOST_DEAD_SHARE
    ]
    for key in stale:
        _rewrite(transaction, [key])


def _dead_share(transaction: Transaction, segment: Segment) -> float:
    dead_r = [not is_live(transaction, number) for number in segment.reference_r.tolist()]
    return segment.frame_count_r[dead_r].sum() / len(segment.inverse_norm_f)


def _rewrite(transaction: Transaction, keys: list[bytes]) -> None:
    _put_segment(transaction, [live_segment(transaction, key) for key in keys])
    for key in keys:
        transaction.delete(key)


def _put_segment(transaction: Transaction, parts: Iterable[Segment]) -> None:
    if len((segment := segments.merge(parts)).reference_r):
        packed = segment.to_bytes()
        del segment
        transaction.put(Table.SEGMENT.key(transaction.next_number()), packed)
