"""Where events go: standard output, and webhooks signed by the Standard Webhooks scheme."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Protocol

import httpx
import standardwebhooks

from ccdd.daemon.journal.events import Entry
from ccdd.errors import CcddError

ANSWER_WITHIN_S = 15.0
_STANDARD_OUTPUT = 1


class DeliveryError(CcddError):
    """An event was not received. The message holds no part of a URL."""


class Destination(Protocol):
    @property
    def name(self) -> str: ...

    def send(self, entry: Entry) -> None:
        """Returns once the event is received, or raises DeliveryError."""


@dataclass(frozen=True)
class StandardOutput:
    name: str = "stdout"

    def send(self, entry: Entry) -> None:
        # Not sys.stdout: a thread that is blocked in it holds a lock which Python needs to exit.
        line = f"{entry.body}\n".encode()
        try:
            while line:
                line = line[os.write(_STANDARD_OUTPUT, line) :]
        except OSError as error:
            raise DeliveryError(error.strerror) from None


@dataclass(frozen=True)
class Webhook:
    name: str
    url: str = field(repr=False)
    secret: str = field(repr=False)

    def send(self, entry: Entry) -> None:
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": entry.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": standardwebhooks.Webhook(self.secret).sign(entry.id, now, entry.body),
        }
        try:
            # Streamed, so that the answer's body is never read.
            with self._client.stream("POST", self.url, content=entry.body, headers=headers) as answer:
                pass
        except Exception as error:
            # Bad proxy or certificate settings raise all sorts, and any message may quote the URL.
            raise DeliveryError(type(error).__name__) from None
        if not answer.is_success:
            raise DeliveryError(f"status {answer.status_code}")

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client(timeout=ANSWER_WITHIN_S, headers={"user-agent": "ccdd"})
