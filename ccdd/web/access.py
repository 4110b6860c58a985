"""Who may ask. A web page of another origin or host name never may, and a token needs the route's scope."""

import asyncio
import ipaddress
import logging
import re
from collections.abc import Sequence
from functools import cached_property

from fastapi import HTTPException, Request, Response
from fastapi.routing import RouteContext, iter_route_contexts
from starlette.datastructures import Headers
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ccdd.web.problems import problem
from ccdd.web.scopes import declared_scopes
from ccdd.web.sessions import Callers
from ccdd.web.tokens import TokenError

log = logging.getLogger(__name__)

LARGEST_BODY_BYTES = 65_536
BODY_WITHIN_S = 30.0
"""Neither holds for a route with a `max_body_size` of its own."""
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; media-src blob:; "
    "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_PROTECTIONS = {
    b"content-security-policy": CONTENT_POLICY.encode(),
    # Over plain HTTP a browser does not say where a request comes from, but it still obeys these.
    b"cross-origin-resource-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_PORT = re.compile(r":[0-9]*$")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    """Lets a request through only to a route that admits its caller, and before its body is read."""

    def __init__(self, app: ASGIApp, *, routes: Sequence[BaseRoute], callers: Callers) -> None:
        self._app = app
        self._included = routes
        self._callers = callers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name for name, _ in message["headers"]}
                added = (header for header in _PROTECTIONS.items() if header[0] not in own)
                message["headers"] = [*message["headers"], *added]
            await send(message)

        request = Request(scope)
        at_path = [route for route in self._routes if route.path_regex.match(scope["path"])]
        method = "GET" if request.method == "HEAD" else request.method
        route = next((route for route in at_path if method in (route.methods or ())), None)
        try:
            refusal = self._refusal(request, route) or (None if route else _no_route(at_path))
        except TokenError as error:
            log.error("%s", error)
            refusal = problem(503, "The daemon cannot read its tokens. Its log says why.")
        if route and not refusal and not route.max_body_size:
            receive = _within_time(receive)
        await (refusal or self._app)(scope, receive, send_protected)

    @cached_property
    def _routes(self) -> list[RouteContext]:
        return list(iter_route_contexts(self._included))

    def _refusal(self, request: Request, route: RouteContext | None) -> Response | None:
        scopes = declared_scopes(route) if route else None
        is_open, headers = scopes == (), request.headers
        # A link in a mail or a chat may open a page. The page itself holds no data.
        follows_link = is_open and request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        if _is_from_another_origin(headers) and not follows_link:
            return problem(403, "Pages of another origin may not use this daemon.")
        token, known = None, self._callers.known_tokens()
        if known is None:
            # A page can have its own host name resolve to loopback, and is then of the same origin.
            if not is_loopback(_PORT.sub("", headers.get("host", ""))):
                return problem(403, "Address this daemon as localhost or by its loopback address.")
        elif not is_open and not (token := self._callers.token_of(request, known)):
            advice = "Send 'Authorization: Bearer TOKEN'." if known else "Make one with `ccdd token add`."
            return problem(401, f"This needs a token. {advice}", {"www-authenticate": "Bearer"})
        if not route:
            return None
        if scopes is None:
            return problem(403, "This route declares no scope, so it is closed to all.")
        if token and not token.grants_any(scopes):
            return problem(403, f"This needs a token with the scope {' or '.join(scopes)}.")
        if int(headers.get("content-length", 0)) > (most_bytes := route.max_body_size or LARGEST_BODY_BYTES):
            return problem(413, f"This request may have {most_bytes:,} bytes.")
        request.state.caller_name = token.name if token else None
        return None


def _within_time(receive: Receive) -> Receive:
    deadline_s: float | None = asyncio.get_running_loop().time() + BODY_WITHIN_S

    async def receive_in_time() -> Message:
        nonlocal deadline_s
        try:
            async with asyncio.timeout_at(deadline_s):
                message = await receive()
        except TimeoutError:
            late = f"The body must arrive within {BODY_WITHIN_S:g} s."
            raise HTTPException(408, late, {"connection": "close"}) from None
        # After the body, a stream listens here for its reader to leave.
        deadline_s = deadline_s if message.get("more_body") else None
        return message

    return receive_in_time


def _no_route(at_path: list[RouteContext]) -> Response:
    if allowed := sorted({method for route in at_path for method in route.methods or ()}):
        return problem(405, "This address takes other methods.", {"allow": ", ".join(allowed)})
    return problem(404, "There is nothing at this address. /openapi.json lists what there is.")


def _is_from_another_origin(headers: Headers) -> bool:
    host = headers.get("host", "")
    is_own = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
    return not is_own or headers.get("sec-fetch-site") in ("cross-site", "same-site")
