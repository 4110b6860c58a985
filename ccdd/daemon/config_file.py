"""The TOML file: its keys, and complaints that name the key and its line but never a value."""

import base64
import difflib
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import httpx
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from ccdd.daemon.config import (
    BACK_SEARCH_BYTES,
    BACK_SEARCH_S,
    NAME,
    NAME_RULE,
    ConfigError,
    Feed,
    expand_variables,
)
from ccdd.daemon.destinations import StandardOutput
from ccdd.daemon.journal.retention import Retention

SHORTEST_SECRET_BYTES = 24

Key = Sequence[str | int]


def _expanded(text: str) -> str:
    try:
        return expand_variables(text)
    except ConfigError as error:
        raise ValueError(str(error)) from None


def _name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise ValueError(NAME_RULE)
    return text


def _webhook_name(text: str) -> str:
    if text == StandardOutput.name:
        raise ValueError("This name stands for standard output. Choose another.")
    return text


def _http_url(text: str) -> str:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host.encode("idna") and (url.port or 0) < 65536:
            return text
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise ValueError("It must be an http or https URL.")


def _signing_secret(text: str) -> str:
    try:
        if len(base64.b64decode(text.removeprefix("whsec_"), validate=True)) >= SHORTEST_SECRET_BYTES:
            return text
    except ValueError:
        pass
    raise ValueError(
        f"It must be {SHORTEST_SECRET_BYTES} or more bytes in base64, with or without 'whsec_' before them. "
        "Make one with `openssl rand -base64 32`."
    )


Text = Annotated[str, Field(min_length=1), AfterValidator(_expanded)]
Name = Annotated[str, AfterValidator(_name)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, hide_input_in_errors=True)


class FeedOptions(Table):
    programme: int | None = Field(default=None, ge=1, le=65535)
    silence_seconds: float | None = Field(default=None, ge=1, le=3600)

    def applied_to(self, feed: Feed) -> Feed:
        return replace(feed, programme=self.programme, silence_s=self.silence_seconds or feed.silence_s)


class FeedTable(FeedOptions):
    url: Text


class WebhookTable(Table):
    url: Annotated[Text, AfterValidator(_http_url)]
    secret: Annotated[Text, AfterValidator(_signing_secret)]


class ConfigFile(Table):
    listen: Text | None = None
    state: Text | None = None
    retention_days: float = Field(default=Retention().days, gt=0)
    evidence_days: float = Field(default=Retention().evidence_days, gt=0)
    back_search_minutes: float = Field(default=BACK_SEARCH_S / 60, ge=0)
    back_search_megabytes: float = Field(default=BACK_SEARCH_BYTES / 1e6, gt=0, le=1e9)
    feeds: dict[Name, FeedTable] = {}
    webhooks: dict[Annotated[Name, AfterValidator(_webhook_name)], WebhookTable] = {}


class ConfigText:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._text = path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise ConfigError(f"Cannot read '{path}': {error.strerror}.") from None
        except UnicodeDecodeError:
            raise ConfigError(f"'{path}' is not UTF-8, as TOML must be. Save it as UTF-8.") from None

    def parse(self) -> ConfigFile:
        if not self._text.strip():
            # As a failed write leaves it. Taken at its word, it would end every feed.
            raise ConfigError(f"'{self._path}' is empty. If that is meant, put a comment in it.")
        try:
            return ConfigFile.model_validate(tomllib.loads(self._text))
        except tomllib.TOMLDecodeError as error:
            raise ConfigError(f"'{self._path}' is not valid TOML: {error}.") from None
        except ValidationError as error:
            # A misspelt key also leaves the right one missing, and is the better clue.
            first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            key = [part for part in first["loc"] if part != "[key]"]
            raise self.complaint(key, _explain(key, first["type"], first["msg"])) from None

    def complaint(self, key: Key, problem: str) -> ConfigError:
        # What is no name may be a URL in the wrong place.
        shown = ".".join(part if NAME.fullmatch(part) else "…" for part in map(str, key))
        return ConfigError(f"'{self._path}', line {self._line_of(key)}, key '{shown}': {problem}")

    def _line_of(self, key: Key) -> int:
        """The parser keeps no positions, so ever more lines are parsed until the key turns up."""
        lines, statement_line = self._text.split("\n"), 1
        for count in range(1, len(lines) + 1):
            try:
                if _holds(tomllib.loads("\n".join(lines[:count])), key):
                    return statement_line
            except tomllib.TOMLDecodeError:
                continue
            statement_line = count + 1
        return self._line_of(key[:-1])


def _holds(table: Any, key: Key) -> bool:
    return not key or (isinstance(table, dict) and key[0] in table and _holds(table[key[0]], key[1:]))


def _explain(key: Key, kind: str, message: str) -> str:
    if kind == "extra_forbidden":
        table = ConfigFile if len(key) == 1 else FeedTable if key[0] == "feeds" else WebhookTable
        if meant := difflib.get_close_matches(str(key[-1]).lower(), table.model_fields, 1):
            return f"There is no such key. Did you mean '{meant[0]}'?"
        if key[-1] in ConfigFile.model_fields:
            return "This key belongs above the first [table]."
        return f"There is no such key. Use {', '.join(table.model_fields)}."
    if kind in ("dict_type", "model_type"):
        return f'Write each as a table of its own: [{key[0]}.NAME], with url = "..." below it.'
    if kind == "missing":
        return "It is missing."
    return message.removeprefix("Value error, ").removesuffix(".") + "."
