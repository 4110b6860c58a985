"""The points of each reference keyframe, which only the best-voted keyframes need."""

from collections.abc import Sequence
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


def pack_record(keyframes: Sequence[Keyframe]) -> bytes:
    """A table of times and running point counts, then the points."""
    table = np.zeros(KEYFRAMES_PER_RECORD, _ENTRY)
    table["time_s"][: len(keyframes)] = [keyframe.time_s for keyframe in keyframes]
    table["end"][: len(keyframes)] = np.cumsum([len(keyframe.points) for keyframe in keyframes])
    return b"".join([table.tobytes(), *(keyframe.points.tobytes() for keyframe in keyframes)])


def unpack(record: memoryview, position: int) -> Keyframe:
    """A copy of one keyframe of a record."""
    table = np.frombuffer(record, _ENTRY, KEYFRAMES_PER_RECORD).tolist()
    start, (time_s, end) = table[position - 1][1] if position else 0, table[position]
    stored = record[KEYFRAMES_PER_RECORD * _ENTRY.itemsize :][start * POINT.itemsize : end * POINT.itemsize]
    return Keyframe(time_s, np.frombuffer(bytes(stored), POINT))


def unpack_all(record: memoryview) -> list[Keyframe]:
    ends = np.frombuffer(record, _ENTRY, KEYFRAMES_PER_RECORD)["end"]
    return [unpack(record, position) for position in range(np.count_nonzero(ends))]
