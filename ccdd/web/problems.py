"""Errors as RFC 9457 problems. None repeats a value of the request, which may be a URL with a password."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from ccdd.daemon.config import NAME, ConfigError
from ccdd.daemon.journal.database import JournalError
from ccdd.daemon.roster import RosterError
from ccdd.errors import DuplicateIdError, UnknownReferenceError, UnreadableVideoError, UnusableIndexError
from ccdd.web.reference_models import StaleRevisionError

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type[Exception], int] = {
    ConfigError: 422,
    UnreadableVideoError: 422,
    UnknownReferenceError: 404,
    RosterError: 409,
    StaleRevisionError: 409,
    DuplicateIdError: 409,
    JournalError: 503,
    UnusableIndexError: 503,
}


class EscapedJSONResponse(JSONResponse):
    """With escapes, because a file's name need not be UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


class Problem(BaseModel):
    """An error, as RFC 9457 has it."""

    title: str
    status: int
    detail: str = Field(description="The cause, and often the way out.")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return EscapedJSONResponse(body, status, headers, media_type=MEDIA_TYPE)


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_request: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> Response:
        faults = (
            ".".join(filter(NAME.fullmatch, map(str, fault["loc"]))) + f": {fault['msg']}"
            for fault in error.errors()
        )
        return problem(422, "; ".join(faults))

    @app.exception_handler(Exception)
    async def broke(_request: Request, _error: Exception) -> Response:
        return problem(500, "The daemon has a fault. Its log says more.")

    async def failed(_request: Request, error: Exception) -> Response:
        return problem(next(_STATUSES[kind] for kind in type(error).mro() if kind in _STATUSES), str(error))

    for kind in _STATUSES:
        app.add_exception_handler(kind, failed)
