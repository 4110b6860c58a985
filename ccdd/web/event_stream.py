"""/v1/events: the journal's events as a server-sent stream."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header
from fastapi.sse import EventSourceResponse, ServerSentEvent

from ccdd.daemon.journal import events
from ccdd.daemon.journal.database import reading
from ccdd.daemon.supervisor import Supervisor
from ccdd.web.scopes import READ

POLL_S = 0.1
EVENTS_PER_READ = 200


def event_routes(supervisor: Supervisor) -> APIRouter:
    router = APIRouter(dependencies=[READ])
    journal = supervisor.journal

    def first_position(
        last_event_id: Annotated[str | None, Header()] = None, after: str | None = None
    ) -> int:
        if (event_id := last_event_id or after) is None:
            return journal.last_position
        with reading(journal.state) as database:
            return events.position_of(database, event_id) or 0

    def read(position: int) -> list[events.Entry]:
        with reading(journal.state) as database:
            return events.after(database, position, EVENTS_PER_READ)

    @router.get("/v1/events", response_class=EventSourceResponse)
    async def follow(position: Annotated[int, Depends(first_position)]) -> AsyncIterator[ServerSentEvent]:
        """Events from now on, or after a given id. An id that is not in the journal gives all that it has."""
        while not supervisor.has_stopped or position < journal.last_position:
            if position >= (last_position := journal.last_position):
                await asyncio.sleep(POLL_S)
                continue
            entries = await asyncio.to_thread(read, position)
            for entry in entries:
                yield ServerSentEvent(id=entry.id, raw_data=entry.body)
            position = entries[-1].position if entries else last_position

    return router
