"""/v1/claims: what uploads hold of each reference, the evidence, and its review."""

import contextlib
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from ccdd.daemon.journal import claims, docket
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.reviews import ReviewState
from ccdd.daemon.reviewing import NewReview, ReviewError
from ccdd.daemon.supervisor import Supervisor
from ccdd.decisions.rules import Decision
from ccdd.web.lists import ListQuery
from ccdd.web.problems import EscapedJSONResponse
from ccdd.web.scan_schemas import ClaimPage, ClaimRecord
from ccdd.web.scopes import ADMIN, READ, caller_name

_NO_SUCH_CLAIM = "There is no such claim."


class ClaimQuery(ListQuery):
    reference: str | None = None
    status: ReviewState | None = None
    decision: Decision | None = None


def claim_routes(supervisor: Supervisor) -> APIRouter:
    router = APIRouter(prefix="/v1/claims")
    state = supervisor.journal.state

    def describe(claim_id: str, status: int = 200) -> Response:
        with reading(state) as database:
            if record := docket.claim_json(database, claim_id):
                return EscapedJSONResponse(record, status)
        raise HTTPException(404, _NO_SUCH_CLAIM)

    @router.get("", dependencies=[READ], response_model=ClaimPage)
    def list_claims(query: Annotated[ClaimQuery, Query()]) -> Response:
        """Claims, by the time that they were made, newest first. `next` is null on the last page."""
        with reading(state) as database:
            marks = claims.newest_first(database, query.window, query.reference, query.status, query.decision)
            return query.answer("claims", marks, lambda claim_id: docket.claim_json(database, claim_id))

    @router.get("/{claim_id}", dependencies=[READ], response_model=ClaimRecord)
    def get_claim(claim_id: str) -> Response:
        """One claim, with all that an appeal needs."""
        return describe(claim_id)

    @router.get(
        "/{claim_id}/exhibit",
        dependencies=[READ],
        response_class=Response,
        responses={200: {"content": {"video/mp4": {}}}},
    )
    def get_exhibit(claim_id: str) -> Response:
        """The claim's clip, with the upload and the reference side by side."""
        with reading(state) as database:
            claim = claims.by_id(database, claim_id)
        with contextlib.suppress(FileNotFoundError):
            if claim and claim.exhibit_status == "ready":
                return Response(
                    supervisor.uploads.shelf.exhibit(claim.id).read_bytes(), media_type="video/mp4"
                )
        raise HTTPException(404, "There is no clip of such a claim, or not yet.")

    @router.post("/{claim_id}/reviews", status_code=201, dependencies=[ADMIN], response_model=ClaimRecord)
    def review_claim(claim_id: str, review: NewReview, request: Request) -> Response:
        """Confirm or dismiss the claim. The upload's decision follows, and earlier reviews are kept."""
        try:
            supervisor.reviewing.review_claim(claim_id, review, caller_name(request))
        except ReviewError as error:
            raise HTTPException(409, str(error)) from None
        return describe(claim_id, 201)

    return router
