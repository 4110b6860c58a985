"""Streams a multipart form's one file to disk, with its size and time bounded."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from ccdd.daemon.uploads.intake import RefusedError
from ccdd.daemon.uploads.settings import UploadSettings

FILE_FIELD = "file"
# All of a form but its file.
MOST_OTHER_BYTES = 65_536
# Less than this is not worth the passage to another thread.
BYTES_PER_WRITE = 1 << 20
RETRY_AFTER_S = 5
_HOW = f"Send multipart/form-data with one file in the field '{FILE_FIELD}', as `curl -F file=@FILE` does."


@dataclass(slots=True)
class Received:
    name: str = ""
    """The caller's name for the file. It is only ever text."""
    sha256: str = ""
    size_bytes: int = 0
    fields: dict[str, str] = field(default_factory=dict)


async def receive(
    request: Request, path: Path, settings: UploadSettings, require_room: Callable[[int], None]
) -> Received:
    """Raises RefusedError, as `require_room` may. The caller removes the file."""
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type != b"multipart/form-data" or not options.get(b"boundary"):
        raise RefusedError("malformed", _HOW)
    declared_bytes = int(request.headers.get("content-length", 0))
    _require_size(declared_bytes - MOST_OTHER_BYTES, settings)
    require_room(declared_bytes)
    deadline_s = time.monotonic() + settings.receive_minutes * 60
    chunks, waiting = request.stream(), bytearray()
    try:
        with path.open("xb") as file:
            form = _Form(options[b"boundary"], file, settings)
            while True:
                async with asyncio.timeout(min(settings.silence_seconds, deadline_s - time.monotonic())):
                    chunk = await anext(chunks)
                if time.monotonic() > deadline_s:
                    raise TimeoutError
                if not chunk:
                    return form.finish(bytes(waiting))
                waiting += chunk
                if len(waiting) >= BYTES_PER_WRITE:
                    require_room(len(waiting))
                    await asyncio.to_thread(form.write, bytes(waiting))
                    waiting.clear()
    except TimeoutError:
        limits = f"{settings.silence_seconds:g} s of silence, or {settings.receive_minutes:g} minutes in all"
        raise RefusedError("time", f"The upload ran out of time: the limit is {limits}.") from None
    except (FormParserError, ClientDisconnect):
        raise RefusedError("malformed", f"The form is damaged or cut short. {_HOW}") from None
    except OSError as error:
        raise RefusedError("disk", f"The upload cannot be stored: {error.strerror}.") from None


class _Form:
    def __init__(self, boundary: bytes, file: BinaryIO, settings: UploadSettings) -> None:
        self._received = Received()
        self._file = file
        self._settings = settings
        self._hash = hashlib.sha256()
        self._body_bytes = 0
        self._header, self._value = bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._parts: dict[bytes, bytearray] = {}
        self._text: bytearray | None = None
        self._has_ended = False
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._take,
                "on_end": self._end,
            },
        )

    def write(self, data: bytes) -> None:
        self._parser.write(data)
        self._body_bytes += len(data)
        _require_size(self._received.size_bytes, self._settings)
        if self._body_bytes - self._received.size_bytes > MOST_OTHER_BYTES:
            raise RefusedError(
                "size", f"Apart from its file, a form may have {MOST_OTHER_BYTES:,} bytes. {_HOW}"
            )

    def finish(self, last_data: bytes) -> Received:
        self.write(last_data)
        if not self._has_ended:
            raise FormParserError
        if self._parts.pop(FILE_FIELD.encode(), None) is None:
            raise RefusedError("malformed", _HOW)
        try:
            self._received.fields = {name.decode(): text.decode() for name, text in self._parts.items()}
        except UnicodeDecodeError:
            raise RefusedError("malformed", "The form's fields must be UTF-8.") from None
        self._received.sha256 = self._hash.hexdigest()
        return self._received

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._header.clear()
        self._value.clear()

    def _begin_part(self) -> None:
        disposition, self._disposition = self._disposition, {}
        name = disposition.get(b"name", b"")
        is_the_file = name == FILE_FIELD.encode()
        if name in self._parts or (b"filename" in disposition and not is_the_file):
            raise RefusedError("malformed", f"A field comes twice, or a file under another name. {_HOW}")
        self._parts[name] = bytearray()
        self._text = None if is_the_file else self._parts[name]
        if is_the_file:
            self._received.name = disposition.get(b"filename", b"").decode(errors="replace")

    def _take(self, data: bytes, start: int, end: int) -> None:
        piece = memoryview(data)[start:end]
        if self._text is not None:
            self._text += piece
            return
        self._file.write(piece)
        self._hash.update(piece)
        self._received.size_bytes += len(piece)

    def _end(self) -> None:
        self._has_ended = True


def _require_size(size_bytes: int, settings: UploadSettings) -> None:
    if size_bytes > settings.max_bytes:
        raise RefusedError("size", f"The file is over the limit of {settings.max_megabytes:g} MB.")


def refusal_as_http(error: RefusedError) -> HTTPException:
    status = {"size": 413, "time": 408, "queue": 429, "disk": 429}.get(error.reason, 422)
    headers = {429: {"retry-after": str(RETRY_AFTER_S)}, 408: {"connection": "close"}}
    return HTTPException(status, str(error), headers.get(status))
