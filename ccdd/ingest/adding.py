"""Adds files to an index: workers decode, and the calling process writes."""

import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ccdd.errors import DuplicateIdError, UnreadableVideoError
from ccdd.index import catalogue, writing
from ccdd.index.store import Store, open_store
from ccdd.index.writing import Entry
from ccdd.ingest.entries import read_entry
from ccdd.workers import CRASHED, cores_per_job, run_jobs


@dataclass(frozen=True, slots=True)
class Addition:
    """What became of one file. `remark` is the cause of a failure, or a warning."""

    path: Path
    outcome: Literal["added", "unchanged", "failed"]
    remark: str | None = None
    seconds: float = 0.0


def add_files(store: Store, paths: Sequence[Path], cores: int = 1) -> Iterator[Addition]:
    """Index each file under its stem. A bad file fails alone."""
    work = functools.partial(_prepare, store.path, cores_per_job(cores, len(paths)))
    for addition, entry in run_jobs(
        work, paths, cores, lambda path: (Addition(path, "failed", CRASHED), None)
    ):
        try:
            if entry:
                writing.add(store, entry)
            elif addition.outcome == "unchanged":
                _follow_move(store, addition.path)
        except DuplicateIdError as error:
            yield Addition(addition.path, "failed", str(error))
        else:
            yield addition


def _follow_move(store: Store, path: Path) -> None:
    """When a reference's source is gone, the same bytes at this path take its place."""
    with store.write() as transaction:
        number = catalogue.number_of(transaction, path.stem)
        present = catalogue.by_id(transaction, path.stem)
        # Unlike Path.exists, this does not raise where the old folder is closed to us.
        if number is not None and present and not os.access(present.source, os.F_OK):
            catalogue.enter(transaction, number, replace(present, source=str(path.resolve())))


# A worker keeps its index, and so its vocabulary, from one file to the next.
_last_store: Store | None = None


def _prepare(index: Path, threads: int, path: Path) -> tuple[Addition, Entry | None]:
    global _last_store
    store = _last_store = open_store(index)
    try:
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        with store.read() as transaction:
            present = catalogue.by_id(transaction, path.stem)
        if present:
            writing.require_same_video(present, str(path.resolve()), sha256)
            if present.sha256 == sha256:
                return Addition(path, "unchanged"), None
        entry, complete = read_entry(path, sha256, store.vocabulary, threads)
    except OSError as error:
        return Addition(path, "failed", str(error.strerror).lower()), None
    except (UnreadableVideoError, DuplicateIdError) as error:
        return Addition(path, "failed", str(error)), None
    warning = None
    if not entry.keyframes:
        warning = "it has too little picture to be found"
    elif not complete:
        warning = "part of it is damaged or missing; the rest was indexed"
    return Addition(path, "added", warning, entry.reference.seconds), entry
