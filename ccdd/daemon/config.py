"""What the daemon is to watch. A URL may hold secrets anywhere, so a feed is only ever shown by its name."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ccdd.errors import CcddError

SCHEMES = ("udp", "rtp", "tcp", "http", "https", "rtsp", "rtsps", "rtmp", "rtmps")
_SCHEMES_WITHOUT_DEFAULT_PORT = ("udp", "rtp", "tcp")
SILENCE_S = 6.0
# HLS arrives a segment at a time.
HLS_SILENCE_S = 30.0
BACK_SEARCH_S = 600.0
BACK_SEARCH_BYTES = 1_000_000_000
_NAME = re.compile(r"\w[\w.-]{0,63}")


class ConfigError(CcddError):
    """The daemon was given a feed or an address that it cannot use."""


@dataclass(frozen=True, slots=True)
class Feed:
    name: str
    location: str | Path = field(repr=False)
    """A stream's URL, or a file to play once in real time."""
    silence_s: float = SILENCE_S
    """After this long without video, the connection is given up."""
    programme: int | None = None
    """The programme's number in a multi-programme stream. Without it, the best video stream is watched."""


def default_state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "ccdd"


@dataclass(frozen=True, slots=True)
class Config:
    index: Path
    feeds: tuple[Feed, ...] = ()
    state: Path = field(default_factory=default_state_folder)
    """Holds the journal, and under `recent/FEED` what back-search reads."""
    back_search_s: float = BACK_SEARCH_S
    """How much of each feed's past is kept, for references that arrive late. 0 keeps none."""
    back_search_bytes: int = BACK_SEARCH_BYTES
    """The most that one feed's past may take on disk."""


def parse_feeds(declarations: Iterable[str]) -> tuple[Feed, ...]:
    """Read `NAME=URL` declarations."""
    feeds: dict[str, Feed] = {}
    for position, declaration in enumerate(declarations, 1):
        name, _, url = declaration.partition("=")
        if not (_NAME.fullmatch(name) and url):
            raise ConfigError(
                f"--feed number {position} is not NAME=URL, as in news=udp://239.0.0.1:5000. "
                "A name has up to 64 letters, digits, '_', '.' and '-'."
            )
        if name in feeds:
            raise ConfigError(f"Two feeds are named '{name}'. Give each its own name.")
        feeds[name] = _stream(name, url) if "://" in url and not url.startswith("file:") else _file(name, url)
    return tuple(feeds.values())


def _stream(name: str, url: str) -> Feed:
    scheme = url.partition("://")[0]
    if scheme not in SCHEMES:
        raise ConfigError(f"The URL of feed '{name}' has an unknown protocol. Use {', '.join(SCHEMES)}.")
    try:
        address = urlsplit(url)
        port = address.port
    except ValueError:
        raise ConfigError(
            f"The URL of feed '{name}' has a bad host or port. Percent-encode a password's punctuation."
        ) from None
    if scheme in _SCHEMES_WITHOUT_DEFAULT_PORT and not port:
        raise ConfigError(f"The URL of feed '{name}' needs a port, as in {scheme}://127.0.0.1:5000.")
    if scheme not in ("udp", "rtp") and not address.hostname:
        raise ConfigError(f"The URL of feed '{name}' needs a host.")
    return Feed(name, url, HLS_SILENCE_S if address.path.endswith(".m3u8") else SILENCE_S)


def _file(name: str, url: str) -> Feed:
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    # Path.is_file raises on some names, and would quote them.
    if not os.path.isfile(path):  # noqa: PTH113
        raise ConfigError(
            f"Feed '{name}' is neither a URL, such as udp://127.0.0.1:5000, nor an existing file."
        )
    return Feed(name, Path(path).absolute(), silence_s=math.inf)
