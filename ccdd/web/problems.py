"""Errors as RFC 9457 problems. None repeats a value of the request, which may be a URL with a password."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ccdd.daemon.config import NAME, ConfigError
from ccdd.daemon.journal.database import JournalError
from ccdd.daemon.roster import RosterError

_STATUSES: dict[type[Exception], int] = {ConfigError: 422, RosterError: 409, JournalError: 503}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(body, status, headers, media_type="application/problem+json")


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

    async def failed(_request: Request, error: Exception) -> Response:
        return problem(_STATUSES[type(error)], str(error))

    for kind in _STATUSES:
        app.add_exception_handler(kind, failed)
