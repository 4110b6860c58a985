"""The coverage log: each moment of a feed's period, as watched or with the reason why not."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from sqlite3 import Connection

from ccdd.daemon.journal import spans
from ccdd.daemon.journal.alerts import Selection
from ccdd.daemon.journal.spans import Span

# The newest seconds may be on their way to the journal still.
SETTLING_S = 10.0
_WATCHED_STATES = ("watched", "black", "frozen")


@dataclass(frozen=True, slots=True)
class Interval:
    feed: str
    start_utc: float
    end_utc: float
    state: str
    detail: str = ""

    @property
    def watched(self) -> bool:
        return self.state in _WATCHED_STATES


def intervals(database: Connection, selection: Selection) -> Iterator[Interval]:
    """Feed by feed, without gap or overlap. Feeds that were not declared in the period are left out."""
    now_utc = time.time()
    to_utc = min(now_utc, math.inf if selection.to_utc is None else selection.to_utc)
    for feed, first_utc in spans.first_known_utc(database).items():
        if selection.feed not in (None, feed):
            continue
        from_utc = first_utc if selection.from_utc is None else selection.from_utc
        known = spans.touching(database, feed, from_utc, to_utc)
        log = list(_joined(_pieces(feed, known, first_utc, from_utc, to_utc)))
        while to_utc == now_utc and log and _is_unsettled(log[-1], now_utc):
            log.pop()
        if selection.feed or any(interval.state not in ("not declared", "no record") for interval in log):
            yield from log


def _is_unsettled(last: Interval, now_utc: float) -> bool:
    return last.state in ("not examined", "daemon not running") and last.start_utc > now_utc - SETTLING_S


def _pieces(
    feed: str, known: list[Span], first_utc: float, from_utc: float, to_utc: float
) -> Iterator[Interval]:
    def within(time_utc: float) -> float:
        return round(min(max(time_utc, from_utc), to_utc), 3)

    # A span comes into force at one edge and leaves at the other.
    turning: defaultdict[float, set[Span]] = defaultdict(set)
    for span in known:
        for edge_utc in (span.start_utc, span.end_utc):
            turning[within(edge_utc)] ^= {span}
    in_force: set[Span] = set()
    edges_utc = sorted({*turning, *map(within, (from_utc, first_utc, to_utc))})
    for start_utc, end_utc in itertools.pairwise(edges_utc):
        in_force ^= turning[start_utc]
        state = ("no record", "") if end_utc <= within(first_utc) else _state(in_force)
        yield Interval(feed, start_utc, end_utc, *state)


def _state(in_force: set[Span]) -> tuple[str, str]:
    details = {span.kind: span.detail for span in sorted(in_force, key=lambda span: span.start_utc)}
    pictures: tuple[spans.Kind, ...] = ("black", "frozen") if "watched" in details else ()
    by_rank: tuple[spans.Kind, ...] = ("disk full", "skipped", *pictures, "watched", "down", "starting")
    for kind in by_rank:
        if kind in details:
            return kind, details[kind]
    if "running" in details:
        return "not examined", ""
    return "not declared" if "not declared" in details else "daemon not running", ""


def _joined(pieces: Iterator[Interval]) -> Iterator[Interval]:
    for _, alike in itertools.groupby(pieces, lambda piece: (piece.state, piece.detail)):
        run = list(alike)
        yield replace(run[0], end_utc=run[-1].end_utc)
