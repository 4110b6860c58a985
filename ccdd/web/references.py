"""/v1/references and /v1/previews: what the index holds, and its labels."""

import functools
import os
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from ccdd.cluster.library import Library
from ccdd.errors import UnknownReferenceError
from ccdd.exhibits.sides import preview_jpeg
from ccdd.index.catalogue import Labels, Reference
from ccdd.web.originals import Originals
from ccdd.web.problems import EscapedJSONResponse
from ccdd.web.reference_models import (
    Exclusion,
    ReferencePage,
    ReferenceQuery,
    ReferenceRecord,
    Relabelling,
    StaleRevisionError,
    record_of,
)
from ccdd.web.reference_search import Wanted, find
from ccdd.web.scopes import ADMIN, READ

# An id may hold slashes.
_ONE = "/v1/references/{reference_id:path}"


async def _exact_id(reference_id: str, request: Request) -> str:
    """The server has replaced the bytes that are not UTF-8, and an id is a file's name."""
    segments = os.fsdecode(unquote_to_bytes(request.scope["raw_path"])).split("/")
    return "/".join(segments[3 : 4 + reference_id.count("/")])


Id = Annotated[str, Depends(_exact_id)]


def require(library: Library, reference_id: str) -> Reference:
    if reference := library.reference(reference_id):
        return reference
    raise UnknownReferenceError("There is no such reference.")


def reference_routes(library: Library) -> APIRouter:
    router, originals = APIRouter(dependencies=[READ]), Originals(library)

    @router.get("/v1/references", response_model=ReferencePage)
    def list_references(query: Annotated[ReferenceQuery, Query()]) -> Response:
        """References by id. `next` is null on the last page."""
        wanted = Wanted(query.q.strip(), query.owner, query.collection, query.disabled)
        found = find(library, wanted, os.fsdecode(bytes.fromhex(query.page)), query.limit + 1)
        page = found[: query.limit]
        following = os.fsencode(page[-1].id).hex() if len(found) > len(page) else None
        return EscapedJSONResponse({"references": list(map(record_of, page)), "next": following})

    @router.get(_ONE, response_model=ReferenceRecord)
    def get_reference(name: Id) -> Response:
        """One reference."""
        return EscapedJSONResponse(record_of(require(library, name)))

    @router.patch(_ONE, dependencies=[ADMIN], response_model=ReferenceRecord)
    def relabel(name: Id, given: Relabelling) -> Response:
        """Label, disable or enable it, or set its excluded ranges. Feeds and scans follow at once."""
        reference = require(library, name)
        changes = given.model_dump(exclude={"excluded", "revision"}, exclude_unset=True)
        if "excluded" in given.model_fields_set:
            changes["excluded_s"] = tuple(_within(reference, *span_s) for span_s in given.excluded)
        change = functools.partial(_relabelled, changes, given.revision)
        return EscapedJSONResponse(record_of(library.relabel(name, change)))

    @router.post(f"{_ONE}/exclusions", dependencies=[ADMIN], response_model=ReferenceRecord)
    def exclude(name: Id, given: Exclusion) -> Response:
        """Never claim this range again. Ranges that touch become one."""
        span_s = _within(require(library, name), given.start, given.end)
        changed = library.relabel(name, lambda old: replace(old, excluded_s=(*old.excluded_s, span_s)))
        return EscapedJSONResponse(record_of(changed))

    @router.delete(_ONE, dependencies=[ADMIN], status_code=204)
    def remove_reference(name: Id) -> None:
        """Take it out of the index. Its claims and alerts stay."""
        with originals.in_doubt(require(library, name)):
            library.remove([name])
        originals.settle()

    @router.get(
        "/v1/previews/{reference_id:path}",
        response_class=Response,
        responses={200: {"content": {"image/jpeg": {}}}},
    )
    def get_preview(name: Id, time: Annotated[float, Query(ge=0, le=1e9)] = 0) -> Response:
        """The reference's small picture that is nearest to this second."""
        if jpeg := preview_jpeg(library, require(library, name).id, time):
            return Response(jpeg, media_type="image/jpeg")
        raise HTTPException(404, "The index has no picture of this reference.")

    return router


def _within(reference: Reference, start_s: float, end_s: float) -> tuple[float, float]:
    if reference.is_photo:
        raise HTTPException(422, "A picture has no parts to exclude. Disable it instead.")
    if start_s >= min(end_s, reference.seconds):
        limit = f"before the reference's end at {reference.seconds:g} s"
        raise HTTPException(422, f"A range must start before its own end, and {limit}.")
    return start_s, min(end_s, reference.seconds)


def _relabelled(changes: dict[str, Any], revision: int | None, old: Labels) -> Labels:
    if revision not in (None, old.revision):
        raise StaleRevisionError(
            f"It has changed meanwhile, and is at revision {old.revision}. Load it again."
        )
    return replace(old, **changes)
