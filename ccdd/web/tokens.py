"""Access tokens. Only their hashes are kept: in the state folder, or in the environment.

A token is 256 random bits, so a fast hash without salt is as hard to reverse as a slow one.
"""

import contextlib
import fcntl
import functools
import hashlib
import os
import re
import secrets
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ccdd.daemon.config import NAME, NAME_RULE
from ccdd.errors import CcddError

SCOPES = ("read", "scan", "admin")
FILE_NAME = "tokens"
VARIABLE = "CCDD_TOKENS"
_SCOPE = "|".join(SCOPES)
_RECORD = re.compile(rf"({NAME.pattern}):((?:{_SCOPE})(?:\+(?:{_SCOPE}))*):([0-9a-f]{{64}})")


class TokenError(CcddError):
    """The tokens cannot be read or changed."""


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    scopes: tuple[str, ...]
    sha256: str

    @property
    def record(self) -> str:
        return f"{self.name}:{'+'.join(self.scopes)}:{self.sha256}"

    def grants_any(self, scopes: Collection[str]) -> bool:
        return any(scope == "admin" or scope in scopes for scope in self.scopes)


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def in_force(state: Path) -> dict[str, Token] | None:
    """By hash. None where tokens were never set up, which is not the same as all being removed."""
    kept, given = stored(state), _parse(os.environ.get(VARIABLE, ""), VARIABLE)
    if kept is None and not given:
        return None
    return {token.sha256: token for token in (*given, *(kept or ()))}


def stored(state: Path) -> tuple[Token, ...] | None:
    path = state / FILE_NAME
    with _naming_errors(state), contextlib.suppress(FileNotFoundError):
        return _parse(path.read_text("utf-8-sig", "replace"), f"'{path}'")
    return None


def add(state: Path, name: str, scopes: Collection[str]) -> str:
    """Returns the token itself, which nothing can tell again."""
    if not NAME.fullmatch(name):
        raise TokenError(f"'{name}' cannot name a token. {NAME_RULE}")
    secret = f"ccdd_{secrets.token_urlsafe(32)}"
    with _changing(state) as tokens:
        if any(token.name == name for token in tokens):
            raise TokenError(f"There is a token named '{name}' already. Remove it, or choose another name.")
        tokens.append(Token(name, tuple(scope for scope in SCOPES if scope in scopes), hash_of(secret)))
    return secret


def remove(state: Path, name: str) -> None:
    with _changing(state) as tokens:
        if all(token.name != name for token in tokens):
            raise TokenError(f"There is no token named '{name}' in '{state}'.")
        tokens[:] = [token for token in tokens if token.name != name]


@functools.lru_cache(4)
def _parse(text: str, source: str) -> tuple[Token, ...]:
    tokens = []
    for number, word in enumerate(text.replace(",", " ").split(), 1):
        # The word is not quoted: it may be a token, put where its hash belongs.
        if not (parts := _RECORD.fullmatch(word)):
            raise TokenError(
                f"Entry {number} of {source} is not NAME:SCOPES:HASH, as `ccdd token export` prints them."
            )
        tokens.append(Token(parts[1], tuple(parts[2].split("+")), parts[3]))
    return tuple(tokens)


@contextlib.contextmanager
def _changing(state: Path) -> Iterator[list[Token]]:
    """Writers take turns, and a reader sees the old list or the new."""
    with _naming_errors(state):
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = os.open(state, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            tokens = list(stored(state) or ())
            yield tokens
            _store(state, tokens)
            os.fsync(folder)
        finally:
            os.close(folder)


def _store(state: Path, tokens: list[Token]) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=state, delete=False) as draft:
        draft.writelines(f"{token.record}\n" for token in tokens)
        draft.flush()
        if os.geteuid() == 0:
            # Under sudo, the daemon's own user must still be able to read them.
            os.fchown(draft.fileno(), state.stat().st_uid, -1)
        os.fsync(draft.fileno())
    Path(draft.name).replace(state / FILE_NAME)


@contextlib.contextmanager
def _naming_errors(state: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TokenError(f"Cannot use the tokens in '{state}': {error.strerror}.") from error
