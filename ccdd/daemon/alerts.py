"""A feed's copies as alerts. Every `copy.started` gets exactly one `copy.ended`."""

from dataclasses import asdict

from ccdd.daemon.events import Publish, new_event, new_id
from ccdd.daemon.metrics import FeedMetrics
from ccdd.matching.events import Copy, CopyEvent


class Alerts:
    def __init__(self, feed: str, publish: Publish, metrics: FeedMetrics) -> None:
        self._feed = feed
        self._publish = publish
        self._metrics = metrics
        self._open: dict[int, tuple[str, Copy]] = {}

    def take(self, event: CopyEvent) -> None:
        if event.number not in self._open:
            self._start(event.number, event.copy)
        if event.kind == "ended":
            self._end(event.number, event.copy, interrupted=False)

    def interrupt(self) -> None:
        """Close the alerts whose detector is gone, with as much as it had proved."""
        for number, (_, copy) in list(self._open.items()):
            self._end(number, copy, interrupted=True)

    def _start(self, number: int, copy: Copy) -> None:
        alert = new_id()
        self._open[number] = alert, copy
        self._metrics.alerts.inc()
        self._metrics.open_alerts.inc()
        known = {name: value for name, value in asdict(copy).items() if not name.endswith("_end")}
        self._publish(new_event("copy.started", self._feed, alert=alert, **known))

    def _end(self, number: int, copy: Copy, *, interrupted: bool) -> None:
        alert, _ = self._open.pop(number)
        self._metrics.open_alerts.dec()
        self._publish(
            new_event("copy.ended", self._feed, alert=alert, **asdict(copy), interrupted=interrupted)
        )
