"""Adds files to an index: the calling process plans, workers prepare, and the calling process commits."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ccdd.errors import DuplicateIdError
from ccdd.index import folder
from ccdd.index.store import Store, naming_errors, open_store
from ccdd.ingest import committing, planning
from ccdd.ingest.jobs import Addition as Addition
from ccdd.ingest.jobs import Job, Prepared, Request
from ccdd.ingest.planning import LookUp
from ccdd.ingest.spool import Spool
from ccdd.workers import Runner, cores_per_job, run_jobs

Commit = Callable[[Prepared], Addition]


def add_files(
    store: Store, files: Sequence[Path | Request], cores: int = 1, run: Runner = run_jobs
) -> Iterator[Addition]:
    """What became of each file, as it is done. A bad file fails alone."""
    return add_through(
        files,
        functools.partial(planning.look_up, store),
        functools.partial(prepare_here, store.path, cores=cores, run=run),
        functools.partial(committing.commit, store),
    )


def add_through(
    files: Sequence[Path | Request],
    look_up: LookUp,
    prepare_all: Callable[[list[Job]], Iterable[Prepared]],
    commit: Commit,
) -> Iterator[Addition]:
    """The course of an addition, wherever the references are kept and the files are decoded."""
    requests = [file if isinstance(file, Request) else Request(file) for file in files]
    for may_defer in (True, False):
        plan = planning.plan(requests, look_up, may_defer=may_defer)
        yield from (_commit(prepared, look_up, commit) for prepared in plan.settled)
        if plan.jobs:
            yield from (_commit(prepared, look_up, commit) for prepared in prepare_all(plan.jobs))
        if not (requests := plan.deferred):
            return


def prepare_here(index: Path, jobs: list[Job], cores: int = 1, run: Runner = run_jobs) -> Iterator[Prepared]:
    """On this machine, with this index's vocabulary. An entry lasts until the next one is asked for."""
    with naming_errors(index), folder.scratch(index) as spool_folder:
        work = functools.partial(_prepare, index, spool_folder, cores_per_job(cores, len(jobs)))
        for prepared in run(work, jobs, cores, on_failure=lambda job, cause: Prepared(job, failure=cause)):
            yield prepared
            if prepared.entry and isinstance(prepared.entry.records, Spool):
                prepared.entry.records.discard()


def _prepare(index: Path, spool_folder: Path, threads: int, job: Job) -> Prepared:
    # Only workers need the decoder.
    from ccdd.ingest.preparing import prepare

    return prepare(job, open_store(index).vocabulary, spool_folder, threads)


def _commit(prepared: Prepared, look_up: LookUp, commit: Commit) -> Addition:
    request = prepared.job.request
    if prepared.failure:
        return Addition(request.path, "failed", prepared.failure)
    while True:
        try:
            return commit(prepared)
        except DuplicateIdError as error:
            # Another writer has given the id to a namesake meanwhile.
            jobs = planning.plan([request], look_up).jobs
            if not jobs or jobs[0].id == prepared.job.id:
                return Addition(request.path, "failed", str(error))
            prepared = replace(prepared, job=jobs[0])
