"""POST /v1/references: a reference arrives by upload, and a worker that gives way to the feeds indexes it."""

import asyncio
import contextlib
import functools
import shutil
import sys
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from ccdd.cluster.library import Library
from ccdd.daemon.journal.disk import WANTED_FREE_BYTES
from ccdd.daemon.supervisor import Supervisor
from ccdd.daemon.uploads.intake import RefusedError
from ccdd.daemon.uploads.pool import TaskStoppedError, WarmPool, WorkerLostError
from ccdd.ingest import jobs, naming
from ccdd.matching.results import Scan
from ccdd.web.description import file_form
from ccdd.web.originals import Originals
from ccdd.web.problems import EscapedJSONResponse
from ccdd.web.receiving import receive, refusal_as_http
from ccdd.web.reference_models import AddedReference, NewReference, record_of
from ccdd.web.reference_task import add_reference
from ccdd.web.references import require
from ccdd.web.scopes import ADMIN

MOST_AT_ONCE = 32


class Additions:
    def __init__(self, supervisor: Supervisor, library: Library) -> None:
        self._supervisor = supervisor
        self._library = library
        self._originals = Originals(library)
        # A pool of their own, so that a film being indexed holds up no scan.
        self._workers = WarmPool(library.path, 1, supervisor.settings.uploads.niceness)
        self._places = asyncio.Semaphore(MOST_AT_ONCE)

    async def take(self, request: Request, *, may_replace: bool) -> dict[str, Any]:
        if self._places.locked():
            raise RefusedError("queue", f"{MOST_AT_ONCE} references are being added. Try again later.")
        try:
            async with self._places:
                with contextlib.ExitStack() as marks:
                    return await self._add(request, marks, may_replace)
        finally:
            await asyncio.to_thread(self._originals.settle)

    async def _add(self, request: Request, marks: contextlib.ExitStack, may_replace: bool) -> dict[str, Any]:
        settings = self._supervisor.settings.uploads
        path = self._new_path(marks)
        file = await receive(request, path, settings, self._require_room)
        given = NewReference.model_validate(file.fields)
        reference_id = given.id or PureWindowsPath(file.name).stem
        if fault := naming.fault_of(reference_id):
            raise HTTPException(422, f"It cannot be added: {fault}. Give another in the field 'id'.")
        present = await asyncio.to_thread(self._library.reference, reference_id)
        if present and present.sha256 != file.sha256 and not may_replace:
            raise HTTPException(409, "Another file has this id. Give another id, or ask to replace it.")
        marks.enter_context(self._originals.in_doubt(present))
        labels = given.model_dump(exclude={"id"}, exclude_unset=True)
        wanted = jobs.Request(path, reference_id, labels, overwrite=may_replace)
        work = functools.partial(add_reference, wanted, settings.limits)
        task = self._workers.submit(work, within_s=settings.scan_minutes * 60)
        try:
            addition, scan = await asyncio.wrap_future(task)
        finally:
            task.abort()
        reference = await asyncio.to_thread(require, self._library, reference_id)
        warning = addition.remark or (scan.error if scan else None)
        news = {"outcome": addition.outcome, "warning": warning, "overlaps": _overlaps(reference_id, scan)}
        return record_of(reference) | news

    def _new_path(self, marks: contextlib.ExitStack) -> Path:
        try:
            return marks.enter_context(self._originals.new_path())
        except OSError as error:
            raise HTTPException(503, f"Cannot write to the index's folder: {error.strerror}.") from None

    def _require_room(self, size_bytes: int) -> None:
        if size_bytes + WANTED_FREE_BYTES > shutil.disk_usage(self._originals.folder).free:
            raise RefusedError("disk", "The index's disk has no room for this file.")


def _overlaps(reference_id: str, scan: Scan | None) -> list[dict[str, Any]]:
    shared = ("reference", "reference_start", "reference_end", "score", "mirrored")
    return [
        {"start": copy.query_start, "end": copy.query_end} | {name: getattr(copy, name) for name in shared}
        for copy in (scan.copies if scan else ())
        if copy.reference != reference_id
    ]


def reference_adding_routes(supervisor: Supervisor, library: Library) -> APIRouter:
    router, additions = APIRouter(), Additions(supervisor, library)

    @router.post(
        "/v1/references",
        status_code=201,
        dependencies=[ADMIN],
        response_model=AddedReference,
        responses={200: {"model": AddedReference, "description": "This file had this id already."}},
        # `receive` holds to the limit of the settings.
        max_body_size=sys.maxsize,
        openapi_extra=file_form(NewReference),
    )
    async def add(
        request: Request,
        replace: Annotated[
            bool, Query(description="It may take the place of another file with this id.")
        ] = False,
    ) -> Response:
        """Index a video or a picture, and say which references it overlaps. It answers once that is done."""
        try:
            added = await additions.take(request, may_replace=replace)
        except RefusedError as error:
            raise refusal_as_http(error) from None
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        except (WorkerLostError, TaskStoppedError) as error:
            raise HTTPException(422, f"It cannot be added: {error}.") from None
        return EscapedJSONResponse(added, 201 if added["outcome"] in ("added", "replaced") else 200)

    return router
