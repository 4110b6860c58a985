"""The journal's file: its tables, its format version, and connections to it."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from ccdd.errors import CcddError

FILE_NAME = "journal.sqlite"
FORMAT_VERSION = 1
BUSY_WAIT_S = 2.0
# secure_delete wipes a row, but not the stale copies that rebalancing a tree leaves in other pages. What
# follows a page of padding lies in overflow pages, which never move, and so it can be erased for certain.
PAGE_BYTES = 4096
PADDING = f"zeroblob({PAGE_BYTES})"

# Names that end in _utc are Unix seconds. paging.py explains the order of the indexes' columns.
_SCHEMA = f"""
PRAGMA page_size = {PAGE_BYTES};
BEGIN;
CREATE TABLE events (
    position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, time_utc REAL NOT NULL,
    scan TEXT REFERENCES scans ON DELETE CASCADE, body TEXT NOT NULL
);
CREATE INDEX events_by_scan ON events (scan) WHERE scan IS NOT NULL;
CREATE TABLE deliveries (destination TEXT PRIMARY KEY, position INTEGER NOT NULL);
CREATE TABLE alerts (
    id TEXT PRIMARY KEY, feed TEXT NOT NULL, reference TEXT NOT NULL, start_utc REAL NOT NULL,
    end_utc REAL NOT NULL, status TEXT NOT NULL, revision INTEGER NOT NULL, connection TEXT,
    back_search INTEGER NOT NULL, review TEXT NOT NULL DEFAULT 'pending', airing TEXT NOT NULL
);
CREATE INDEX alerts_by_start ON alerts (start_utc, id);
CREATE INDEX alerts_by_kind ON alerts (status, review, start_utc, id);
CREATE INDEX alerts_by_feed ON alerts (feed, status, review, start_utc, id);
CREATE INDEX alerts_by_reference ON alerts (reference, status, review, start_utc, id);
CREATE INDEX alerts_by_feed_and_reference ON alerts (feed, reference, status, review, start_utc, id);
CREATE INDEX alerts_by_end ON alerts (feed, end_utc);
CREATE INDEX alerts_on_air ON alerts (feed) WHERE status IN ('open', 'repeat');
CREATE TABLE evidence (
    alert TEXT PRIMARY KEY REFERENCES alerts ON DELETE CASCADE, time_utc REAL NOT NULL, jpeg BLOB NOT NULL
);
CREATE INDEX evidence_by_time ON evidence (time_utc);
CREATE TABLE spans (
    id TEXT PRIMARY KEY, feed TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL,
    start_utc REAL NOT NULL, end_utc REAL NOT NULL
);
CREATE INDEX spans_by_feed ON spans (feed, end_utc, start_utc);
CREATE INDEX spans_by_start ON spans (start_utc);
CREATE TABLE feeds (name TEXT PRIMARY KEY, declaration TEXT NOT NULL);
CREATE TABLE scans (
    id TEXT PRIMARY KEY, received_utc REAL NOT NULL, key_digest BLOB, external_digest BLOB,
    uploader_digest BLOB, status TEXT NOT NULL DEFAULT 'queued', outcome TEXT NOT NULL DEFAULT '',
    decision TEXT NOT NULL DEFAULT '', finished_utc REAL, revision INTEGER NOT NULL DEFAULT 0,
    searched_number INTEGER NOT NULL DEFAULT -1, result TEXT NOT NULL DEFAULT '{{}}',
    padding BLOB NOT NULL, particulars TEXT NOT NULL
);
CREATE UNIQUE INDEX scans_by_key ON scans (key_digest) WHERE key_digest IS NOT NULL;
CREATE INDEX scans_by_time ON scans (received_utc);
CREATE INDEX scans_by_kind ON scans (status, outcome, decision, received_utc, id);
CREATE INDEX scans_by_external ON scans (external_digest, status, outcome, decision, received_utc, id);
CREATE INDEX scans_by_uploader ON scans (uploader_digest, status, outcome, decision, received_utc, id);
CREATE TABLE claims (
    id TEXT PRIMARY KEY, scan TEXT NOT NULL REFERENCES scans ON DELETE CASCADE, reference TEXT NOT NULL,
    time_utc REAL NOT NULL, received_utc REAL NOT NULL, uploader_digest BLOB, back_search INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'pending', decision TEXT NOT NULL, scan_decision TEXT,
    exhibit_status TEXT NOT NULL DEFAULT 'pending', ruling TEXT NOT NULL, grounds TEXT NOT NULL,
    exhibit TEXT NOT NULL DEFAULT 'null', UNIQUE (scan, reference)
);
CREATE INDEX claims_by_kind ON claims (status, decision, time_utc, id);
CREATE INDEX claims_by_reference ON claims (reference, status, decision, time_utc, id);
CREATE INDEX claims_of_scans ON claims (reference, scan_decision, received_utc, scan);
CREATE INDEX claims_of_uploaders ON claims (reference, uploader_digest, scan_decision, received_utc, scan);
CREATE INDEX claims_without_exhibit ON claims (time_utc) WHERE exhibit_status = 'pending';
CREATE TABLE reviews (
    position INTEGER PRIMARY KEY, claim TEXT REFERENCES claims ON DELETE CASCADE,
    alert TEXT REFERENCES alerts ON DELETE CASCADE, padding BLOB NOT NULL, body TEXT NOT NULL
);
CREATE INDEX reviews_by_claim ON reviews (claim);
CREATE INDEX reviews_by_alert ON reviews (alert);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class JournalError(CcddError):
    """The journal is missing, in use, damaged, of another format, or cannot be written."""


def open_for_writing(state: Path) -> sqlite3.Connection:
    """Makes the journal if need be. The caller keeps threads from using the connection at once."""
    path = state / FILE_NAME
    with naming_errors(state):
        # It holds the URLs of feeds that were added through the API.
        path.touch(mode=0o600)
        database = sqlite3.connect(path, BUSY_WAIT_S, check_same_thread=False)
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.executescript(_SCHEMA)
        _require_format(database, path)
        for setting in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "foreign_keys = ON",
            "secure_delete = ON",
        ):
            database.execute(f"PRAGMA {setting}")
    return database


@contextlib.contextmanager
def reading(state: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view, for any thread or process. It does not hold up the daemon."""
    path = (state / FILE_NAME).absolute()
    with naming_errors(state):
        if not path.is_file():
            raise JournalError(f"There is no journal in '{state}'. Name the daemon's folder with --state.")
    # An OSError of the caller's, such as from writing a report, is no fault of the journal.
    with naming_errors(state, (sqlite3.Error,)):
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", BUSY_WAIT_S, uri=True)
        with contextlib.closing(connection) as database:
            database.execute("BEGIN")
            _require_format(database, path)
            yield database


@contextlib.contextmanager
def naming_errors(
    state: Path, kinds: tuple[type[Exception], ...] = (sqlite3.Error, OSError)
) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise JournalError(f"Cannot use the journal in '{state}': {cause}.") from error


def storable(text: str) -> str:
    """A reference's id is a file's name, which need not be UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _require_format(database: sqlite3.Connection, path: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version != FORMAT_VERSION:
        raise JournalError(
            f"Journal '{path}' has format {version}, and this ccdd reads format {FORMAT_VERSION}. "
            "Upgrade ccdd, or name another folder with --state."
        )
