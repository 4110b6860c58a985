"""The OpenAPI description, with what FastAPI cannot know: the guard's scopes, and errors as problems."""

from copy import deepcopy
from typing import Any

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel

from ccdd.web.problems import MEDIA_TYPE, Problem
from ccdd.web.receiving import FILE_FIELD
from ccdd.web.scopes import declared_scopes

_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
_ERRORS = {
    "4XX": "It is wrong (400, 404, 409, 422), not allowed (401, 403) or past a limit (408, 413, 429).",
    "5XX": "The index, the journal or the tokens cannot be used now (503), or the daemon has a fault (500).",
}


def file_form(fields: type[BaseModel]) -> dict[str, Any]:
    """For the `openapi_extra` of a route that streams a file from its body itself."""
    schema = fields.model_json_schema()
    schema["required"] = [FILE_FIELD]
    schema["properties"][FILE_FIELD] = {"type": "string", "format": "binary"}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


def describe(app: FastAPI) -> dict[str, Any]:
    description = deepcopy(app.openapi())
    schemas = description["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas["Problem"] = Problem.model_json_schema()
    for route in iter_route_contexts(app.routes):
        for method in route.methods or () if route.include_in_schema else ():
            operation = description["paths"][route.path_format][method.lower()]
            scopes = declared_scopes(route) or ()
            # Each entry is an alternative.
            alternatives = dict.fromkeys([*scopes, "admin"]) if scopes else ()
            operation["security"] = [{"token": [scope]} for scope in alternatives]
            answers = operation["responses"]
            answers.pop("422", None)
            answers |= {
                status: {"description": text, "content": _PROBLEM} for status, text in _ERRORS.items()
            }
    return description
