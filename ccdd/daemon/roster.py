"""The feeds that are meant to be watched: those of the settings, and those added through the API."""

import logging
import threading
from collections.abc import Iterable, Mapping

from ccdd.daemon.config import Feed, stream
from ccdd.daemon.config_file import FeedOptions, Name
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.writer import Journal
from ccdd.errors import CcddError

log = logging.getLogger(__name__)

# Each is a process, so a client's runaway loop must not add them without end.
MOST_ADDED_FEEDS = 256


class RosterError(CcddError):
    """The change conflicts with the feeds that there are."""


class NewFeed(FeedOptions):
    """A stream to watch. Its URL is taken as it is: it reaches neither files nor the environment."""

    name: Name
    url: str

    def as_feed(self) -> Feed:
        return self.applied_to(stream(self.name, self.url))


class Roster:
    def __init__(self, journal: Journal, configured: Iterable[Feed]) -> None:
        self.feeds: Mapping[str, Feed] = {}
        """Replaced whole at each change, so that any thread can read it."""
        self._journal = journal
        self._turn = threading.Lock()
        with reading(journal.state) as database:
            rows = database.execute("SELECT name, declaration FROM feeds").fetchall()
        self._added = {name: NewFeed.model_validate_json(stored).as_feed() for name, stored in rows}
        self.configure(configured)

    def is_configured(self, name: str) -> bool:
        return name in self._configured

    def configure(self, feeds: Iterable[Feed]) -> None:
        with self._turn:
            self._configured = {feed.name: feed for feed in feeds}
            for name in self._configured.keys() & self._added.keys():
                log.warning("Feed '%s' of the settings hides the one that was added through the API.", name)
            self._publish()

    def add(self, new: NewFeed) -> Feed:
        feed = new.as_feed()
        with self._turn:
            if feed.name in self.feeds:
                raise RosterError(f"There is a feed named '{feed.name}' already.")
            if len(self._added) >= MOST_ADDED_FEEDS:
                raise RosterError(f"The API adds at most {MOST_ADDED_FEEDS} feeds. Remove one first.")
            with self._journal.transaction() as database:
                database.execute("INSERT INTO feeds VALUES (?, ?)", (feed.name, new.model_dump_json()))
            self._added[feed.name] = feed
            self._publish()
        return feed

    def remove(self, name: str) -> bool:
        """Returns whether there was such a feed."""
        with self._turn:
            if self.is_configured(name):
                raise RosterError(f"Feed '{name}' comes from --feed or the TOML file. Remove it there.")
            if name not in self._added:
                return False
            with self._journal.transaction() as database:
                database.execute("DELETE FROM feeds WHERE name = ?", (name,))
            del self._added[name]
            self._publish()
        return True

    def _publish(self) -> None:
        self.feeds = self._added | self._configured
