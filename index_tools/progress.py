"""How far long work has come and how long it will take: a bar on a terminal, else a line now and then."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Protocol

from ccdd import terminal

LOG_INTERVAL_S = 60.0
# A file may take an hour, so the speed is measured over all that has been done.
_SPEED_PERIOD_S = 30 * 86400


class Report(Protocol):
    def __call__(self, share: float, note: str = "") -> None: ...


@contextlib.contextmanager
def progress(description: str) -> Iterator[Report]:
    if not sys.stderr.isatty():
        yield _Log(description)
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    with Progress(
        *Progress.get_default_columns(),
        TextColumn("left {task.fields[note]}"),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=_SPEED_PERIOD_S,
    ) as bar:
        task = bar.add_task(description, total=1.0, note="")
        # The estimate starts from its first sample.
        bar.advance(task, 0)
        yield lambda share, note="": bar.update(task, completed=share, note=note)


class _Log:
    def __init__(self, description: str) -> None:
        self._description = description
        self._began_s = self._told_s = time.monotonic()

    def __call__(self, share: float, note: str = "") -> None:
        if (now_s := time.monotonic()) - self._told_s >= LOG_INTERVAL_S and 0 < share < 1:
            left = terminal.clock((now_s - self._began_s) * (1 - share) / share).partition(".")[0]
            terminal.warn(f"{self._description}: {share:.0%}, about {left} left {note}".rstrip() + ".")
            self._told_s = now_s
