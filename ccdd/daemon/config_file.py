"""The keys of the daemon's TOML file."""

import base64
from dataclasses import replace
from typing import Annotated

import httpx
from pydantic import AfterValidator, Field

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
from ccdd.daemon.uploads.settings import UploadSettings
from ccdd.toml_file import Table

SHORTEST_SECRET_BYTES = 24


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
    rules: Text | None = None
    retention_days: float = Field(default=Retention().days, gt=0)
    evidence_days: float = Field(default=Retention().evidence_days, gt=0)
    back_search_minutes: float = Field(default=BACK_SEARCH_S / 60, ge=0)
    back_search_megabytes: float = Field(default=BACK_SEARCH_BYTES / 1e6, gt=0, le=1e9)
    uploads: UploadSettings = Field(default_factory=UploadSettings)
    feeds: dict[Name, FeedTable] = Field(default_factory=dict)
    webhooks: dict[Annotated[Name, AfterValidator(_webhook_name)], WebhookTable] = Field(default_factory=dict)
