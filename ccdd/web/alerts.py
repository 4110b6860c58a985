"""/v1/alerts: the journal's records of airings, their evidence pictures, and their review."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from ccdd.daemon.journal import alerts, reviews
from ccdd.daemon.journal.alerts import ToldStatus
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.reviews import ReviewState
from ccdd.daemon.reviewing import NewReview, ReviewError
from ccdd.daemon.supervisor import Supervisor
from ccdd.web.lists import ListQuery
from ccdd.web.problems import EscapedJSONResponse
from ccdd.web.scopes import ADMIN, READ, caller_name


class AlertQuery(ListQuery):
    feed: str | None = None
    reference: str | None = None
    status: ToldStatus | None = None
    review: ReviewState | None = None


def alert_routes(state: Path) -> APIRouter:
    router = APIRouter(prefix="/v1/alerts")

    @router.get("", dependencies=[READ])
    def list_alerts(query: Annotated[AlertQuery, Query()]) -> Response:
        """Alerts, by their start, newest first. `next` is null on the last page."""

        def as_json(alert_id: str) -> dict[str, Any] | None:
            alert = alerts.by_id(database, alert_id)
            return alert.as_json() if alert else None

        with reading(state) as database:
            filters = query.feed, query.reference, query.status, query.review
            return query.answer("alerts", alerts.newest_first(database, query.window, *filters), as_json)

    @router.get("/{alert_id}", dependencies=[READ])
    def get_alert(alert_id: str) -> Response:
        """One alert as it stands now, with its reviews."""
        return _describe(state, alert_id)

    @router.get(
        "/{alert_id}/evidence",
        dependencies=[READ],
        response_class=Response,
        responses={200: {"content": {"image/jpeg": {}}}},
    )
    def get_evidence(alert_id: str) -> Response:
        """The alert's evidence picture."""
        with reading(state) as database:
            if jpeg := alerts.evidence_jpeg(database, alert_id):
                return Response(jpeg, media_type="image/jpeg")
        raise HTTPException(404, "There is no evidence picture of such an alert.")

    return router


def alert_review_routes(supervisor: Supervisor) -> APIRouter:
    router = APIRouter(prefix="/v1/alerts")

    @router.post("/{alert_id}/reviews", status_code=201, dependencies=[ADMIN])
    def review_alert(alert_id: str, review: NewReview, request: Request) -> Response:
        """Confirm or dismiss an airing that has ended. Earlier reviews are kept."""
        try:
            supervisor.reviewing.review_alert(alert_id, review, caller_name(request))
        except ReviewError as error:
            raise HTTPException(409, str(error)) from None
        return _describe(supervisor.journal.state, alert_id, 201)

    return router


def _describe(state: Path, alert_id: str, status: int = 200) -> Response:
    with reading(state) as database:
        if alert := alerts.by_id(database, alert_id):
            said = reviews.of(database, "alert", alert.id)
            return EscapedJSONResponse(alert.as_json() | {"reviews": said}, status)
    raise HTTPException(404, "There is no such alert.")
