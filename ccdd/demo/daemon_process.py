"""Runs `ccdd serve` as a user would, and follows what it prints."""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from ccdd.daemon.child import die_with_parent
from ccdd.daemon.events import Event, Publish
from ccdd.errors import CcddError

POLL_S = 0.05
READY_WITHIN_S = 120.0
EXIT_WITHIN_S = 15.0


class DaemonProcess:
    def __init__(
        self,
        index: Path,
        feeds: Mapping[str, str],
        on_event: Publish | None = None,
        *,
        state: Path | None = None,
        config: Path | None = None,
    ) -> None:
        """Without `state`, it gets a temporary state folder, which `stop` removes."""
        self._scratch = contextlib.ExitStack()
        self.state = state or Path(self._scratch.enter_context(tempfile.TemporaryDirectory(prefix="ccdd-")))
        self.events: list[Event] = []
        self.log = ""
        self._on_event = on_event
        arguments = ["serve", str(index), "--listen", "127.0.0.1:0", f"--state={self.state}"]
        arguments += [f"--config={config}"] if config else []
        arguments += [f"--feed={name}={url}" for name, url in feeds.items()]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ccdd.cli", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=die_with_parent,
        )
        self._readers = [
            threading.Thread(target=read, daemon=True) for read in (self._read_events, self._read_log)
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait_until_ready(self) -> str:
        """Returns the address of its HTTP server."""
        if not self.wait_until(lambda: "Ready." in self.log, READY_WITHIN_S):
            self.stop()
            raise CcddError(f"The daemon did not start. Its log: {self.log}")
        return re.findall(r"Listening on (\S+)", self.log)[0]

    def wait_until(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """Whether the condition came true in time, and before the daemon exited."""
        deadline_s = time.monotonic() + timeout_s
        while not condition() and time.monotonic() < deadline_s and self.process.poll() is None:
            time.sleep(POLL_S)
        return bool(condition())

    def stop(self) -> int:
        """Send SIGTERM, read the last events, and return the exit status."""
        self.process.terminate()
        try:
            self.process.wait(EXIT_WITHIN_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
        for reader in self._readers:
            reader.join(EXIT_WITHIN_S)
        self._scratch.close()
        return self.process.wait()

    def _read_events(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for event in map(json.loads, lines):
                self.events.append(event)
                if self._on_event:
                    self._on_event(event)

    def _read_log(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                self.log += line
