"""The files of references that came over HTTP. They lie beside the index, and give its exhibits colour."""

import contextlib
import fcntl
import functools
import uuid
from collections.abc import Iterator
from pathlib import Path

from ccdd.cluster.library import Library
from ccdd.index.catalogue import Reference
from ccdd.index.folder import locked
from ccdd.ingest import planning

FOLDER_NAME = "originals"


class Originals:
    """A file is marked while its fate is open, so that no crash leaves one that nothing knows of."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.folder = library.path.resolve() / FOLDER_NAME
        self._marks = self.folder / "unsettled"

    @contextlib.contextmanager
    def new_path(self) -> Iterator[Path]:
        path = self.folder / uuid.uuid4().hex
        self._marks.mkdir(parents=True, exist_ok=True)
        with self._marked(path):
            yield path

    def in_doubt(self, reference: Reference | None) -> contextlib.AbstractContextManager[object]:
        """For a block that may remove or replace the reference. Users' own files are never touched."""
        is_ours = reference and Path(reference.source).parent == self.folder and self._marks.is_dir()
        return self._marked(Path(reference.source)) if reference and is_ours else contextlib.nullcontext()

    def settle(self) -> None:
        """Delete the marked files that are no reference's source, except those still being worked on."""
        for mark in self._marks.glob("*"):
            with contextlib.suppress(OSError), locked(mark, fcntl.LOCK_EX | fcntl.LOCK_NB):
                look_up = functools.partial(planning.look_up, ids=(), stems=[mark.name])
                if not any(self._library.read_all(look_up)):
                    (self.folder / mark.name).unlink(missing_ok=True)
                mark.unlink()

    @contextlib.contextmanager
    def _marked(self, path: Path) -> Iterator[None]:
        mark = self._marks / path.name
        with mark.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            try:
                yield
            finally:
                # A settling may have taken it between its making and its locking.
                mark.touch()
