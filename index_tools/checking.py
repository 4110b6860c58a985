"""Verifies an index: every checksum, and that its tables agree with each other."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import fields

import av
import numpy as np

from ccdd.arrays import F32
from ccdd.errors import CcddError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, keyframes, proxies, segments
from ccdd.index.catalogue import Reference
from ccdd.index.keyframes import KEYFRAMES_PER_RECORD, Keyframe
from ccdd.index.segments import Segment
from ccdd.index.store import (
    CONTENT_TABLES,
    COUNTER_KEY,
    FORMAT_KEY,
    VOCABULARY_KEY,
    Table,
    Transaction,
    number_in,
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
            *(step(f"Segment {_first_number(key)}", self._segment, key) for key in self.segment_keys),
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
        used = [*self.reference_numbers, *map(_first_number, self.segment_keys)]
        if int(bytes(self._transaction.get(COUNTER_KEY) or b"0")) <= max(used, default=-1):
            yield "the next number that it gives is in use."

    def _strays(self) -> Iterator[str]:
        """Records that belong to nothing. All the others are read by the step of what they belong to."""
        for key in self._transaction.keys(prefix=b""):
            if key.startswith(Table.STEM):
                belongs = number_in(key, 1) in self._live
            elif key.startswith(Table.ID):
                number = int(bytes(self._transaction.require(key)))
                belongs = number in self._live
            elif key.startswith(CONTENT_TABLES):
                belongs = _first_number(key) in self._live
            else:
                numbered = key.startswith((Table.REFERENCE, Table.SEGMENT))
                belongs = numbered or key in (FORMAT_KEY, VOCABULARY_KEY, COUNTER_KEY)
            if not belongs:
                yield f"{key!r} belongs to no reference."
        if sum(1 for _ in self._transaction.keys(Table.ID)) != len(self._live):
            yield "the ids and the references differ in number."

    def _reference(self, number: int) -> Iterator[str]:
        reference = self._entry(number)
        if catalogue.number_of(self._transaction, reference.id) != number:
            yield "its id does not lead to it."
        if (count := self._count(Table.KEYFRAMES, number)) != _record_count(reference):
            yield f"it has {count} keyframe records, not {_record_count(reference)}."
        elif any(not len(keyframe.points) for keyframe in self._keyframes(number, reference)):
            yield f"it has fewer than its {reference.keyframe_count} keyframes."
        else:
            self._sound[number] = reference
        yield from self._proxy(number, reference)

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
            return Segment.of_reference(number, self._keyframes(number, self._sound[number]), idf_w)

        firsts = range(0, len(numbers), _REFERENCES_PER_BATCH)
        batches = (numbers[first : first + _REFERENCES_PER_BATCH] for first in firsts)
        return segments.merge([segments.merge([*map(alone, batch)]) for batch in batches])

    def _keyframes(self, number: int, reference: Reference) -> list[Keyframe]:
        keys = (Table.KEYFRAMES.key(number, position) for position in range(_record_count(reference)))
        records = [self._transaction.require(key) for key in keys]
        places = (divmod(frame, KEYFRAMES_PER_RECORD) for frame in range(reference.keyframe_count))
        return [keyframes.unpack(records[record], position) for record, position in places]

    def _count(self, table: Table, number: int) -> int:
        return sum(1 for _ in self._transaction.keys(table.key(number)))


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


def _first_number(key: bytes) -> int:
    return int.from_bytes(key[1:5])


def _record_count(reference: Reference) -> int:
    return math.ceil(reference.keyframe_count / KEYFRAMES_PER_RECORD)


def _same_postings(stored: Segment, rebuilt: Segment) -> bool:
    def agree(one: F32, other: F32) -> bool:
        # Norms may have been summed on another kind of processor.
        rounding = 1e-4 if one.dtype.kind == "f" else 0
        return one.shape == other.shape and np.allclose(one, other, rtol=rounding, atol=0)

    return all(agree(getattr(stored, field.name), getattr(rebuilt, field.name)) for field in fields(Segment))
