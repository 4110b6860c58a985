"""Which references an index holds. Users know one by its id; records and postings use its number."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ccdd.errors import UnknownReferenceError
from ccdd.index.store import Table, Transaction, number_in

MAX_ID_BYTES = 500


@dataclass(frozen=True, slots=True)
class Labels:
    """What users say about a reference. Changing them needs no decoding."""

    title: str = ""
    owner: str = ""
    collection: str = ""
    disabled: bool = False
    """A disabled reference stays in the index, and is never found."""
    excluded_s: tuple[tuple[float, float], ...] = ()
    """Starts and ends of the parts that are never claimed, in order and apart."""
    revision: int = 0
    """Grows with every change, so that a claim can say which labels it was made under."""


@dataclass(frozen=True, slots=True)
class Reference:
    id: str
    source: str = field(compare=False)
    sha256: str
    seconds: float
    size_px: tuple[int, int]
    """The size of the working picture, in which its points were found."""
    keyframe_count: int
    proxy_fps: float
    proxy_frame_count: int
    labels: Labels = field(default=Labels(), compare=False)
    source_bytes: int = field(default=0, compare=False)
    source_stamp: str = field(default="", compare=False)
    """When the source was last written to. While it and the size hold, the file need not be read again."""
    complete: bool = field(default=True, compare=False)
    """False when part of the source was damaged or missing."""
    source_fps: float = field(default=0.0, compare=False)

    def __hash__(self) -> int:
        """Matching looks a reference up for every frame of its proxy."""
        return hash(self.id)

    @property
    def is_photo(self) -> bool:
        return self.seconds == 0


def number_of(transaction: Transaction, reference_id: str) -> int | None:
    key = _id_key(reference_id)
    stored = transaction.get(key) if len(key) <= MAX_ID_BYTES + 1 else None
    return None if stored is None else int(bytes(stored))


def require(transaction: Transaction, reference_id: str) -> tuple[int, Reference]:
    number = number_of(transaction, reference_id)
    if number is None or (reference := by_number(transaction, number)) is None:
        raise UnknownReferenceError(f"Index '{transaction.path}' has no reference '{reference_id}'.")
    return number, reference


def by_number(transaction: Transaction, number: int) -> Reference | None:
    if (stored := transaction.get(Table.REFERENCE.key(number))) is None:
        return None
    record = json.loads(bytes(stored))
    labels = record["labels"]
    labels = Labels(**labels | {"excluded_s": tuple(map(tuple, labels["excluded_s"]))})
    return Reference(**record | {"size_px": tuple(record["size_px"]), "labels": labels})


def by_id(transaction: Transaction, reference_id: str) -> Reference | None:
    number = number_of(transaction, reference_id)
    return None if number is None else by_number(transaction, number)


def by_source_stem(transaction: Transaction, stem: str) -> list[Reference]:
    """The references whose files have this stem, whatever their ids."""
    found = (by_number(transaction, number_in(key, 1)) for key in transaction.keys(_stem_prefix(stem)))
    return [reference for reference in found if reference and Path(reference.source).stem == stem]


def ids(transaction: Transaction, after: str = "") -> Iterator[str]:
    """The ids that follow this one, in order."""
    keys = transaction.keys(Table.ID.key(), start=_id_key(after)[: MAX_ID_BYTES + 1] + b"\0")
    return (key[1:].decode(errors="surrogateescape") for key in keys)


def numbers(transaction: Transaction) -> list[int]:
    return [number_in(key) for key in transaction.keys(Table.REFERENCE.key())]


def references(transaction: Transaction) -> list[Reference]:
    """All references, by id."""
    found = (by_number(transaction, number) for number in numbers(transaction))
    return sorted(filter(None, found), key=lambda reference: reference.id)


def enter(transaction: Transaction, number: int, reference: Reference) -> None:
    if present := by_number(transaction, number):
        strike(transaction, number, present)
    transaction.put(Table.REFERENCE.key(number), json.dumps(asdict(reference)).encode())
    transaction.put(_id_key(reference.id), b"%d" % number)
    transaction.put(stem_key(number, reference), b"")


def strike(transaction: Transaction, number: int, reference: Reference) -> None:
    for key in (Table.REFERENCE.key(number), _id_key(reference.id), stem_key(number, reference)):
        transaction.delete(key)


def stem_key(number: int, reference: Reference) -> bytes:
    return _stem_prefix(Path(reference.source).stem) + number.to_bytes(4)


def name_bytes(name: str) -> bytes:
    """UTF-8 in any locale. A file's name that is not UTF-8 keeps its bytes."""
    return name.encode(errors="surrogateescape")


def _stem_prefix(stem: str) -> bytes:
    return Table.STEM.key(zlib.crc32(name_bytes(stem)))


def _id_key(reference_id: str) -> bytes:
    return Table.ID + name_bytes(reference_id)
