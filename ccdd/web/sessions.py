"""/v1/session: a browser trades a token for a cookie that no script can read."""

import secrets
import time
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ccdd.web import tokens
from ccdd.web.scopes import OPEN
from ccdd.web.tokens import Token

SESSION_S = 12 * 3600
MOST_SESSIONS_PER_TOKEN = 256


class Callers:
    """Tells who sent a request. Only the server's event loop uses it."""

    def __init__(self, state: Path, *, on_loopback: bool) -> None:
        self._state = state
        self._on_loopback = on_loopback
        # By the token's hash, so that a removed token takes its sessions along: when each cookie expires.
        self._sessions: dict[str, dict[str, float]] = {}

    def known_tokens(self) -> dict[str, Token] | None:
        """None where none is needed. They are read afresh, so that a removal counts at once."""
        known = tokens.in_force(self._state)
        return known if self._on_loopback else known or {}

    def token_of(self, request: Request, known: dict[str, Token]) -> Token | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return known.get(tokens.hash_of(secret.strip()))
        cookie, now_s = _cookie_hash(request), time.monotonic()
        signed_in = (sha256 for sha256, ends_s in self._sessions.items() if ends_s.get(cookie, 0) > now_s)
        return known.get(next(signed_in, ""))

    def begin_session(self, token: Token) -> str:
        cookie, ends_s = secrets.token_urlsafe(32), self._sessions.setdefault(token.sha256, {})
        ends_s[tokens.hash_of(cookie)] = time.monotonic() + SESSION_S
        if len(ends_s) > MOST_SESSIONS_PER_TOKEN:
            del ends_s[next(iter(ends_s))]
        return cookie

    def end_session(self, request: Request) -> None:
        for ends_s in self._sessions.values():
            ends_s.pop(_cookie_hash(request), None)


class SignIn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    token: str = Field(max_length=256)


class Session(BaseModel):
    needs_token: bool
    name: str | None = Field(description="Of the caller's token.")
    scopes: list[str] = Field(description="All that the caller may do.")

    @classmethod
    def of(cls, token: Token | None) -> "Session":
        scopes = [scope for scope in tokens.SCOPES if token and token.grants_any([scope])]
        return cls(needs_token=True, name=token.name if token else None, scopes=scopes)


def session_routes(callers: Callers) -> APIRouter:
    router = APIRouter(prefix="/v1/session", dependencies=[OPEN])

    @router.get("")
    async def get_session(request: Request) -> Session:
        """Who the caller is, and what they may do."""
        if (known := callers.known_tokens()) is None:
            return Session(needs_token=False, name=None, scopes=list(tokens.SCOPES))
        return Session.of(callers.token_of(request, known))

    @router.post("")
    async def sign_in(offered: SignIn, request: Request, response: Response) -> Session:
        """Set a cookie that stands for this token for 12 hours, or until the daemon stops."""
        if not (token := (callers.known_tokens() or {}).get(tokens.hash_of(offered.token.strip()))):
            raise HTTPException(401, "The daemon knows no such token.", {"www-authenticate": "Bearer"})
        response.set_cookie(
            _cookie_name(request),
            callers.begin_session(token),
            max_age=SESSION_S,
            # Behind a proxy, only the browser knows that the page came over TLS.
            secure=request.headers.get("origin", "").startswith("https:"),
            httponly=True,
            samesite="strict",
        )
        return Session.of(token)

    @router.delete("", status_code=204)
    async def sign_out(request: Request, response: Response) -> None:
        """Make the cookie worthless."""
        callers.end_session(request)
        response.delete_cookie(_cookie_name(request))

    return router


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and each port may be another daemon."""
    return f"ccdd-{tokens.hash_of(request.headers.get('host', ''))[:8]}"


def _cookie_hash(request: Request) -> str:
    return tokens.hash_of(request.cookies.get(_cookie_name(request), ""))
