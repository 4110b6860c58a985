"""Flips bits of an index's file one at a time, and sees whether `check` tells of each that matters."""

import shutil

from ccdd.index import writing
from ccdd.index.checking import faults_of
from ccdd.index.folder import DATA_FILE
from ccdd.index.store import create_store, open_store
from tests.index.entries import random_entry, small_vocabulary

PAGE_BYTES = 4096
META_BYTES = 152


class Specimen:
    """An index with a history, and so with branch pages, free pages and removed references."""

    def __init__(self, folder):
        self._copy = folder / "flipped"
        store = create_store(folder / "specimen", small_vocabulary())
        for number in range(14):
            writing.add(store, random_entry(str(number), number))
        writing.remove(store, ["3"])
        self._records = _records(store)
        self.data = (store.path / DATA_FILE).read_bytes()

    def verdict(self, bit):
        """`found`, `harmless` or `missed`. It is harmless if all reads and a write go as they should."""
        data = bytearray(self.data)
        data[bit // 8] ^= 1 << bit % 8
        shutil.rmtree(self._copy, ignore_errors=True)
        self._copy.mkdir()
        (self._copy / DATA_FILE).write_bytes(data)
        if list(faults_of(self._copy)):
            return "found"
        if _records(store := open_store(self._copy)) != self._records:
            return "missed"
        writing.add(store, random_entry("later", 99))
        return "missed" if list(faults_of(self._copy)) else "harmless"


def _records(store):
    with store.read() as transaction:
        return {key: bytes(transaction.require(key)) for key in transaction.keys(prefix=b"")}
