"""Tagging many files on all cores. Only the workers load the libraries, so start-up is paid once."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ccdd.concepts.results import Tagging
from ccdd.concepts.shot_list import ListedShot
from ccdd.workers import cores_per_job, run_jobs

if TYPE_CHECKING:
    from ccdd.concepts.model import Model


def tag_files(
    model: Path, paths: Sequence[Path], cores: int = 1, listed: Sequence[ListedShot] = ()
) -> Iterator[Tagging]:
    """Each file's tagging, as it is done. An unusable model is an error before any file is read."""
    work = functools.partial(_tag, model, listed, cores_per_job(cores, len(paths)))
    return run_jobs(work, paths, cores, on_failure=Tagging.failed)


@functools.cache
def worker_model(path: Path) -> "Model":
    """A worker lasts for one run, and reads its model once."""
    from ccdd.concepts import model_file

    return model_file.load(path)


def _tag(model: Path, listed: Sequence[ListedShot], threads: int, path: Path) -> Tagging:
    from ccdd.concepts.tagging import tag_file

    return tag_file(worker_model(model), path, listed, threads)
