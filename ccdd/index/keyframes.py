"""The points of each reference keyframe, which only the best-voted keyframes need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ccdd.features.signature import POINT, Points

# A lone keyframe would leave much of its LMDB page empty.
KEYFRAMES_PER_RECORD = 8
_ENTRY = np.dtype([("time_s", "<f8"), ("end", "<u4")])


@dataclass(frozen=True, slots=True, eq=False)
class Keyframe:
    time_s: float
    points: Points


def pack_records(keyframes: Sequence[Keyframe]) -> Iterator[bytes]:
    """Each record is a table of times and running point counts, then the points."""
    for first in range(0, len(keyframes), KEYFRAMES_PER_RECORD):
        group = keyframes[first : first + KEYFRAMES_PER_RECORD]
        table = np.zeros(KEYFRAMES_PER_RECORD, _ENTRY)
        table["time_s"][: len(group)] = [keyframe.time_s for keyframe in group]
        table["end"][: len(group)] = np.cumsum([len(keyframe.points) for keyframe in group])
        yield b"".join([table.tobytes(), *(keyframe.points.tobytes() for keyframe in group)])


def unpack(record: memoryview, position: int) -> Keyframe:
    """A copy of one keyframe of a record."""
    table = np.frombuffer(record, _ENTRY, KEYFRAMES_PER_RECORD).tolist()
    start, (time_s, end) = table[position - 1][1] if position else 0, table[position]
    stored = record[KEYFRAMES_PER_RECORD * _ENTRY.itemsize :][start * POINT.itemsize : end * POINT.itemsize]
    return Keyframe(time_s, np.frombuffer(bytes(stored), POINT))
