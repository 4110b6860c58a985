"""An open index: its keys, its format version, and a checksum on every value."""

import contextlib
import fcntl
import struct
import threading
import time
import weakref
import zlib
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

import lmdb

from ccdd.errors import UnusableIndexError, VocabularyError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import folder
from ccdd.index.environment import Environment, damage, environment_at
from ccdd.index.folder import DATA_FILE as DATA_FILE
from ccdd.index.folder import SHARDS_FILE as SHARDS_FILE

FORMAT_VERSION = 1
TIDYING_INTERVAL_S = 2.0
_CHECKSUM = struct.Struct("<I")

Value = bytes | bytearray | memoryview


class Table(bytes, Enum):
    """The first byte of a key. Numbers follow it big-endian, so that keys sort by them."""

    META = b"m"
    REFERENCE = b"r"
    ID = b"i"
    STEM = b"n"
    KEYFRAMES = b"k"
    PROXY = b"p"
    PREVIEW = b"v"
    ATTACHMENT = b"x"
    SEGMENT = b"s"
    UNFINISHED = b"u"

    def key(self, *numbers: int) -> bytes:
        return self.value + struct.pack(f">{len(numbers)}I", *numbers)


# Their keys begin with a reference's number, and their records go wherever it goes.
CONTENT_TABLES = (Table.KEYFRAMES, Table.PROXY, Table.PREVIEW, Table.ATTACHMENT)
FORMAT_KEY = Table.META + b"format"
VOCABULARY_KEY = Table.META + b"vocabulary"
COUNTER_KEY = Table.META + b"counter"


def number_in(key: bytes, place: int = 0) -> int:
    return int.from_bytes(key[1 + 4 * place : 5 + 4 * place])


class Transaction:
    """A consistent view of the index. What `get` returns is mapped memory, valid until the view closes."""

    def __init__(self, path: Path, environment: Environment, handle: Any) -> None:
        self.path = path
        # Holding the environment keeps this process from opening it a second time.
        self._environment = environment
        self._handle = handle
        self.version: int = environment.first_version + handle.id()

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

    def keys(self, prefix: bytes = b"", start: bytes = b"") -> Iterator[bytes]:
        """The keys with this prefix, in order, from `start` on."""
        cursor = self._handle.cursor()
        if cursor.set_range(max(prefix, start)):
            for key in map(bytes, cursor.iternext(values=False)):
                if not key.startswith(prefix):
                    return
                yield key

    def put(self, key: bytes, value: Value, *, in_order: bool = False) -> None:
        """`in_order` promises that no greater key is there. A bytearray is used up, which spares a copy."""
        stored = value if isinstance(value, bytearray) else bytearray(value)
        stored += _checksum(key, stored)
        if not self._handle.put(key, stored, append=in_order):
            raise self.damage(f"record {key!r} is out of order")

    def delete(self, key: bytes) -> None:
        self._handle.delete(key)

    @property
    def used_bytes(self) -> int:
        pages = self._handle.stat()
        return pages["psize"] * (2 + pages["branch_pages"] + pages["leaf_pages"] + pages["overflow_pages"])

    def unused_number(self) -> int:
        """From this one on, no reference or segment of this index has had a number."""
        return int(bytes(self.get(COUNTER_KEY) or b"0"))

    def next_number(self) -> int:
        number = self.unused_number()
        self.put(COUNTER_KEY, b"%d" % (number + 1))
        return number

    def damage(self, what: str) -> UnusableIndexError:
        return damage(self.path, what)


class Store:
    """An open index, which it follows through compacting and restoring. Get one from `open_store`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = path.absolute()
        self._data_file = self._folder / DATA_FILE
        self._vocabulary: Vocabulary | None = None
        self._turn = threading.local()
        with naming_errors(path):
            self._environment: Environment | None = environment_at(self._folder)

    @property
    def vocabulary(self) -> Vocabulary:
        if self._vocabulary is None:
            self._vocabulary = self._vocabulary_of(self._follow())
        return self._vocabulary

    @property
    def version(self) -> int:
        """Grows with every change, by any process. Versions compare only within one process."""
        environment = self._follow()
        return environment.first_version + environment.handle.info()["last_txnid"]

    @property
    def size_bytes(self) -> int:
        with naming_errors(self.path):
            return self._data_file.stat().st_size

    def snapshot(self) -> Transaction:
        """A view to keep; the caller closes it."""
        version, view = self.version, self._view(environment := self._follow())
        if view.version >= version:
            return view
        view.close()
        # A live writer keeps the lock, and is about to announce its commit itself.
        with (
            contextlib.suppress(OSError, lmdb.Error),
            folder.locked(self._data_file, fcntl.LOCK_SH | fcntl.LOCK_NB),
        ):
            environment.announce_last_commit()
        return self._view(environment)

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        with _naming_lmdb_errors(self.path), contextlib.closing(self.snapshot()) as transaction:
            yield transaction

    @contextlib.contextmanager
    def write(self) -> Iterator[Transaction]:
        """All of the block's changes are stored, or none. Writers take turns."""
        with self.turn():
            environment = self._follow()
            with environment.handle.begin(write=True, buffers=True) as handle:
                yield Transaction(self.path, environment, handle)

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Keeps other writers out, over several transactions."""
        if getattr(self._turn, "held", False):
            yield
            return
        with naming_errors(self.path), folder.writers_turn(self._folder):
            self._follow().announce_last_commit()
            self._turn.held = True
            try:
                yield
            finally:
                self._turn.held = False

    def _view(self, environment: Environment) -> Transaction:
        with naming_errors(self.path):
            return Transaction(self.path, environment, environment.handle.begin(buffers=True))

    def _follow(self) -> Environment:
        self._let_go_if_replaced()
        if (environment := self._environment) is None:
            with naming_errors(self.path):
                # LMDB would make an index of an empty file, which someone may just be copying into.
                if not self._data_file.stat().st_size:
                    raise no_index(self.path)
                environment = environment_at(self._folder)
            with contextlib.closing(self._view(environment)) as transaction:
                _require_format(transaction)
            ours = self._vocabulary
            if ours and ours.fingerprint != self._vocabulary_of(environment).fingerprint:
                raise UnusableIndexError(
                    f"Index '{self.path}' was replaced by one with another vocabulary. Open it again."
                )
            self._environment = environment
        return environment

    def _let_go_if_replaced(self) -> None:
        environment = self._environment
        if environment and folder.identity(self._data_file) not in (environment.identity, None):
            self._environment = None

    def _vocabulary_of(self, environment: Environment) -> Vocabulary:
        if environment.vocabulary is None:
            with contextlib.closing(self._view(environment)) as transaction:
                stored = bytes(transaction.require(VOCABULARY_KEY))
            try:
                environment.vocabulary = Vocabulary.from_bytes(stored)
            except VocabularyError as error:
                raise UnusableIndexError(f"Cannot use index '{self.path}': {error} Rebuild it.") from error
        return environment.vocabulary


class _OpenStores:
    """Looks after the stores of this process."""

    def __init__(self) -> None:
        # A worker thus keeps its index, and so its vocabulary, from one job to the next.
        self._latest: Store | None = None
        self._all: weakref.WeakSet[Store] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._tidier = threading.Thread(target=self._tidy_for_ever, name="index-tidier", daemon=True)

    def add(self, store: Store) -> None:
        with self._lock:
            if self._tidier.ident is None:
                self._tidier.start()
            self._latest = store
            self._all.add(store)

    def _tidy_for_ever(self) -> None:
        while True:
            time.sleep(TIDYING_INTERVAL_S)
            self._tidy()

    def _tidy(self) -> None:
        """A replaced or deleted file takes up disk for as long as anyone has it open, however idly."""
        with self._lock:
            stores, latest = list(self._all), self._latest
        for store in stores:
            store._let_go_if_replaced()
        if latest and folder.identity(latest._data_file) is None:
            self._latest = None


_open_stores = _OpenStores()


def open_store(path: Path) -> Store:
    with naming_errors(path):
        if not (path / DATA_FILE).is_file():
            raise no_index(path)
    store = Store(path)
    with store.read() as transaction:
        _require_format(transaction)
    _open_stores.add(store)
    return store


def create_store(path: Path, vocabulary: Vocabulary | None = None) -> Store:
    """Open the index, making it first if need be. An existing index keeps its own vocabulary."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = folder.names_in(path)
    except OSError as error:
        raise UnusableIndexError(f"Cannot make an index at '{path}': {error.strerror}.") from error
    if SHARDS_FILE in names:
        raise no_index(path)
    if names and DATA_FILE not in names:
        raise UnusableIndexError(f"'{path}' holds other files and no index. Name a new or empty folder.")
    blank = Store(path)
    with blank.read() as transaction:
        is_blank = not any(transaction.keys())
    if is_blank:
        with blank.write() as transaction:
            if not any(transaction.keys()):
                transaction.put(FORMAT_KEY, b"%d" % FORMAT_VERSION)
                transaction.put(COUNTER_KEY, b"0")
                transaction.put(VOCABULARY_KEY, (vocabulary or Vocabulary.load()).to_bytes())
    store = open_store(path)
    if vocabulary and vocabulary.fingerprint != store.vocabulary.fingerprint:
        raise VocabularyError(
            f"Index '{path}' was built with vocabulary {store.vocabulary.fingerprint}, "
            f"not {vocabulary.fingerprint}. Leave the vocabulary out, or start a new index."
        )
    return store


def no_index(path: Path) -> UnusableIndexError:
    if (path / SHARDS_FILE).exists():
        return UnusableIndexError(f"Index '{path}' is split into shards, which this command cannot use.")
    return UnusableIndexError(f"There is no index at '{path}'. Make one with `ccdd-index add`.")


@contextlib.contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Blames the index at this path for what LMDB or the file system refuses."""
    try:
        with _naming_lmdb_errors(path):
            yield
    except OSError as error:
        raise UnusableIndexError(f"Cannot use index '{path}': {error.strerror}.") from error


@contextlib.contextmanager
def _naming_lmdb_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except lmdb.Error as error:
        raise UnusableIndexError(f"Cannot use index '{path}': {error}.") from error


def _require_format(transaction: Transaction) -> None:
    if (stored := transaction.get(FORMAT_KEY)) is None:
        if transaction.get(VOCABULARY_KEY, verify=False) is not None:
            raise transaction.damage("its format is not recorded")
        raise no_index(transaction.path)
    if (version := int(bytes(stored))) != FORMAT_VERSION:
        raise UnusableIndexError(
            f"Index '{transaction.path}' has format {version}, and this ccdd reads format {FORMAT_VERSION}. "
            "Upgrade ccdd."
        )


def _checksum(key: bytes, value: Value) -> bytes:
    return _CHECKSUM.pack(zlib.crc32(value, zlib.crc32(key)))
