"""Which references an index holds. Users know one by its id; records and postings use its number."""

import json
import os
from dataclasses import asdict, dataclass, field

from ccdd.index.store import Table, Transaction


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
    source: str
    sha256: str
    seconds: float
    size_px: tuple[int, int]
    """The size of the working picture, in which its points were found."""
    keyframe_count: int
    proxy_fps: float
    proxy_frame_count: int
    labels: Labels = field(default=Labels(), compare=False)


def number_of(transaction: Transaction, reference_id: str) -> int | None:
    stored = transaction.get(_id_key(reference_id))
    return None if stored is None else int(bytes(stored))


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


def numbers(transaction: Transaction) -> list[int]:
    return [int.from_bytes(key[1:]) for key in transaction.keys(Table.REFERENCE.key())]


def references(transaction: Transaction) -> list[Reference]:
    """All references, by id."""
    found = (by_number(transaction, number) for number in numbers(transaction))
    return sorted(filter(None, found), key=lambda reference: reference.id)


def enter(transaction: Transaction, number: int, reference: Reference) -> None:
    transaction.put(Table.REFERENCE.key(number), json.dumps(asdict(reference)).encode())
    transaction.put(_id_key(reference.id), b"%d" % number)


def strike(transaction: Transaction, number: int, reference_id: str) -> None:
    transaction.delete(Table.REFERENCE.key(number))
    transaction.delete(_id_key(reference_id))


def _id_key(reference_id: str) -> bytes:
    return Table.ID + os.fsencode(reference_id)
