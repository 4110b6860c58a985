"""The one writer of a state folder. Changes wait in order until the disk takes them."""

import contextlib
import fcntl
import itertools
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Self

from ccdd.daemon.events import Event
from ccdd.daemon.journal import events
from ccdd.daemon.journal.database import BUSY_WAIT_S, FILE_NAME, JournalError, naming_errors, open_for_writing
from ccdd.daemon.journal.disk import RECENT, SPOOL, Disk

# With their evidence pictures, this many take about 100 MB.
MOST_WAITING_CHANGES = 2000
CHANGES_PER_COMMIT = 500
# A change that is not urgent, or was refused by the disk, waits this long.
COMMIT_EVERY_S = 1.0

Change = Callable[[sqlite3.Connection], object]
"""It may be rolled back and run again, so it alters nothing but the database."""


class Journal:
    def __init__(self, state: Path) -> None:
        self.state = state
        self.failure: str | None = None
        """Why the last commit failed, if it did."""
        self._waiting: dict[Hashable, Change] = {}
        self._commit_at_s = 0.0
        self._turn = threading.RLock()
        with naming_errors(state), contextlib.ExitStack() as opened:
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (RECENT, SPOOL):
                if (state / folder).exists() and not (state / FILE_NAME).exists():
                    raise JournalError(
                        f"'{state}' has no journal, and a folder '{folder}' that ccdd would empty. "
                        "Remove that, or name another folder with --state."
                    )
            lock = opened.enter_context((state / "lock").open("a"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise JournalError(
                    f"State folder '{state}' is in use by another daemon. Give each its own with --state."
                ) from None
            self.disk = Disk(state)
            # Even opening the journal takes some room.
            self.disk.check()
            self._database = opened.enter_context(contextlib.closing(open_for_writing(state)))
            self.last_position = events.last_position(self._database)
            """Of the newest event that is safely on disk."""
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._opened.close()

    def submit(self, change: Change, *, replaces: Hashable = None, may_drop: bool = True) -> bool:
        """Queue a change, and say whether there was room.

        One that `replaces` takes the place of a waiting one with the same key, and is not urgent.
        """
        key = object() if replaces is None else replaces
        with self._turn:
            if may_drop and key not in self._waiting and len(self._waiting) >= MOST_WAITING_CHANGES:
                return False
            self._waiting[key] = change
            if replaces is None and not self.failure:
                self._commit_at_s = 0.0
        return True

    @property
    def is_due(self) -> bool:
        return bool(self._waiting) and time.monotonic() >= self._commit_at_s

    def commit(self) -> list[Event]:
        """Write the waiting changes, or keep them if the disk refuses. Returns the events they made."""
        with self._turn, naming_errors(self.state):
            first_position = self.last_position
            self._commit_at_s = time.monotonic() + COMMIT_EVERY_S
            try:
                while self._waiting:
                    self._commit_some()
                self.failure = None
            except sqlite3.OperationalError as error:
                self.failure = str(error)
            return [json.loads(entry.body) for entry in events.after(self._database, first_position)]

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """For a caller that must know at once whether its change is on disk."""
        with self._turn, naming_errors(self.state):
            with self._database:
                yield self._database
            self.last_position = events.last_position(self._database)

    def empty_log(self) -> bool:
        """Leave no old page in the write-ahead log or the file. False if a reader still needs them."""
        with self.transaction() as database:
            # Waiting here would hold up the feeds' records.
            database.execute("PRAGMA busy_timeout = 0")
            try:
                return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                database.execute(f"PRAGMA busy_timeout = {round(BUSY_WAIT_S * 1000)}")

    def _commit_some(self) -> None:
        keys = list(itertools.islice(self._waiting, CHANGES_PER_COMMIT))
        with self._database:
            for key in keys:
                self._waiting[key](self._database)
        for key in keys:
            del self._waiting[key]
        self.last_position = events.last_position(self._database)
