"""Ranks the photos of one store by their points and colours."""

import weakref
from dataclasses import dataclass
from typing import Self

import numpy as np

from ccdd.arrays import F32, I64, U8
from ccdd.features.palette import PALETTE_SIZE
from ccdd.features.signature import Points
from ccdd.index import catalogue, keyframes
from ccdd.index.catalogue import Reference
from ccdd.index.store import Store, Table, Transaction
from ccdd.index.writing import read_segments
from ccdd.ingest.photos import PALETTE_ATTACHMENT
from ccdd.kernels import kernel
from ccdd.stills.probe import Probe


@dataclass(frozen=True, slots=True, eq=False)
class Neighbour:
    reference: Reference
    likeness: float
    points: Points
    palette: U8


@dataclass(frozen=True, slots=True, eq=False)
class _Album:
    """The palettes of one version of a store, by rising reference number."""

    version: int
    number_p: I64
    palette_pb: U8

    @classmethod
    def read(cls, transaction: Transaction) -> Self:
        numbers, palettes = [], bytearray()
        for number in catalogue.numbers(transaction):
            if stored := transaction.get(Table.ATTACHMENT.key(number) + PALETTE_ATTACHMENT.encode()):
                numbers.append(number)
                palettes += stored
        palette_pb = np.frombuffer(palettes, np.uint8).reshape(-1, PALETTE_SIZE)
        return cls(transaction.version, np.array(numbers, np.int64), palette_pb)


_albums: weakref.WeakKeyDictionary[Store, _Album] = weakref.WeakKeyDictionary()


def nearest_photos(probes: list[Probe], count: int, store: Store) -> list[list[Neighbour]]:
    """For each probe, the `count` likest photos that may be found."""
    with store.read() as transaction:
        album = _albums.get(store)
        if album is None or album.version != transaction.version:
            album = _albums[store] = _Album.read(transaction)
        return [_nearest(transaction, album, probe, count) if len(album.number_p) else [] for probe in probes]


def _nearest(transaction: Transaction, album: _Album, probe: Probe, count: int) -> list[Neighbour]:
    votes_p = np.zeros(len(album.number_p), np.float32)
    for segment in read_segments(transaction).values():
        place_r = album.number_p.searchsorted(segment.reference_r).clip(max=len(votes_p) - 1)
        if (is_photo_r := album.number_p[place_r] == segment.reference_r).any():
            votes_p[place_r[is_photo_r]] = probe.ballot.frame_scores(segment)[
                segment.first_frame_r[is_photo_r]
            ]
    likeness_p = probe.likeness(votes_p, cosines(album.palette_pb, probe.palette))
    neighbours: list[Neighbour] = []
    for place in np.argsort(-likeness_p, kind="stable"):
        if len(neighbours) == count:
            break
        number = int(album.number_p[place])
        reference = catalogue.by_number(transaction, number)
        if reference and reference.keyframe_count and not reference.labels.disabled:
            points = keyframes.unpack(transaction.require(Table.KEYFRAMES.key(number, 0)), 0).points
            neighbours.append(Neighbour(reference, float(likeness_p[place]), points, album.palette_pb[place]))
    return neighbours


@kernel
def cosines(palette_pb: U8, other_b: U8) -> F32:
    cosine_p = np.empty(len(palette_pb), np.float32)
    other = other_b.astype(np.float32)
    other /= np.sqrt((other * other).sum())
    for p in range(len(palette_pb)):
        shared = own = np.float32(0)
        for b in range(len(other)):
            share = np.float32(palette_pb[p, b])
            shared += share * other[b]
            own += share * share
        cosine_p[p] = shared / np.sqrt(own)
    return cosine_p
