"""The events that the daemon publishes."""

import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

EventType = Literal["copy.started", "copy.ended", "feed.down", "feed.up"]
Event = dict[str, Any]
Publish = Callable[[Event], None]


def new_id() -> str:
    return str(uuid.uuid4())


def new_event(event_type: EventType, feed: str, **details: Any) -> Event:
    time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {"type": event_type, "id": new_id(), "feed": feed, "time": time, **details}
