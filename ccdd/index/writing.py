"""Changes to an index. Each is one transaction, so a reference is wholly there or not at all."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ccdd.errors import DuplicateIdError, UnknownReferenceError
from ccdd.index import catalogue, segments
from ccdd.index.catalogue import Labels, Reference
from ccdd.index.keyframes import Keyframe, pack_records
from ccdd.index.segments import Segment
from ccdd.index.store import Store, Table, Transaction

# A segment is rewritten once removed references own this share of its frames.
MOST_DEAD_SHARE = 0.25


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """Everything that the index keeps of one video."""

    reference: Reference
    keyframes: list[Keyframe]
    proxy_chunks: list[bytes]


def add(store: Store, entry: Entry) -> None:
    """Store a reference. It replaces an earlier version of the same file, and never another file."""
    reference, idf_w = entry.reference, store.vocabulary.idf_w
    with store.write() as transaction:
        if present := catalogue.by_id(transaction, reference.id):
            require_same_video(present, reference.source, reference.sha256)
            _remove(transaction, [reference.id])
        number = transaction.next_number()
        catalogue.enter(transaction, number, reference)
        for position, record in enumerate(pack_records(entry.keyframes)):
            transaction.put(Table.KEYFRAMES.key(number, position), record)
        for position, chunk in enumerate(entry.proxy_chunks):
            transaction.put(Table.PROXY.key(number, position), chunk)
        if entry.keyframes:
            _replace_segments(transaction, [], Segment.of_reference(number, entry.keyframes, idf_w))
        while due := segments.due_for_merging(read_segments(transaction)):
            _rewrite(transaction, due)


def remove(store: Store, reference_ids: Iterable[str]) -> None:
    """Remove all of these references, or none if one is unknown."""
    with store.write() as transaction:
        _remove(transaction, list(dict.fromkeys(reference_ids)))


def relabel(store: Store, reference_id: str, change: Callable[[Labels], Labels]) -> Reference:
    """Apply a change to the labels as they are now, so that two callers never undo each other."""
    with store.write() as transaction:
        number = _require_number(transaction, reference_id)
        reference = catalogue.by_number(transaction, number)
        assert reference is not None
        labels = change(reference.labels)
        labels = replace(labels, excluded_s=_united(labels.excluded_s))
        if labels != reference.labels:
            reference = replace(reference, labels=replace(labels, revision=reference.labels.revision + 1))
            catalogue.enter(transaction, number, reference)
        return reference


def require_same_video(present: Reference, source: str, sha256: str) -> None:
    if present.source != source and present.sha256 != sha256:
        raise DuplicateIdError(
            f"the id '{present.id}' belongs to '{present.source}'. Rename this file, or remove that reference"
        )


def read_segments(transaction: Transaction) -> dict[bytes, Segment]:
    """Unverified, since a checksum would read them whole."""
    keys = transaction.keys(Table.SEGMENT.key())
    return {key: Segment.from_buffer(transaction.require(key, verify=False)) for key in keys}


def is_live(transaction: Transaction, number: int) -> bool:
    """A posting whose reference has left the catalogue is a tombstone."""
    return transaction.get(Table.REFERENCE.key(number), verify=False) is not None


def _require_number(transaction: Transaction, reference_id: str) -> int:
    if (number := catalogue.number_of(transaction, reference_id)) is None:
        raise UnknownReferenceError(f"Index '{transaction.path}' has no reference '{reference_id}'.")
    return number


def _united(spans_s: Iterable[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    united: list[tuple[float, float]] = []
    for start_s, end_s in sorted(spans_s):
        if united and start_s <= united[-1][1]:
            united[-1] = (united[-1][0], max(united[-1][1], end_s))
        else:
            united.append((start_s, end_s))
    return tuple(united)


def _remove(transaction: Transaction, reference_ids: list[str]) -> None:
    numbers = set()
    for reference_id in reference_ids:
        number = _require_number(transaction, reference_id)
        numbers.add(number)
        catalogue.strike(transaction, number, reference_id)
        for table in (Table.KEYFRAMES, Table.PROXY):
            for key in list(transaction.keys(table.key(number))):
                transaction.delete(key)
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
    stored = (Segment.from_buffer(transaction.require(key)) for key in keys)
    live = [segment.keeping(lambda number: is_live(transaction, number)) for segment in stored]
    _replace_segments(transaction, keys, segments.merge(live))


def _replace_segments(transaction: Transaction, old_keys: list[bytes], segment: Segment) -> None:
    for key in old_keys:
        transaction.delete(key)
    if len(segment.reference_r):
        transaction.put(Table.SEGMENT.key(transaction.next_number()), segment.to_bytes())
