"""An index, as Python callers see it."""

import math
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from ccdd.api.watcher import Watcher
from ccdd.cluster.batch import scan_files
from ccdd.cluster.finding import find_files
from ccdd.cluster.opening import create_library, open_library, open_searcher
from ccdd.errors import CcddError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import copying
from ccdd.index.catalogue import Labels, Reference
from ccdd.index.checking import faults_of
from ccdd.index.store import open_store
from ccdd.index.summary import Summary, summarise
from ccdd.ingest.duplicates import Overlap, find_overlaps
from ccdd.ingest.jobs import Addition
from ccdd.ingest.manifest import requests_for
from ccdd.ingest.merging import merge_indexes
from ccdd.matching.results import Scan
from ccdd.paths import files_in
from ccdd.pool import Pool
from ccdd.stills.results import DEFAULT_TOP, Finding
from ccdd.workers import core_count

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Iterable[AnyPath]


class LabelChanges(TypedDict, total=False):
    title: str
    owner: str
    collection: str
    disabled: bool
    excluded_s: Iterable[tuple[float, float]]


class Index:
    """Get one from `open_index`. Any thread may use it.

    Files are decoded by worker processes, which are kept until it is closed.
    """

    def __init__(self, path: AnyPath, *, jobs: int | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise ValueError(f"jobs must be 1 or more, not {jobs}.")
        # Workers stay in the folder that was current when they started.
        self.path = Path(path).absolute()
        self._cores = jobs or core_count()
        self._library = open_library(self.path)
        self._pool = Pool()
        weakref.finalize(self, self._pool.close)

    def __repr__(self) -> str:
        return f"ccdd.open_index({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers. Further calls start new ones."""
        self._pool.close()

    def add(
        self,
        paths: Paths,
        *,
        id: str | None = None,
        replace_other: bool = False,
        on_each: Callable[[Addition], object] | None = None,
        **labels: Unpack[LabelChanges],
    ) -> list[Addition]:
        """Index files, folders or manifests. A bad file gives a failed `Addition`, not an exception."""
        changes = _checked(labels)
        requests = (
            [
                replace(
                    request,
                    path=request.path.absolute(),
                    id=request.id if id is None else id,
                    labels={**changes, **request.labels},
                    overwrite=replace_other and bool(id or request.id),
                )
                for request in requests_for(listed, self.path)
            ]
            if (listed := _listed(paths))
            else []
        )
        if id is not None and len(requests) != 1:
            raise CcddError(f"An id names one file, and there are {len(requests)}.")
        additions = []
        for addition in self._library.add_files(requests, self._cores, self._pool.run):
            additions.append(addition)
            if on_each:
                on_each(addition)
        return additions

    def scan(self, path: AnyPath) -> Scan:
        """What one file holds. A bad file gives the outcome "unreadable", not an exception."""
        [scan] = self._scan([Path(path)])
        return scan

    def scan_all(self, paths: Paths) -> Iterator[Scan]:
        """Scan files and folders side by side, and yield each result as it is done."""
        return self._scan(files_in(listed) if (listed := _listed(paths)) else [])

    def find(self, picture: AnyPath, top: int = DEFAULT_TOP) -> Finding:
        """The references, and the moments in them, that a picture file shows."""
        [finding] = find_files(self.path, [Path(picture).absolute()], top, run=self._pool.run)
        return replace(finding, query=str(picture))

    def watch(self) -> Watcher:
        """For one video whose frames you decode yourself."""
        return Watcher(open_searcher(self.path))

    def references(self) -> list[Reference]:
        """All of them, by id."""
        return self._library.references()

    def reference(self, id: str) -> Reference | None:
        return self._library.reference(id)

    def relabel(self, id: str, **labels: Unpack[LabelChanges]) -> Reference:
        changes = _checked(labels)
        return self._library.relabel(id, lambda old: replace(old, **changes))

    def remove(self, *ids: str) -> None:
        """All of these, or none if one is unknown."""
        self._library.remove(ids)

    def info(self) -> Summary:
        return summarise(open_store(self.path))

    def duplicates(self, *ids: str) -> list[Overlap]:
        """The footage that these references share with others, or all that is shared."""
        return find_overlaps(open_store(self.path), ids, self._cores, run=self._pool.run)

    def merge(self, others: Paths) -> list[Addition]:
        """Copy in the references of other indexes. Nothing is decoded, and nothing replaced."""
        return list(merge_indexes(self.path, listed)) if (listed := _listed(others)) else []

    def compact(self) -> None:
        """Give back the disk that the index no longer needs."""
        # Idle workers would keep the old file on the disk.
        self.close()
        copying.compact(open_store(self.path))

    def backup(self, folder: AnyPath) -> None:
        """Copy the index as it is now to a new folder, which is an index too."""
        copying.back_up(open_store(self.path), Path(folder))

    def _scan(self, files: list[Path]) -> Iterator[Scan]:
        names = {str(file.absolute()): str(file) for file in files}
        scans = scan_files(self.path, list(map(Path, names)), self._cores, run=self._pool.run)
        for scan in scans:
            yield replace(scan, query=names[scan.query])


def open_index(
    path: AnyPath, *, create: bool = False, vocabulary: AnyPath | None = None, jobs: int | None = None
) -> Index:
    """With `create`, a missing index is made, with this `vocabulary` file or the built-in one.

    `jobs` is the number of cores to use; by default, all.
    """
    if create:
        create_library(
            Path(path).absolute(), None if vocabulary is None else Vocabulary.load(Path(vocabulary))
        )
    elif vocabulary is not None:
        raise ValueError("A vocabulary is for a new index: give create=True.")
    return Index(path, jobs=jobs)


def check_index(path: AnyPath) -> list[str]:
    """The faults of an index, which may be too damaged to open. A sound one has none."""
    return list(faults_of(Path(path)))


def restore_index(backup: AnyPath, path: AnyPath, *, replace: bool = False) -> Index:
    """Make an index from a backup. With `replace`, the one that is there is given up."""
    copying.restore(Path(backup), Path(path), replace=replace)
    return Index(path)


def _listed(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def _checked(labels: Mapping[str, Any]) -> dict[str, Any]:
    """A label of the wrong type would be stored, and trip whoever reads it."""
    changes = dict(labels)
    if "excluded_s" in changes:
        changes["excluded_s"] = tuple((float(start), float(end)) for start, end in changes["excluded_s"])
        if not all(0 <= start_s < end_s < math.inf for start_s, end_s in changes["excluded_s"]):
            raise ValueError("Each of excluded_s is a start and a later end, in seconds from 0 on.")
    for name, value in changes.items():
        if name not in LabelChanges.__annotations__:
            raise TypeError(
                f"There is no label '{name}'. They are {', '.join(LabelChanges.__annotations__)}."
            )
        if not isinstance(value, kind := type(getattr(Labels(), name))):
            raise TypeError(f"The label '{name}' is a {kind.__name__}, not {value!r}.")
    return changes
