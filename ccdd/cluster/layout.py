"""A sharded index's folder: which node holds each shard, and the vocabulary that they share."""

import hashlib
import json
import os
import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from ccdd.cluster.connection import AUTO, LOCAL, head_of
from ccdd.errors import CcddError, UnusableIndexError
from ccdd.index.folder import SHARDS_FILE

FORMAT_VERSION = 1
VOCABULARY_FILE = "vocabulary.npz"
NODE_LABEL = "ccdd-node"
# What Ray allows as a label's value.
_NODE_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")


class Place(NamedTuple):
    """Where one replica of a shard is kept. In a local cluster, it needs no node."""

    node: str | None
    path: Path
    label: str = NODE_LABEL

    @classmethod
    def parse(cls, text: str) -> Self:
        node, colon, path = text.strip().partition(":")
        if not colon or node.startswith("/"):
            return cls(None, Path(text.strip()))
        if not _NODE_NAME.fullmatch(node):
            raise CcddError(f"'{node}' cannot name a node. Use letters and digits, with . _ - between them.")
        return cls(node, Path(path))

    def __str__(self) -> str:
        return f"{self.node}:{self.path}" if self.node else str(self.path)


@dataclass(frozen=True, slots=True)
class Layout:
    """All that a process on any node needs to use the index."""

    id: str
    address: str
    shards: tuple[tuple[Place, ...], ...]
    vocabulary: bytes = field(default=b"", repr=False, compare=False)
    is_borrowed: bool = False
    """An ordinary index, which one command serves to the cluster for as long as it runs."""

    def __post_init__(self) -> None:
        if self.address not in (AUTO, LOCAL):
            head_of(self.address)
        if not (self.shards and all(self.shards)):
            raise CcddError("There must be at least one shard, and a place for each.")
        places = [place for replicas in self.shards for place in replicas]
        for place in places:
            if places.count(place) > 1:
                raise CcddError(f"'{place}' is named twice. Each replica needs a folder of its own.")
            if not place.path.is_absolute():
                raise CcddError(f"'{place}' needs an absolute path.")
            if self.address == LOCAL and place.node:
                raise CcddError(f"A local cluster has one node. Give '{place}' as a plain path.")
            if self.address != LOCAL and not place.node:
                raise CcddError(f"Say which node holds '{place}', as NODE:PATH.")

    @classmethod
    def new(cls, address: str, shards: tuple[tuple[Place, ...], ...]) -> Self:
        return cls(uuid.uuid4().hex[:12], address, shards)

    @classmethod
    def read(cls, index: Path, name: str = SHARDS_FILE) -> Self:
        try:
            match json.loads((index / name).read_bytes()):
                case {"format": version} if version != FORMAT_VERSION:
                    raise CcddError(f"It has format {version}, and this ccdd reads format {FORMAT_VERSION}.")
                case {"format": _, "id": str(id_), "ray": str(address), "shards": list(shards), **rest} if (
                    not rest and all(map(_is_list_of_text, shards))
                ):
                    places = tuple(tuple(map(Place.parse, replicas)) for replicas in shards)
                    return cls(id_, address.strip(), places, (index / VOCABULARY_FILE).read_bytes())
            raise CcddError('It must hold "format", "id", "ray" and "shards", a list of lists of places.')
        except OSError as error:
            raise UnusableIndexError(f"Cannot read '{error.filename}': {error.strerror}.") from error
        except (ValueError, CcddError) as error:
            raise UnusableIndexError(f"Cannot use '{index / name}': {error}") from error

    def as_text(self) -> str:
        shards = [list(map(str, replicas)) for replicas in self.shards]
        described = {"format": FORMAT_VERSION, "id": self.id, "ray": self.address, "shards": shards}
        return json.dumps(described, indent=2) + "\n"

    def shard_of(self, reference_id: str) -> int:
        digest = hashlib.blake2b(os.fsencode(reference_id), digest_size=8).digest()
        return int.from_bytes(digest) % len(self.shards)

    def title(self, shard: int) -> str:
        return f"shard {shard + 1} of {len(self.shards)}"

    def mark(self, shard: int) -> str | None:
        """What the shard's folders say of themselves, so that a wrong disk is never searched in its place."""
        return None if self.is_borrowed else f"{self.title(shard)} of index {self.id}"


def is_sharded(index: Path) -> bool:
    # Unlike Path.exists, this does not raise where the folder is closed to us.
    return os.access(index / SHARDS_FILE, os.F_OK)


def _is_list_of_text(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
