"""What the parts of the upload service share."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.metrics import UploadMetrics
from ccdd.daemon.settings import Settings
from ccdd.daemon.uploads.shelf import Shelf
from ccdd.errors import CcddError

log = logging.getLogger(__name__)

RETRY_AFTER_S = 5.0


@dataclass(frozen=True, slots=True)
class Context:
    settings: Callable[[], Settings]
    """As they are now: a reload replaces them."""
    journal: Journal
    shelf: Shelf
    metrics: UploadMetrics
    closing: threading.Event = field(default_factory=threading.Event)

    def persist(self, what: str, attempt: Callable[[], object]) -> None:
        """Try until it works or the daemon stops, as when the disk is full for a while."""
        has_failed = False
        while not self.closing.is_set():
            try:
                attempt()
                return
            except Exception as error:
                if not (has_failed or self.closing.is_set()):
                    is_foreign = not isinstance(error, CcddError | OSError)
                    log.error("%s fails, and is retried: %s", what, error, exc_info=is_foreign)
                has_failed = True
                self.closing.wait(RETRY_AFTER_S)

    def repeat(self, what: str, step: Callable[[], object], pause_s: float) -> threading.Thread:
        """On a thread of its own. There is no pause after a step that returns something true."""

        def turn() -> None:
            if not step():
                self.closing.wait(pause_s)

        def run() -> None:
            while not self.closing.is_set():
                self.persist(what, turn)

        thread = threading.Thread(target=run, name=what, daemon=True)
        thread.start()
        return thread
