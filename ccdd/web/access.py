"""Who may ask. A web page of another origin or host name never may, and other machines need the token."""

import hmac
import ipaddress
import re
from collections.abc import Callable

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ccdd.web.problems import problem

PROBE_PATHS = ("/healthz", "/readyz", "/metrics")
_PORT = re.compile(r":[0-9]*$")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, *, on_loopback: bool, token: Callable[[], str | None]) -> None:
        self._app = app
        self._on_loopback = on_loopback
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        host, token = headers.get("host", ""), self._token()
        if _is_from_another_origin(headers, host):
            return problem(403, "Pages of another origin may not use this daemon.")
        if token and _bears(headers, token):
            return None
        # A page can have its own host name resolve to loopback, and is then of the same origin.
        if self._on_loopback and not is_loopback(_PORT.sub("", host)):
            return problem(403, "Address this daemon as localhost or by its loopback address.")
        if path in PROBE_PATHS or (self._on_loopback and not token):
            return None
        advice = "Send 'Authorization: Bearer TOKEN'." if token else "Start the daemon with CCDD_TOKEN set."
        return problem(401, f"This needs a token. {advice}", {"www-authenticate": "Bearer"})


def _is_from_another_origin(headers: Headers, host: str) -> bool:
    own_origins = (None, f"http://{host}", f"https://{host}")
    return headers.get("origin") not in own_origins or headers.get("sec-fetch-site") in (
        "cross-site",
        "same-site",
    )


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, offered = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(offered.strip().encode(), token.encode())
