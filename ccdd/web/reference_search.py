"""A page of references in the order of their ids, and searches of their labels."""

import bisect
import functools
import itertools
import os
import threading
import unicodedata
import weakref
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ccdd.cluster.library import Library
from ccdd.index import catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.store import Store, Table, Transaction


@dataclass(frozen=True, slots=True)
class Wanted:
    words: str = ""
    """Each must occur in the id, title, owner or collection, whatever its case and accents."""
    owner: str | None = None
    collection: str | None = None
    disabled: bool | None = None


class _Card(NamedTuple):
    key: bytes
    text: str
    owner: str
    collection: str
    disabled: bool
    checksum: int


def find(library: Library, wanted: Wanted, after: str, limit: int) -> list[Reference]:
    parts = library.read_all(functools.partial(_find_in_store, wanted, after, limit))
    return sorted(itertools.chain(*parts), key=lambda reference: os.fsencode(reference.id))[:limit]


def _find_in_store(wanted: Wanted, after: str, limit: int, store: Store) -> list[Reference]:
    with store.read() as transaction:
        if wanted == Wanted():
            ids = catalogue.ids(transaction, after)
        else:
            ids = _matching(_card_files.setdefault(store, _CardFile()).cards(transaction), wanted, after)
        return [catalogue.require(transaction, each)[1] for each in itertools.islice(ids, limit)]


def _matching(cards: list[_Card], wanted: Wanted, after: str) -> Iterator[str]:
    first = bisect.bisect_right(cards, os.fsencode(after), key=lambda card: card.key)
    words = _folded(f"{wanted.words} {wanted.owner or ''} {wanted.collection or ''}").split()
    # The longest word is the likeliest to be rare, and the others are tried only where it occurs.
    longest = max(words, key=len, default="")
    return (
        os.fsdecode(card.key)
        for card in itertools.islice(cards, first, None)
        if longest in card.text
        and all(word in card.text for word in words)
        and wanted.owner in (None, card.owner)
        and wanted.collection in (None, card.collection)
        and wanted.disabled in (None, card.disabled)
    )


class _CardFile:
    """The labels in memory, from the first search on. After a change, only changed records are parsed."""

    def __init__(self) -> None:
        self._version = -1
        self._by_number: dict[int, _Card] = {}
        self._in_order: list[_Card] = []
        self._turn = threading.Lock()

    def cards(self, transaction: Transaction) -> list[_Card]:
        with self._turn:
            if transaction.version != self._version:
                numbers = catalogue.numbers(transaction)
                self._by_number = {number: self._card(transaction, number) for number in numbers}
                self._in_order = sorted(self._by_number.values(), key=lambda card: card.key)
                self._version = transaction.version
            return self._in_order

    def _card(self, transaction: Transaction, number: int) -> _Card:
        checksum = zlib.crc32(transaction.require(Table.REFERENCE.key(number), verify=False))
        if (known := self._by_number.get(number)) and known.checksum == checksum:
            return known
        reference = catalogue.by_number(transaction, number)
        assert reference is not None
        labels = reference.labels
        text = _folded(f"{reference.id} {labels.title} {labels.owner} {labels.collection}")
        return _Card(
            os.fsencode(reference.id), text, labels.owner, labels.collection, labels.disabled, checksum
        )


_card_files: weakref.WeakKeyDictionary[Store, _CardFile] = weakref.WeakKeyDictionary()


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(itertools.filterfalse(unicodedata.combining, letters))
