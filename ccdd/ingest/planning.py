"""Decides each file's id, and whether it must be read, from the catalogue and the file's stamp alone."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ccdd.index import catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.store import Store
from ccdd.index.writing import id_taken
from ccdd.ingest import naming
from ccdd.ingest.jobs import Job, Prepared, Request, Stamp

LookUp = Callable[[Collection[str], Collection[str]], list[Reference]]


def look_up(store: Store, ids: Collection[str], stems: Collection[str]) -> list[Reference]:
    """The references that have one of these ids, or whose files have one of these stems."""
    with store.read() as transaction:
        found = [catalogue.by_id(transaction, reference_id) for reference_id in ids]
        found += (reference for stem in stems for reference in catalogue.by_source_stem(transaction, stem))
    return list(filter(None, found))


@dataclass(slots=True)
class Plan:
    settled: list[Prepared] = field(default_factory=list)
    """These need no reading."""
    jobs: list[Job] = field(default_factory=list)
    deferred: list[Request] = field(default_factory=list)
    """Perhaps copies of files among the jobs. Plan them again afterwards."""


@dataclass(frozen=True, slots=True)
class _File:
    request: Request
    source: str
    stamp: Stamp

    @property
    def stem(self) -> str:
        return Path(self.source).stem


def plan(requests: Sequence[Request], look_up: LookUp, *, may_defer: bool = True) -> Plan:
    result, files = Plan(), []
    for request in requests:
        if isinstance(found := _examine(request), _File):
            files.append(found)
        else:
            result.settled.append(Prepared(Job(request, request.id or request.path.stem, ""), failure=found))
    _Planner(result, files, look_up).run(may_defer)
    return result


def _examine(request: Request) -> _File | str:
    """The file, or why it cannot be added."""
    if request.id is not None and (fault := naming.fault_of(request.id)):
        return fault
    try:
        status = request.path.stat()
        if stat.S_ISDIR(status.st_mode):
            next(request.path.iterdir(), None)
            return "it is a folder"
    except OSError as error:
        return str(error.strerror).lower()
    except ValueError:
        return "no file can have this name"
    if not stat.S_ISREG(status.st_mode):
        return "it is not an ordinary file"
    return _File(request, os.path.realpath(request.path), Stamp.of(status))


class _Planner:
    def __init__(self, result: Plan, files: list[_File], look_up: LookUp) -> None:
        self._plan, self._files, self._look_up = result, files, look_up
        self._given_ids = {file.request.id for file in files if file.request.id is not None}
        present = look_up(self._given_ids, {file.stem for file in files})
        self._by_id = {reference.id: reference for reference in present}
        self._by_source: defaultdict[str, list[Reference]] = defaultdict(list)
        self._alike: defaultdict[tuple[str, int], dict[str, str]] = defaultdict(dict)
        for reference in self._by_id.values():
            self._by_source[reference.source].append(reference)
            self._alike[Path(reference.source).stem, reference.source_bytes][reference.sha256] = reference.id
        # The stems and sizes of what will be read, before and after.
        self._in_flux: set[tuple[str, int]] = set()

    def run(self, may_defer: bool) -> None:
        strangers = []
        for file in self._files:
            own_ids = [reference.id for reference in self._by_source[file.source]]
            if file.request.id is not None:
                self._under_id(file, file.request.id, own_ids)
            elif own_ids:
                stem = file.request.path.stem
                self._under_id(file, stem if stem in own_ids else own_ids[0], own_ids)
            else:
                strangers.append(file)
        newcomers = []
        for file in strangers:
            if may_defer and (file.stem, file.stamp.size_bytes) in self._in_flux:
                self._plan.deferred.append(file.request)
            else:
                self._in_flux.add((file.stem, file.stamp.size_bytes))
                newcomers.append(file)
        ids = naming.choose_ids([file.request.path for file in newcomers], self._in_use)
        for file in newcomers:
            known = self._alike[file.stem, file.stamp.size_bytes]
            self._plan.jobs.append(Job(file.request, ids[file.request.path], file.source, known))

    def _under_id(self, file: _File, reference_id: str, own_ids: list[str]) -> None:
        present = self._by_id.get(reference_id)
        is_own = reference_id in own_ids
        job = Job(
            file.request,
            reference_id,
            file.source,
            known={present.sha256: reference_id} if present else {},
            refusal=id_taken(present) if present and not (is_own or file.request.overwrite) else None,
            warning=f"it is also indexed as '{own_ids[0]}'" if own_ids and not is_own else None,
        )
        if present and is_own and file.stamp == (present.source_bytes, present.source_stamp):
            self._plan.settled.append(Prepared(job, file.stamp, present.sha256))
            return
        self._plan.jobs.append(job)
        self._in_flux.add((file.stem, file.stamp.size_bytes))
        if present:
            self._in_flux.add((Path(present.source).stem, present.source_bytes))

    def _in_use(self, ids: Collection[str]) -> set[str]:
        return self._given_ids | {reference.id for reference in self._look_up(ids, ())}
