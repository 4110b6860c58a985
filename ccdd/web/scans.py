"""/v1/scans: uploads, their jobs and their decisions."""

import asyncio
import sys
from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ccdd.daemon.journal import scans
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.scans import Filters, Particulars, Status
from ccdd.daemon.supervisor import Supervisor
from ccdd.daemon.uploads.intake import RefusedError
from ccdd.daemon.uploads.jobs import KeyReusedError
from ccdd.decisions.rules import Decision
from ccdd.matching.results import Outcome
from ccdd.web.description import file_form
from ccdd.web.lists import ListQuery
from ccdd.web.problems import EscapedJSONResponse
from ccdd.web.receiving import receive, refusal_as_http
from ccdd.web.scan_schemas import ScanPage, ScanRecord
from ccdd.web.scopes import ADMIN, READ, READ_OR_SCAN, SCAN

_NO_SUCH_SCAN = "There is no such scan."

Wait = Annotated[bool, Query(description="Answer once the job has ended, or when `wait_seconds` are over.")]
Key = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat with the same key gets the first one's job."),
]


class ScanFields(BaseModel):
    # A misspelt field would otherwise lose the caller's id in silence.
    model_config = ConfigDict(extra="forbid")

    external_id: str = Field("", max_length=500, description="The caller's own id of the upload.")
    uploader: str = Field("", max_length=500, description="Who uploaded it, for the allow-lists.")


class ScanQuery(ListQuery):
    status: Status | None = None
    outcome: Outcome | None = None
    decision: Decision | None = None
    reference: str | None = None
    external_id: str | None = None
    uploader: str | None = None


def scan_routes(supervisor: Supervisor) -> APIRouter:
    router = APIRouter(prefix="/v1/scans")
    uploads, state = supervisor.uploads, supervisor.journal.state

    def describe(scan_id: str) -> dict[str, Any]:
        with reading(state) as database:
            if record := uploads.as_json(database, scan_id):
                return record
        raise HTTPException(404, _NO_SUCH_SCAN)

    async def await_end(scan_id: str) -> None:
        if job := uploads.jobs.pending.get(scan_id):
            await asyncio.wait(
                [asyncio.wrap_future(job.over)], timeout=supervisor.settings.uploads.wait_seconds
            )

    async def take_in(request: Request, idempotency_key: str | None) -> str:
        intake = uploads.intake
        with intake.place(idempotency_key) as name:
            path = uploads.shelf.spooled(name)
            file = await receive(request, path, supervisor.settings.uploads, intake.require_room)
            fields = ScanFields.model_validate(file.fields)
            particulars = Particulars(
                file.name, file.sha256, file.size_bytes, fields.external_id or None, fields.uploader or None
            )
            # Not on asyncio's few threads: it waits for the disk and for a worker.
            return await run_in_threadpool(intake.accept, name, particulars, idempotency_key)

    @router.post(
        "",
        status_code=202,
        dependencies=[SCAN],
        responses={200: {"description": "The job has ended.", "model": ScanRecord}},
        response_model=ScanRecord,
        # The limit is a setting that can change while the daemon runs, so `receive` holds to it.
        max_body_size=sys.maxsize,
        openapi_extra=file_form(ScanFields),
    )
    async def submit_scan(request: Request, wait: Wait = False, idempotency_key: Key = None) -> Response:
        """Screen a video. Once this has answered 200 or 202, the job outlasts any crash."""
        try:
            scan_id = await take_in(request, idempotency_key)
        except RefusedError as error:
            supervisor.metrics.uploads.refused.labels(error.reason).inc()
            raise refusal_as_http(error) from None
        except ValidationError as error:
            supervisor.metrics.uploads.refused.labels("malformed").inc()
            raise RequestValidationError(error.errors()) from None
        except KeyReusedError as error:
            raise HTTPException(422, str(error)) from None
        if wait:
            await await_end(scan_id)
        record = await asyncio.to_thread(describe, scan_id)
        status = 200 if wait and record["finished"] else 202
        return EscapedJSONResponse(record, status, {"location": f"/v1/scans/{scan_id}"})

    @router.get("", dependencies=[READ], response_model=ScanPage)
    def list_scans(query: Annotated[ScanQuery, Query()]) -> Response:
        """Scans, by the time that they were received, newest first. `next` is null on the last page."""
        filters = Filters(**query.model_dump(exclude=set(ListQuery.model_fields)))
        with reading(state) as database:
            marks = scans.newest_first(database, filters, query.window, uploads.jobs.running_ids())
            return query.answer("scans", marks, lambda scan_id: uploads.as_json(database, scan_id))

    @router.get("/{scan_id}", dependencies=[READ_OR_SCAN], response_model=ScanRecord)
    async def get_scan(scan_id: str, wait: Wait = False) -> Response:
        """One scan: its progress, or its result and its decision as they stand now."""
        if wait:
            await await_end(scan_id)
        return EscapedJSONResponse(await asyncio.to_thread(describe, scan_id))

    @router.post("/{scan_id}/cancel", dependencies=[SCAN], response_model=ScanRecord)
    def cancel_scan(scan_id: str) -> Response:
        """Stop the job and delete its file. It then has no decision."""
        uploads.jobs.cancel(scan_id)
        if (record := describe(scan_id))["status"] != "cancelled":
            raise HTTPException(409, "This scan is done, so it cannot be cancelled.")
        return EscapedJSONResponse(record)

    @router.delete(
        "/{scan_id}",
        status_code=204,
        dependencies=[ADMIN],
        responses={202: {"description": "A reader of the journal delays the last of the erasure."}},
    )
    def purge_scan(scan_id: str) -> Response:
        """Erase the upload with its claims, clips, reviews and events. A job that runs is stopped."""
        if not uploads.erasure.purge(scan_id):
            raise HTTPException(404, _NO_SUCH_SCAN)
        return Response(status_code=204 if uploads.erasure.wipe() else 202)

    return router
