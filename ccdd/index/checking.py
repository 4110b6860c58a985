"""Verifies an index: every checksum, and that its tables agree with each other."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import fields
from pathlib import Path

import av
import numpy as np

from ccdd.arrays import F32
from ccdd.errors import CcddError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, folder, keyframes, proxies, segments, structure
from ccdd.index.catalogue import Reference
from ccdd.index.environment import DamagedIndexError
from ccdd.index.keyframes import KEYFRAMES_PER_RECORD, Keyframe
from ccdd.index.segments import Segment
from ccdd.index.store import (
    CONTENT_TABLES,
    COUNTER_KEY,
    DATA_FILE,
    FORMAT_KEY,
    VOCABULARY_KEY,
    Table,
    Transaction,
    naming_errors,
    no_index,
    number_in,
    open_store,
)

# Every segment has a column as long as the vocabulary, so only so many are rebuilt at a time.
_REFERENCES_PER_BATCH = 256
# What reading a record raises when its checksum holds and its content is nonsense.
_MALFORMED = (ValueError, TypeError, LookupError, av.FFmpegError)

Step = Callable[[], list[str]]


class Inspection:
    """The check of one snapshot, in steps that are run in order. Each returns the faults that it found."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self.reference_numbers = catalogue.numbers(transaction)
        self.segment_keys = list(transaction.keys(Table.SEGMENT.key()))
        self._live = set(self.reference_numbers)
        self._idf_w: F32 | None = None
        self._sound: dict[int, Reference] = {}
        self._segments_holding: Counter[int] = Counter()

    def steps(self) -> list[Step]:
        def step(subject: str, find: Callable[..., Iterator[str]], *arguments: object) -> Step:
            return functools.partial(_faults, subject, find(*arguments))

        return [
            step("Vocabulary", self._vocabulary),
            step("Counter", self._counter),
            step("Records", self._strays),
            *(step(self._name(number), self._reference, number) for number in self.reference_numbers),
            *(step(f"Segment {number_in(key)}", self._segment, key) for key in self.segment_keys),
            step("Segments", self._coverage),
        ]

    def _name(self, number: int) -> str:
        try:
            return f"Reference '{self._entry(number).id}'"
        except (CcddError, *_MALFORMED):
            return f"Reference number {number}"

    def _entry(self, number: int) -> Reference:
        reference = catalogue.by_number(self._transaction, number)
        assert reference is not None
        return reference

    def _vocabulary(self) -> Iterator[str]:
        vocabulary = Vocabulary.from_bytes(bytes(self._transaction.require(VOCABULARY_KEY)))
        if len(vocabulary.idf_w) == vocabulary.word_count:
            self._idf_w = vocabulary.idf_w
        else:
            yield "its words and their weights differ in number."

    def _counter(self) -> Iterator[str]:
        used = [*self.reference_numbers, *map(number_in, self.segment_keys)]
        if self._transaction.unused_number() <= max(used, default=-1):
            yield "the next number that it gives is in use."

    def _strays(self) -> Iterator[str]:
        """Records that belong to nothing. What belongs to a reference is read by that reference's step."""
        owners = self._live | set(map(number_in, self._transaction.keys(Table.UNFINISHED.key())))
        counts: Counter[bytes] = Counter()
        for key in self._transaction.keys(prefix=b""):
            counts[table := key[:1]] += 1
            if table in CONTENT_TABLES:
                belongs = number_in(key) in owners
            elif table in (Table.REFERENCE, Table.SEGMENT):
                belongs = len(key) == len(Table.REFERENCE.key(0))
            else:
                belongs = self._belongs(key, bytes(self._transaction.require(key)))
            if not belongs:
                yield f"{key!r} belongs to no reference."
        if not counts[Table.ID.key()] == counts[Table.STEM.key()] == len(self._live):
            yield "the ids, the stems and the references differ in number."

    def _belongs(self, key: bytes, value: bytes) -> bool:
        match key[:1]:
            case Table.ID:
                return int(value) in self._live
            case Table.STEM:
                return number_in(key, 1) in self._live
            case Table.UNFINISHED:
                return number_in(key) not in self._live
        return key in (FORMAT_KEY, VOCABULARY_KEY, COUNTER_KEY)

    def _reference(self, number: int) -> Iterator[str]:
        reference = self._entry(number)
        if catalogue.number_of(self._transaction, reference.id) != number:
            yield "its id does not lead to it."
        if self._transaction.get(catalogue.stem_key(number, reference)) is None:
            yield "its file's stem does not lead to it."
        record_count = math.ceil(reference.keyframe_count / KEYFRAMES_PER_RECORD)
        if (count := self._count(Table.KEYFRAMES, number)) != record_count:
            yield f"it has {count} keyframe records, not {record_count}."
        elif (count := sum(1 for _ in self._keyframes(number))) != reference.keyframe_count:
            yield f"it has {count} keyframes, not {reference.keyframe_count}."
        else:
            self._sound[number] = reference
        yield from self._proxy(number, reference)
        for table in (Table.PREVIEW, Table.ATTACHMENT):
            for key in self._transaction.keys(table.key(number)):
                self._transaction.require(key)

    def _proxy(self, number: int, reference: Reference) -> Iterator[str]:
        full_chunks, last_frame = divmod(reference.proxy_frame_count - 1, proxies.FRAMES_PER_CHUNK)
        if (count := self._count(Table.PROXY, number)) != full_chunks + 1:
            yield f"it has {count} proxy chunks, not {full_chunks + 1}."
            return
        for position in range(count):
            chunk = self._transaction.require(Table.PROXY.key(number, position))
        # Checksums vouch for the other chunks; the last one says whether the length and size are right.
        width, height = proxies.proxy_size(reference.size_px)
        if proxies.decode_chunk(bytes(chunk)).shape != (last_frame + 1, height, width):
            yield f"its proxy is not {reference.proxy_frame_count} frames of {width}×{height} pixels."

    def _segment(self, key: bytes) -> Iterator[str]:
        stored = Segment.from_buffer(self._transaction.require(key)).keeping(self._live.__contains__)
        numbers = stored.reference_r.tolist()
        self._segments_holding.update(numbers)
        # Without sound keyframes there is nothing to compare with, and that fault has been reported.
        stored = stored.keeping(self._sound.__contains__)
        if self._idf_w is None or not len(stored.reference_r):
            return
        if not _same_postings(stored, self._rebuild(stored.reference_r.tolist(), self._idf_w)):
            yield "its postings are not those of its references' keyframes."

    def _coverage(self) -> Iterator[str]:
        for number, reference in self._sound.items():
            if (count := self._segments_holding[number]) != min(1, reference.keyframe_count):
                yield f"{count} sound segments hold reference '{reference.id}'."

    def _rebuild(self, numbers: list[int], idf_w: F32) -> Segment:
        def alone(number: int) -> Segment:
            return Segment.of_reference(number, list(self._keyframes(number)), idf_w)

        firsts = range(0, len(numbers), _REFERENCES_PER_BATCH)
        batches = (numbers[first : first + _REFERENCES_PER_BATCH] for first in firsts)
        return segments.merge([segments.merge([*map(alone, batch)]) for batch in batches])

    def _keyframes(self, number: int) -> Iterator[Keyframe]:
        for position in range(self._count(Table.KEYFRAMES, number)):
            yield from keyframes.unpack_all(self._transaction.require(Table.KEYFRAMES.key(number, position)))

    def _count(self, table: Table, number: int) -> int:
        return sum(1 for _ in self._transaction.keys(table.key(number)))


def faults_of(index: Path, on_progress: Callable[[float], None] = lambda _: None) -> Iterator[str]:
    """Writers wait while LMDB's pages are walked, and not while the records are read."""
    with naming_errors(index):
        if not (index / DATA_FILE).is_file():
            raise no_index(index)
        with folder.writers_turn(index, only_looking=True):
            found = structure.faults(index)
    if found:
        yield from (f"{DATA_FILE}: {fault}." for fault in found)
        return
    try:
        store = open_store(index)
    except DamagedIndexError as error:
        yield str(error)
        return
    with store.read() as transaction:
        steps = Inspection(transaction).steps()
        for done, step in enumerate(steps, 1):
            yield from step()
            on_progress(done / len(steps))


def _faults(subject: str, found: Iterator[str]) -> list[str]:
    faults = []
    try:
        for fault in found:
            faults.append(fault)
    except CcddError as error:
        faults.append(str(error))
    except _MALFORMED as error:
        faults.append(f"a record is malformed ({error}).")
    return [f"{subject}: {fault}" for fault in faults]


def _same_postings(stored: Segment, rebuilt: Segment) -> bool:
    def agree(one: F32, other: F32) -> bool:
        # Norms may have been summed on another kind of processor.
        if one.dtype.kind == "f" and one.shape == other.shape:
            return np.allclose(one, other, rtol=1e-4, atol=0)
        return np.array_equal(one, other)

    return all(agree(getattr(stored, field.name), getattr(rebuilt, field.name)) for field in fields(Segment))
