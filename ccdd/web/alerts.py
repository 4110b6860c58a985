"""/v1/alerts: the journal's records and their evidence pictures."""

import json
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ccdd.daemon.journal import alerts
from ccdd.daemon.journal.alerts import Selection
from ccdd.daemon.journal.database import reading


class AlertQuery(BaseModel):
    # A misspelt filter would otherwise select everything.
    model_config = ConfigDict(extra="forbid")

    from_: AwareDatetime | None = Field(None, alias="from", description="Starting at or after this time.")
    to: AwareDatetime | None = Field(None, description="Starting before this time.")
    feed: str | None = None
    reference: str | None = None
    limit: int = Field(100, ge=1, le=1000)
    page: str | None = Field(None, pattern=r"^-?[0-9]+\.[0-9]+_[0-9a-f-]+$", description="The last `next`.")


def alert_routes(state: Path) -> APIRouter:
    router = APIRouter(prefix="/v1/alerts")

    @router.get("")
    def list_alerts(query: Annotated[AlertQuery, Query()]) -> Response:
        """Alerts, newest first. `next` is null on the last page."""
        from_utc, to_utc = (edge.timestamp() if edge else None for edge in (query.from_, query.to))
        start_utc, _, alert_id = (query.page or "").partition("_")
        before = (float(start_utc), alert_id) if query.page else None
        with reading(state) as database:
            selection = Selection(from_utc, to_utc, query.feed, query.reference)
            found = alerts.newest_first(database, selection, query.limit + 1, before)
        page = found[: query.limit]
        following = f"{float(page[-1].airing.start_utc)}_{page[-1].id}" if len(found) > len(page) else None
        return _json({"alerts": [alert.as_json() for alert in page], "next": following})

    @router.get("/{alert_id}")
    def get_alert(alert_id: str) -> Response:
        """One alert, as it stands now."""
        with reading(state) as database:
            if alert := alerts.by_id(database, alert_id):
                return _json(alert.as_json())
        raise HTTPException(404, "There is no such alert.")

    @router.get("/{alert_id}/evidence", responses={200: {"content": {"image/jpeg": {}}}})
    def get_evidence(alert_id: str) -> Response:
        """The alert's evidence picture."""
        with reading(state) as database:
            if jpeg := alerts.evidence_jpeg(database, alert_id):
                return Response(jpeg, media_type="image/jpeg")
        raise HTTPException(404, "There is no evidence picture of such an alert.")

    return router


def _json(body: dict[str, Any]) -> Response:
    """With escapes, because a reference's id is a file's name and need not be UTF-8."""
    return Response(json.dumps(body), media_type="application/json")
