"""Everything that an index keeps of one reference, in a form that can go into any index of its vocabulary."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from ccdd.features.fsift import EXTRACTOR_VERSION
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, keyframes, previews
from ccdd.index.catalogue import Reference
from ccdd.index.keyframes import KEYFRAMES_PER_RECORD, Keyframe
from ccdd.index.store import CONTENT_TABLES, Table, Transaction


def provenance(vocabulary: Vocabulary) -> str:
    return f"vocabulary {vocabulary.fingerprint} and extractor version {EXTRACTOR_VERSION}"


class Record(NamedTuple):
    key: bytes
    """Its key, without the reference's number."""
    value: bytes

    def key_for(self, number: int) -> bytes:
        return self.key[:1] + number.to_bytes(4) + self.key[1:]


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    reference: Reference
    records: Iterable[Record]
    """Gone through several times. A list will do; a long video's are read from disk each time."""
    made_with: str | None = None
    """The `provenance` of its features, where they come from another process."""

    @classmethod
    def of(cls, reference: Reference, keyframes: Iterable[Keyframe], proxy_chunks: Iterable[bytes]) -> Self:
        records: list[Record] = []
        recorder = Recorder(records.append)
        for keyframe in keyframes:
            recorder.keyframe(keyframe)
        for chunk in proxy_chunks:
            recorder.proxy_chunk(chunk)
        recorder.finish()
        return cls(reference, records)

    @classmethod
    def stored(cls, transaction: Transaction, reference_id: str) -> Self:
        """As an index holds it. Its records can be read until the transaction closes."""
        number, reference = catalogue.require(transaction, reference_id)
        return cls(reference, StoredRecords(transaction, number))

    def keyframes(self) -> Iterator[Keyframe]:
        for key, value in self.records:
            if key.startswith(Table.KEYFRAMES):
                yield from keyframes.unpack_all(memoryview(value))


@dataclass(frozen=True, slots=True)
class StoredRecords:
    """A reference's records, read from its index as they are needed."""

    transaction: Transaction
    number: int
    tables: tuple[Table, ...] = CONTENT_TABLES

    def __iter__(self) -> Iterator[Record]:
        for table in self.tables:
            for key in self.transaction.keys(table.key(self.number)):
                yield Record(key[:1] + key[5:], bytes(self.transaction.require(key)))


class Recorder:
    """Turns the parts of a reference into records as they come, and holds on to none."""

    def __init__(self, take: Callable[[Record], None]) -> None:
        self._take = take
        self._keyframes: list[Keyframe] = []
        self._chunk_count = 0
        self.keyframe_count = 0

    def keyframe(self, keyframe: Keyframe) -> None:
        self._keyframes.append(keyframe)
        self.keyframe_count += 1
        if len(self._keyframes) == KEYFRAMES_PER_RECORD:
            self.finish()

    def proxy_chunk(self, chunk: bytes) -> None:
        self._take(Record(Table.PROXY.key(self._chunk_count), chunk))
        self._chunk_count += 1

    def preview(self, time_s: float, jpeg: bytes) -> None:
        self._take(Record(Table.PREVIEW.key(previews.position(time_s)), jpeg))

    def attachment(self, name: str, value: bytes) -> None:
        self._take(Record(Table.ATTACHMENT + name.encode(), value))

    def finish(self) -> None:
        if self._keyframes:
            position = (self.keyframe_count - 1) // KEYFRAMES_PER_RECORD
            self._take(Record(Table.KEYFRAMES.key(position), keyframes.pack_record(self._keyframes)))
            self._keyframes = []
