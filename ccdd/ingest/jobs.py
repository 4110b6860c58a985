"""What passes between the steps of adding: plan, prepare, commit. All of it can be pickled."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from ccdd.index.entry import Entry

Outcome = Literal["added", "replaced", "relabelled", "unchanged", "failed"]


@dataclass(frozen=True, slots=True)
class Request:
    """A file to add. Without an id, it gets one from its name."""

    path: Path
    id: str | None = None
    labels: Mapping[str, Any] = field(default_factory=dict)
    """The fields of `Labels` to set. A reference keeps the others."""
    overwrite: bool = False
    """Whether it may take the place of another file that has this id."""


class Stamp(NamedTuple):
    """What changes when a file is written to, even by a tool that then sets its date back."""

    size_bytes: int
    times: str

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_size, f"{status.st_mtime_ns}/{status.st_ctime_ns}")


@dataclass(frozen=True, slots=True)
class Job:
    request: Request
    id: str
    source: str
    """The absolute path that the index will record."""
    known: Mapping[str, str] = field(default_factory=dict)
    """The ids of the references that this file may be, by their SHA-256. If it is one, it is not decoded."""
    refusal: str | None = None
    """Why it must fail, unless it is known."""
    warning: str | None = None


@dataclass(frozen=True, slots=True)
class Prepared:
    """Holds the cause of a failure, or a new entry, or neither when the file is indexed already."""

    job: Job
    stamp: Stamp | None = None
    sha256: str = ""
    entry: Entry | None = None
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class Addition:
    """What became of one file. `remark` is the cause of a failure, or a warning."""

    path: Path
    outcome: Outcome
    remark: str | None = None
    seconds: float = 0.0
    """The length that was indexed now."""
    id: str | None = None
