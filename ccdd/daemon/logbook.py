"""Puts one feed's time into the journal as spans, which grow while they last."""

import time
from dataclasses import replace

from ccdd.daemon.journal import spans
from ccdd.daemon.journal.spans import Kind, Span
from ccdd.daemon.journal.writer import Journal

# What a crash can lose of a span.
EXTEND_EVERY_S = 1.0


class Logbook:
    def __init__(self, feed: str, journal: Journal) -> None:
        self._feed = feed
        self._journal = journal
        self._lasting: dict[Kind, Span] = {}
        self._watched: Span | None = None
        self._examined_until_utc = 0.0
        self._extend_at_s = 0.0
        self._accounted_until_utc = time.time()
        self.begin("running", self._accounted_until_utc)
        self.begin("starting", self._accounted_until_utc)

    def watched(self, from_utc: float, until_utc: float) -> None:
        # A stream that runs ahead of the host's clock cannot vouch for the future.
        end_utc = min(until_utc, time.time())
        if self._watched and from_utc == self._examined_until_utc:
            self._watched = replace(self._watched, end_utc=max(end_utc, self._watched.end_utc))
        else:
            self._watched = Span(self._feed, "watched", min(from_utc, end_utc), end_utc)
        self._examined_until_utc, self._accounted_until_utc = until_utc, end_utc
        self._save(self._watched)

    def skipped(self, start_utc: float, end_utc: float, reason: str) -> None:
        self._save(Span(self._feed, "skipped", start_utc, end_utc, reason))

    def went_down(self, reason: str) -> None:
        """The outage began with the last picture, not when it was noticed."""
        self.end("starting", "black", "frozen")
        self.begin("down", self._accounted_until_utc, reason)

    def came_up(self) -> None:
        self.end("starting", "down")
        self._accounted_until_utc = time.time()

    def begin(self, kind: Kind, since_utc: float, detail: str = "") -> None:
        if kind not in self._lasting:
            self._lasting[kind] = Span(self._feed, kind, since_utc, max(since_utc, time.time()), detail)
            self._save(self._lasting[kind])

    def end(self, *kinds: Kind, at_utc: float | None = None) -> None:
        for kind in kinds:
            if span := self._lasting.pop(kind, None):
                self._save(replace(span, end_utc=max(span.start_utc, at_utc or time.time())))

    def end_all(self) -> None:
        self.end(*self._lasting)

    def extend(self) -> None:
        if time.monotonic() >= self._extend_at_s:
            self._extend_at_s = time.monotonic() + EXTEND_EVERY_S
            for kind, span in self._lasting.items():
                self._lasting[kind] = replace(span, end_utc=max(span.end_utc, time.time()))
                self._save(self._lasting[kind])

    def _save(self, span: Span) -> None:
        self._journal.submit(lambda database: spans.save(database, span), replaces=span.id)
