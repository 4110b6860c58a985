"""A reference's records on their way to the index, in a file, so that a long video needs no more memory."""

import contextlib
import struct
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ccdd.errors import UnusableIndexError
from ccdd.index.entry import Record

_LENGTHS = struct.Struct("<HI")


@dataclass(frozen=True, slots=True)
class Spool:
    path: Path

    @classmethod
    def new(cls, folder: Path) -> Self:
        return cls(folder / uuid.uuid4().hex)

    @contextlib.contextmanager
    def filling(self) -> Iterator[Callable[[Record], None]]:
        """Gives the function that appends a record. A failure leaves no file."""

        def append(record: Record) -> None:
            # A full disk is no fault of the video's, and would fail all that follow.
            try:
                with self.path.open("ab") as file:
                    file.write(_LENGTHS.pack(*map(len, record)) + record.key + record.value)
            except OSError as error:
                raise UnusableIndexError(
                    f"Cannot write to '{self.path.parent}': {error.strerror}."
                ) from error

        try:
            yield append
        except BaseException:
            self.discard()
            raise

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def __iter__(self) -> Iterator[Record]:
        with self.path.open("rb") as file:
            while lengths := file.read(_LENGTHS.size):
                yield Record(*map(file.read, _LENGTHS.unpack(lengths)))
