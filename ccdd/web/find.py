"""/v1/find: where a picture comes from. Nothing is kept of the picture or of the answer."""

import asyncio
import functools
import sys
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request

from ccdd.daemon.supervisor import Supervisor
from ccdd.daemon.uploads import finding
from ccdd.daemon.uploads.intake import RefusedError
from ccdd.daemon.uploads.pool import TaskStoppedError, WorkerLostError
from ccdd.stills.results import DEFAULT_TOP, MAX_TOP, Finding
from ccdd.web.receiving import FILE_FIELD, RETRY_AFTER_S, receive, refusal_as_http
from ccdd.web.scopes import SCAN

WITHIN_S = 120.0
_FORM = {
    "type": "object",
    "required": [FILE_FIELD],
    "properties": {FILE_FIELD: {"type": "string", "format": "binary"}},
}

Top = Annotated[int, Query(ge=1, le=MAX_TOP, description="How many results to give.")]


def find_routes(supervisor: Supervisor) -> APIRouter:
    router = APIRouter()
    uploads = supervisor.uploads

    async def search(request: Request, top: int) -> Finding:
        settings = supervisor.settings.uploads
        with uploads.intake.place(None) as spool_name:
            path = uploads.shelf.spooled(spool_name)
            file = await receive(request, path, settings, uploads.intake.require_room)
            if file.fields:
                raise HTTPException(
                    422, f"The form's only field is '{FILE_FIELD}'. Give `top` in the address."
                )
            work = functools.partial(finding.find, path, file.name, top)
            task = uploads.scanners.submit(work, within_s=WITHIN_S, is_urgent=True)
            try:
                return await asyncio.wait_for(asyncio.wrap_future(task), settings.wait_seconds)
            except WorkerLostError as error:
                return Finding.unreadable(file.name, str(error))
            finally:
                # One that runs is left to end, which is sooner done than to start another worker.
                task.cancel()

    @router.post(
        "/v1/find",
        dependencies=[SCAN],
        # `receive` holds to the limit of uploads, which is a setting.
        max_body_size=sys.maxsize,
        openapi_extra={
            "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
        },
    )
    async def find_picture(request: Request, top: Top = DEFAULT_TOP) -> Finding:
        """Rank the reference pictures, and moments of reference videos, that a picture may come from."""
        retry = {"retry-after": str(RETRY_AFTER_S)}
        try:
            return await search(request, top)
        except RefusedError as error:
            raise refusal_as_http(error) from None
        except TaskStoppedError as error:
            raise HTTPException(503, str(error), retry) from None
        except TimeoutError:
            raise HTTPException(503, "All workers are busy. Try again later.", retry) from None

    return router
