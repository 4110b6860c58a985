"""The LMDB environment of an index: its keys, its format version, and a checksum on every value."""

import contextlib
import struct
import threading
import weakref
import zlib
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

import lmdb

from ccdd.errors import UnusableIndexError, VocabularyError
from ccdd.features.vocabulary import Vocabulary

FORMAT_VERSION = 1
DATA_FILE, LOCK_FILE = "data.mdb", "lock.mdb"
MAP_SIZE_BYTES = 1 << 40
MAX_READERS = 1024
_CHECKSUM = struct.Struct("<I")


class Table(bytes, Enum):
    """The first byte of a key. Numbers follow it big-endian, so that keys sort by them."""

    META = b"m"
    REFERENCE = b"r"
    ID = b"i"
    KEYFRAMES = b"k"
    PROXY = b"p"
    SEGMENT = b"s"

    def key(self, *numbers: int) -> bytes:
        return self.value + struct.pack(f">{len(numbers)}I", *numbers)


FORMAT_KEY = Table.META + b"format"
VOCABULARY_KEY = Table.META + b"vocabulary"
COUNTER_KEY = Table.META + b"counter"


class Transaction:
    """A consistent view of the index. What `get` returns is mapped memory, valid until the view closes."""

    def __init__(self, store: "Store", handle: Any) -> None:
        # Holding the store keeps this process from opening the environment a second time.
        self._store = store
        self.path = store.path
        self._handle = handle
        self.version: int = handle.id()

    def close(self) -> None:
        self._handle.abort()

    def get(self, key: bytes, *, verify: bool = True) -> memoryview | None:
        if (stored := self._handle.get(key)) is None:
            return None
        value, checksum = stored[: -_CHECKSUM.size], stored[-_CHECKSUM.size :]
        if verify and checksum != _checksum(key, value):
            raise self.damage(f"record {key!r} fails its checksum")
        return value

    def require(self, key: bytes, *, verify: bool = True) -> memoryview:
        if (value := self.get(key, verify=verify)) is None:
            raise self.damage(f"record {key!r} is missing")
        return value

    def keys(self, prefix: bytes = b"") -> Iterator[bytes]:
        cursor = self._handle.cursor()
        if cursor.set_range(prefix):
            for key in map(bytes, cursor.iternext(values=False)):
                if not key.startswith(prefix):
                    return
                yield key

    def put(self, key: bytes, value: bytes) -> None:
        self._handle.put(key, value + _checksum(key, value))

    def delete(self, key: bytes) -> None:
        self._handle.delete(key)

    def next_number(self) -> int:
        """A number that no reference or segment of this index has had."""
        number = int(bytes(self.get(COUNTER_KEY) or b"0"))
        self.put(COUNTER_KEY, b"%d" % (number + 1))
        return number

    def damage(self, what: str) -> UnusableIndexError:
        return UnusableIndexError(f"Index '{self.path}' is damaged: {what}. Restore or rebuild it.")


class Store:
    """An open index. Get one from `open_store` or `create_store`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lock = path / LOCK_FILE
        # Where nobody may write, readers need no locks.
        frozen = not (lock if lock.exists() else path).stat().st_mode & 0o222 and (path / DATA_FILE).exists()
        options: dict[str, Any] = {"map_size": MAP_SIZE_BYTES, "max_readers": MAX_READERS, "lib_version": 0}
        with self._naming_errors():
            try:
                self._environment = lmdb.open(str(path), readahead=False, mode=0o777, **options)
            except lmdb.ReadonlyError:
                self._environment = lmdb.open(str(path), readonly=True, lock=not frozen, **options)
            # A killed reader leaves its slot taken, which would stop pages from being reused.
            self._environment.reader_check()
        # Pages past the end of a cut file would crash the process that touches them.
        used_bytes = (self._environment.info()["last_pgno"] + 1) * self._environment.stat()["psize"]
        if (path / DATA_FILE).stat().st_size < used_bytes:
            raise UnusableIndexError(
                f"Index '{path}' is damaged: {DATA_FILE} is cut short. Restore or rebuild it."
            )

    @cached_property
    def vocabulary(self) -> Vocabulary:
        with self.read() as transaction:
            try:
                return Vocabulary.from_bytes(bytes(transaction.require(VOCABULARY_KEY)))
            except VocabularyError as error:
                raise UnusableIndexError(f"Cannot use index '{self.path}': {error} Rebuild it.") from error

    @property
    def version(self) -> int:
        """Grows with every change, by any process."""
        return self._environment.info()["last_txnid"]

    def snapshot(self) -> Transaction:
        """A view to keep; the caller closes it."""
        with self._naming_errors():
            return Transaction(self, self._environment.begin(buffers=True))

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._naming_errors(), contextlib.closing(self.snapshot()) as transaction:
            yield transaction

    @contextlib.contextmanager
    def write(self) -> Iterator[Transaction]:
        """All of the block's changes are stored, or none. Writers take turns."""
        with self._naming_errors(), self._environment.begin(write=True, buffers=True) as handle:
            yield Transaction(self, handle)

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except lmdb.Error as error:
            raise UnusableIndexError(f"Cannot use index '{self.path}': {error}.") from error


# LMDB's locks break when one process opens an environment twice.
_open_stores: weakref.WeakValueDictionary[tuple[int, int], Store] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def open_store(path: Path) -> Store:
    if not (path / DATA_FILE).is_file():
        raise UnusableIndexError(f"There is no index at '{path}'. Make one with `ccdd-index add`.")
    store = _shared_store(path)
    with store.read() as transaction:
        if (stored := transaction.get(FORMAT_KEY)) is None:
            raise UnusableIndexError(f"There is no index at '{path}'. Make one with `ccdd-index add`.")
        if (version := int(bytes(stored))) != FORMAT_VERSION:
            raise UnusableIndexError(
                f"Index '{path}' has format {version}, and this ccdd reads format {FORMAT_VERSION}. "
                "Upgrade ccdd."
            )
    return store


def create_store(path: Path, vocabulary: Vocabulary | None = None) -> Store:
    """Open the index, making it first if need be. An existing index keeps its own vocabulary."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in path.iterdir()} - {LOCK_FILE, "lost+found"}
    except OSError as error:
        raise UnusableIndexError(f"Cannot make an index at '{path}': {error.strerror}.") from error
    if names and DATA_FILE not in names:
        raise UnusableIndexError(f"'{path}' holds other files and no index. Name a new or empty folder.")
    store = _shared_store(path)
    with store.write() as transaction:
        if next(transaction.keys(), None) is None:
            transaction.put(FORMAT_KEY, b"%d" % FORMAT_VERSION)
            transaction.put(VOCABULARY_KEY, (vocabulary or Vocabulary.load()).to_bytes())
    store = open_store(path)
    if vocabulary and vocabulary.fingerprint != store.vocabulary.fingerprint:
        raise VocabularyError(
            f"Index '{path}' was built with vocabulary {store.vocabulary.fingerprint}, "
            f"not {vocabulary.fingerprint}. Leave the vocabulary out, or start a new index."
        )
    return store


def _shared_store(path: Path) -> Store:
    def identity() -> tuple[int, int]:
        status = (path / DATA_FILE).stat()
        return status.st_dev, status.st_ino

    with _opening:
        store = _open_stores.get(identity()) if (path / DATA_FILE).exists() else None
        if store is None:
            store = Store(path)
            _open_stores[identity()] = store
        return store


def _checksum(key: bytes, value: bytes | memoryview) -> bytes:
    return _CHECKSUM.pack(zlib.crc32(value, zlib.crc32(key)))
