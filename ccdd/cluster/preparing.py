"""Preparing references in processes that cannot open the index, and may not share a disk with it."""

import functools
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ccdd.cluster.running import threads_per_job
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import folder
from ccdd.ingest.jobs import Job, Prepared
from ccdd.workers import Runner

_vocabulary_of = functools.lru_cache(maxsize=1)(Vocabulary.from_bytes)


def prepare_anywhere(vocabulary: Vocabulary, cores: int, run: Runner, jobs: list[Job]) -> Iterator[Prepared]:
    threads = threads_per_job(run, cores, len(jobs))
    work = functools.partial(_prepare, vocabulary.to_bytes(), threads)
    return run(work, jobs, cores, on_failure=lambda job, cause: Prepared(job, failure=cause))


def _prepare(vocabulary: bytes, threads: int, job: Job) -> Prepared:
    from ccdd.ingest.preparing import prepare

    with folder.scratch(Path(tempfile.gettempdir())) as spool_folder:
        prepared = prepare(job, _vocabulary_of(vocabulary), spool_folder, threads)
        entry = prepared.entry and replace(prepared.entry, records=list(prepared.entry.records))
    return replace(prepared, entry=entry)
