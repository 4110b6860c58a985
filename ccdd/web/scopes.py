"""What a route demands of its caller. Put one of these in its `dependencies`, or in its router's.

They only declare, for the guard and for OpenAPI. The guard checks before any of the body is read, and
refuses everybody where a route declares nothing.
"""

from fastapi import Depends, Request, Security
from fastapi.routing import RouteContext
from fastapi.security import HTTPBearer

_BEARER = HTTPBearer(scheme_name="token", description="From `ccdd token add`.", auto_error=False)

READ = Security(_BEARER, scopes=["read"])
SCAN = Security(_BEARER, scopes=["scan"])
READ_OR_SCAN = Security(_BEARER, scopes=["read", "scan"])
ADMIN = Security(_BEARER, scopes=["admin"])


async def _anybody() -> None:
    pass


OPEN = Depends(_anybody)


def declared_scopes(route: RouteContext) -> tuple[str, ...] | None:
    """Any one of them will do. An open route has none, and one that declares nothing gives None."""
    for dependency in reversed(getattr(route, "dependencies", ())):
        if dependency.dependency in (_BEARER, _anybody):
            return tuple(getattr(dependency, "scopes", ()))
    return None


def caller_name(request: Request) -> str | None:
    """The name of the token that came with the request. There is none on loopback without tokens."""
    return getattr(request.state, "caller_name", None)
