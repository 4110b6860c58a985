"""The costly step of adding. It opens no index, so any process on any machine may do it."""

import hashlib
import os
from dataclasses import asdict, replace
from pathlib import Path

from ccdd.errors import UnreadableVideoError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index.catalogue import Reference
from ccdd.index.entry import Entry, Recorder, provenance
from ccdd.ingest.entries import read_video
from ccdd.ingest.jobs import Job, Prepared, Stamp
from ccdd.ingest.photos import record_photo
from ccdd.ingest.spool import Spool
from ccdd.video.photo import is_photo


def prepare(job: Job, vocabulary: Vocabulary, spool_folder: Path, threads: int = 1) -> Prepared:
    """A bad file gives a failure, not an exception. An entry's records are a `Spool` in that folder."""
    try:
        return _prepare(job, vocabulary, Spool.new(spool_folder), threads)
    except UnreadableVideoError as error:
        return Prepared(job, failure=str(error))
    except OSError as error:
        return Prepared(job, failure=str(error.strerror).lower())


def _prepare(job: Job, vocabulary: Vocabulary, spool: Spool, threads: int) -> Prepared:
    path = job.request.path
    with path.open("rb") as file, spool.filling() as append:
        stamp = Stamp.of(before := os.fstat(file.fileno()))
        # Hashing comes last where it can, so that a large file which is no video is not read whole.
        sha256 = hashlib.file_digest(file, "sha256").hexdigest() if job.known else ""
        if sha256 in job.known:
            return Prepared(replace(job, id=job.known[sha256]), stamp, sha256)
        if job.refusal:
            return Prepared(job, failure=job.refusal)
        recorder = Recorder(append)
        if is_photo(path):
            measures = record_photo(path, vocabulary, recorder)
        else:
            measures = read_video(path, vocabulary, recorder, threads)
        recorder.finish()
        sha256 = sha256 or hashlib.file_digest(file, "sha256").hexdigest()
        after = path.stat()
        if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            raise UnreadableVideoError("it changed while it was being read. Add it again once it is whole")
    reference = Reference(
        id=job.id,
        source=job.source,
        sha256=sha256,
        keyframe_count=recorder.keyframe_count,
        source_bytes=stamp.size_bytes,
        source_stamp=stamp.times,
        **asdict(measures),
    )
    return Prepared(job, stamp, sha256, Entry(reference, spool, provenance(vocabulary)))
