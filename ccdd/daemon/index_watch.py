"""What the supervisor knows of the index. It never waits for another machine to say it."""

import logging
import threading
import time
from pathlib import Path

from ccdd.cluster.library import Census, LocalLibrary
from ccdd.cluster.opening import open_library
from ccdd.errors import CcddError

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
            threading.Thread(target=self._watch_shards, name="index-watch", daemon=True).start()

    @property
    def census(self) -> Census | None:
        """None while the index cannot be read."""
        return self._ask()[0] if self._is_local else self._census

    def _ask(self) -> tuple[Census | None, str | None]:
        try:
            return self._library.census(), None
        except (OSError, CcddError) as error:
            return None, str(error)

    def _watch_shards(self) -> None:
        while True:
            self._census, cause = self._ask()
            if cause and self.trouble != "shard lost":
                log.error("%s", cause)
            elif self.trouble and not cause:
                log.info("Every shard answers.")
            self.trouble = cause and "shard lost"
            time.sleep(ASK_EVERY_S)
