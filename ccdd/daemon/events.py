"""The events that the daemon publishes."""

import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal

EventType = Literal[
    "copy.started",
    "copy.ended",
    "copy.withdrawn",
    "copy.reviewed",
    "feed.down",
    "feed.up",
    "scan.finished",
    "scan.revised",
    "scan.purged",
]
Event = dict[str, Any]
Publish = Callable[[Event], None]


def new_id() -> str:
    return str(uuid.uuid4())


def new_event(event_type: EventType, feed: str | None, **details: Any) -> Event:
    return {"type": event_type, "id": new_id(), "feed": feed, "time": iso_time(time.time()), **details}


def iso_time(unix_s: float, zone: tzinfo = UTC) -> str:
    """ISO 8601, to the millisecond and with the offset from UTC."""
    moment = datetime.fromtimestamp(round(unix_s, 3), zone)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
