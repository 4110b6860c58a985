"""What the daemon is to watch. A URL may hold secrets anywhere, so a feed is only ever shown by its name."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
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
NAME = re.compile(r"\w[\w.-]{0,63}")
NAME_RULE = "A name has up to 64 letters, digits, '_', '.' and '-'."
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_PROGRAMME = re.compile(r"#programme=([0-9]{1,5})$")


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

    @property
    def protocol(self) -> str:
        return "file" if isinstance(self.location, Path) else self.location.partition("://")[0]

    @property
    def is_segmented(self) -> bool:
        return isinstance(self.location, str) and urlsplit(self.location).path.endswith(".m3u8")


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


def expand_variables(text: str) -> str:
    """Replace each `${VAR}` by its value in the environment."""

    def value_of(variable: re.Match[str]) -> str:
        if value := os.environ.get(variable[1]):
            return value
        raise ConfigError(f"The environment variable {variable[1]} is not set, or is empty.")

    return _VARIABLE.sub(value_of, text)


def parse_feeds(declarations: Iterable[str]) -> tuple[Feed, ...]:
    """Read `NAME=URL` declarations. A URL may hold `${VAR}`, and end in `#programme=NUMBER`."""
    feeds: dict[str, Feed] = {}
    for position, declaration in enumerate(declarations, 1):
        name, _, url = declaration.partition("=")
        if not (NAME.fullmatch(name) and url):
            raise ConfigError(
                f"--feed number {position} is not NAME=URL, as in news=udp://239.0.0.1:5000. {NAME_RULE}"
            )
        if name in feeds:
            raise ConfigError(f"Two feeds are named '{name}'. Give each its own name.")
        url, *programme = _PROGRAMME.split(expand_variables(url))
        feed = stream_or_file(name, url, Path())
        feeds[name] = replace(feed, programme=int(programme[0])) if programme else feed
    return tuple(feeds.values())


def stream_or_file(name: str, url: str, folder: Path) -> Feed:
    """A relative path starts from `folder`."""
    return stream(name, url) if "://" in url and not url.startswith("file:") else _file(name, url, folder)


def stream(name: str, url: str) -> Feed:
    scheme, separator, _ = url.partition("://")
    if not separator or scheme not in SCHEMES:
        hint = " Relay SRT through MediaMTX." if scheme == "srt" else ""
        raise ConfigError(
            f"The URL of feed '{name}' has an unknown protocol. Use {', '.join(SCHEMES)}.{hint}"
        )
    if not url.isprintable() or url != url.strip():
        raise ConfigError(f"The URL of feed '{name}' holds a control character, or ends in a space.")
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
    feed = Feed(name, url)
    return replace(feed, silence_s=HLS_SILENCE_S) if feed.is_segmented else feed


def _file(name: str, url: str, folder: Path) -> Feed:
    path = folder / (unquote(url.removeprefix("file://")) if url.startswith("file://") else url)
    # Path.is_file raises on some names, and would quote them.
    if not os.path.isfile(path):  # noqa: PTH113
        raise ConfigError(
            f"Feed '{name}' is neither a URL, such as udp://127.0.0.1:5000, nor an existing file."
        )
    return Feed(name, path.absolute(), silence_s=math.inf)
