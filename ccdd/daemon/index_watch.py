"""What the supervisor knows of the index. It never waits for another machine to say it."""

import logging
import threading
from pathlib import Path

from ccdd.cluster.connection import in_background
from ccdd.cluster.library import Census, LocalLibrary
from ccdd.cluster.opening import open_library

log = logging.getLogger(__name__)

ASK_EVERY_S = 1.0


class IndexWatch:
    def __init__(self, index: Path) -> None:
        self._library = open_library(index)
        self._is_local = isinstance(self._library, LocalLibrary)
        self._census: Census | None = None
        self.trouble = None if self._is_local else "starting"
        """Why some shard cannot be searched."""
        if not self._is_local:
            in_background(self._watch_shards)

    @property
    def census(self) -> Census | None:
        """None while the index cannot be read."""
        return self._ask()[0] if self._is_local else self._census

    def _ask(self) -> tuple[Census | None, str | None]:
        try:
            return self._library.census(), None
        except Exception as error:
            # Whatever Ray raises, the watch must go on.
            return None, str(error) or type(error).__name__

    def _watch_shards(self, leaving: threading.Event) -> None:
        while not leaving.is_set():
            self._census, cause = self._ask()
            if cause and self.trouble != "shard lost":
                log.error("%s", cause)
            elif self.trouble and not cause:
                log.info("Every shard answers.")
            self.trouble = cause and "shard lost"
            leaving.wait(ASK_EVERY_S)
