"""/v1/timelines: what each feed showed lately, and when it was not watched."""

import json
import time
from sqlite3 import Connection
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from ccdd.daemon.events import iso_time
from ccdd.daemon.journal import alerts, coverage
from ccdd.daemon.journal.alerts import Selection
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.paging import Window
from ccdd.daemon.supervisor import Supervisor
from ccdd.web.problems import EscapedJSONResponse
from ccdd.web.scopes import READ

MOST_AIRINGS = 2000


def timeline_routes(supervisor: Supervisor) -> APIRouter:
    router = APIRouter(dependencies=[READ])

    @router.get("/v1/timelines")
    def get_timelines(
        hours: Annotated[float, Query(gt=0, le=7 * 24)] = 24, feed: str | None = None
    ) -> Response:
        """Each feed's coverage and airings up to now. `cut` says that a feed had over 2000 airings."""
        now_utc = time.time()
        from_utc = now_utc - hours * 3600
        names = [name for name in supervisor.roster.feeds if feed in (None, name)]
        with reading(supervisor.journal.state) as database:
            feeds = {name: _airings(database, name, from_utc) for name in names}
            for interval in coverage.intervals(database, Selection(from_utc, feed=feed)):
                if interval.feed in feeds:
                    feeds[interval.feed]["coverage"].append(
                        _edges(interval.start_utc, interval.end_utc)
                        | {"state": interval.state, "detail": interval.detail, "watched": interval.watched}
                    )
        return EscapedJSONResponse(_edges(from_utc, now_utc) | {"feeds": feeds})

    return router


def _airings(database: Connection, feed: str, from_utc: float) -> dict[str, Any]:
    marks = alerts.newest_first(database, Window(MOST_AIRINGS + 1, from_utc), feed)
    # Whole records would take ten times as long to read.
    rows = database.execute(
        "SELECT id, reference, status, start_utc, end_utc FROM alerts "
        "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY start_utc DESC",
        (json.dumps([alert_id for _, alert_id in marks[:MOST_AIRINGS]]),),
    )
    airings = [
        {"alert": alert_id, "reference": reference, "status": status} | _edges(*edges_utc)
        for alert_id, reference, status, *edges_utc in rows
    ]
    return {"airings": airings, "cut": len(marks) > MOST_AIRINGS, "coverage": []}


def _edges(start_utc: float, end_utc: float) -> dict[str, Any]:
    return {"start": iso_time(start_utc), "end": iso_time(end_utc)}
