"""Compacting, backing up and restoring. Each writes a tight, verified copy, and then renames it."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from ccdd.errors import CcddError
from ccdd.index import folder, segments, structure, writing
from ccdd.index.environment import Environment
from ccdd.index.folder import DATA_FILE
from ccdd.index.segments import Segment
from ccdd.index.store import (
    CONTENT_TABLES,
    COUNTER_KEY,
    SHARDS_FILE,
    Store,
    Table,
    Transaction,
    Value,
    naming_errors,
    no_index,
    number_in,
    open_store,
)

# Few syncs, and yet little memory.
BATCH_BYTES = 32 << 20

OnProgress = Callable[[float], None]
"""Is told the share that is done."""


def compact(store: Store, on_progress: OnProgress = lambda _: None) -> None:
    """Give back the disk that removals and merges have freed. Readers carry on, and writers wait."""
    with store.turn(), folder.scratch(store.path) as scratch:
        with store.read() as transaction:
            _write_copy(transaction, scratch / "index", on_progress)
        folder.exchange(store.path, scratch / "index")


def back_up(store: Store, backup: Path, on_progress: OnProgress = lambda _: None) -> None:
    """Copy the index as it is at this moment to a new folder, which is an index too. Nobody waits."""
    if _holds_anything(backup):
        raise CcddError(f"'{backup}' exists already. Name a new or empty folder.")
    if backup.resolve().is_relative_to(store.path.resolve()):
        raise CcddError(f"'{backup}' is inside the index. Name a folder outside it.")
    with store.read() as transaction:
        _copy_to_new(transaction, backup, on_progress)


def restore(
    backup: Path, index: Path, on_progress: OnProgress = lambda _: None, *, replace: bool = False
) -> None:
    """Make an index what the backup is. One that exists may be damaged, or in use."""
    with open_store(backup).read() as transaction, naming_errors(index):
        if not _holds_anything(index):
            _copy_to_new(transaction, index, on_progress)
            return
        if (index / SHARDS_FILE).exists():
            raise no_index(index)
        if not (index / DATA_FILE).is_file():
            raise CcddError(f"'{index}' holds other files and no index. Name a new or empty folder.")
        if not replace:
            raise CcddError(f"There is an index at '{index}'. Pass --replace to give it up for the backup.")
        with folder.writers_turn(index), folder.scratch(index) as scratch:
            _write_copy(transaction, scratch / "index", on_progress, _next_number(index))
            folder.exchange(index, scratch / "index")


def _holds_anything(path: Path) -> bool:
    with naming_errors(path):
        return path.exists() and not (path.is_dir() and not folder.names_in(path))


def _next_number(index: Path) -> int:
    """A daemon knows new references by their numbers, so these must not go back, if they can be read."""
    with contextlib.suppress(CcddError):
        if not structure.faults(index):
            with open_store(index).read() as transaction:
                return transaction.unused_number()
    return 0


def _copy_to_new(source: Transaction, path: Path, on_progress: OnProgress) -> None:
    # The folder may be a mount point, so the draft lies within it.
    with naming_errors(path):
        path.mkdir(parents=True, exist_ok=True)
        with folder.scratch(path) as scratch:
            _write_copy(source, scratch / "index", on_progress)
            with folder.locked(path):
                if (path / DATA_FILE).exists():
                    raise CcddError(f"An index has been made at '{path}' meanwhile.")
                (scratch / "index" / DATA_FILE).rename(path / DATA_FILE)
        folder.sync(path)
        folder.sync(path.absolute().parent)


def _write_copy(source: Transaction, path: Path, on_progress: OnProgress, first_number: int = 0) -> None:
    with naming_errors(path.parent.parent):
        path.mkdir()
        environment = Environment(path)
        with contextlib.closing(environment.handle):
            done_bytes, total_bytes = 0, source.used_bytes
            records = _live_records(source, max(first_number, source.unused_number()))
            for batch in writing.batches(records, BATCH_BYTES):
                with environment.handle.begin(write=True, buffers=True) as handle:
                    target = Transaction(path, environment, handle)
                    for key, value in batch:
                        target.put(key, value, in_order=True)
                        done_bytes += len(value)
                on_progress(min(1.0, done_bytes / total_bytes))


def _live_records(source: Transaction, first_number: int) -> Iterator[tuple[bytes, Value]]:
    """In the order of their keys, which fills every page."""
    abandoned = {number_in(key) for key in source.keys(Table.UNFINISHED.key())}
    groups = _segment_groups(source)
    for table, keys in itertools.groupby(source.keys(), lambda key: key[:1]):
        if table == Table.SEGMENT:
            for number, group in enumerate(groups, first_number):
                merged = segments.merge([writing.live_segment(source, key) for key in group])
                if len(merged.reference_r):
                    yield Table.SEGMENT.key(number), merged.to_bytes()
        elif table != Table.UNFINISHED:
            for key in keys:
                if key == COUNTER_KEY:
                    yield key, b"%d" % (first_number + len(groups))
                elif not (table in CONTENT_TABLES and number_in(key) in abandoned):
                    yield key, source.require(key)


def _segment_groups(source: Transaction) -> list[list[bytes]]:
    """Those that are to become one segment each."""
    groups: list[list[bytes]] = []
    open_group: list[bytes] = []
    postings = 0
    for key in source.keys(Table.SEGMENT.key()):
        count = len(Segment.from_buffer(source.require(key)).code_n)
        if count >= segments.FULL_POSTINGS:
            groups.append([key])
            continue
        open_group.append(key)
        if (postings := postings + count) >= segments.FULL_POSTINGS:
            groups.append(open_group)
            open_group, postings = [], 0
    return [*groups, open_group] if open_group else groups
