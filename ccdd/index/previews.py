"""A small colour JPEG of a reference every few seconds, to show as evidence. Matching never reads them."""

import cv2

from ccdd.arrays import U8
from ccdd.index import catalogue
from ccdd.index.store import Table, Transaction, number_in

LONGEST_SIDE_PX = 256
INTERVAL_S = 5.0
_ENCODING = [cv2.IMWRITE_JPEG_QUALITY, 55, cv2.IMWRITE_JPEG_OPTIMIZE, 1]


def encode(rgb: U8) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _ENCODING)[1].tobytes()


def position(time_s: float) -> int:
    """A preview's place among its reference's records: its time in milliseconds."""
    return round(time_s * 1000)


def times_s(transaction: Transaction, reference_id: str) -> list[float]:
    number, _ = catalogue.require(transaction, reference_id)
    return [number_in(key, 1) / 1000 for key in transaction.keys(Table.PREVIEW.key(number))]


def nearest(transaction: Transaction, reference_id: str, time_s: float) -> tuple[float, bytes] | None:
    """The time and the JPEG of the preview nearest to this time, if the reference has any."""
    number, _ = catalogue.require(transaction, reference_id)
    keys = transaction.keys(Table.PREVIEW.key(number))
    key = min(keys, key=lambda key: abs(number_in(key, 1) / 1000 - time_s), default=None)
    return None if key is None else (number_in(key, 1) / 1000, bytes(transaction.require(key)))
