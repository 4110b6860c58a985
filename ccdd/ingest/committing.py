"""The last step of adding: writes what was prepared to the index that is to hold it."""

import os
from dataclasses import replace

from ccdd.index import catalogue, writing
from ccdd.index.catalogue import Labels, Reference
from ccdd.index.entry import Entry
from ccdd.index.store import Store
from ccdd.ingest.jobs import Addition, Job, Outcome, Prepared


def commit(store: Store, prepared: Prepared) -> Addition:
    """Raises DuplicateIdError if another file has taken the id since it was planned."""
    job = prepared.job
    if prepared.entry:
        return _add(store, job, prepared.entry)
    # On a rerun this is nearly every file, and it need not wait for other writers.
    present = _present(store, job.id)
    if present and present.sha256 == prepared.sha256 and _same(present, _updated(present, prepared)):
        return _addition(job, "unchanged", present)
    with store.write() as transaction:
        present = catalogue.by_id(transaction, job.id)
        if present is None or present.sha256 != prepared.sha256:
            return Addition(
                job.request.path, "failed", f"reference '{job.id}' changed meanwhile. Add it again"
            )
        updated = _updated(present, prepared)
        catalogue.enter(transaction, catalogue.require(transaction, job.id)[0], updated)
    return _addition(job, "unchanged" if updated.labels == present.labels else "relabelled", updated)


def _add(store: Store, job: Job, entry: Entry) -> Addition:
    with store.turn():
        present = _present(store, job.id)
        labels = _labels(present.labels, job) if present else replace(_labels(Labels(), job), revision=0)
        reference = replace(entry.reference, id=job.id, labels=labels)
        writing.add(store, replace(entry, reference=reference), overwrite=job.request.overwrite)
    outcome: Outcome = "replaced" if present and present.sha256 != reference.sha256 else "added"
    return replace(_addition(job, outcome, reference), seconds=reference.seconds)


def _present(store: Store, reference_id: str) -> Reference | None:
    with store.read() as transaction:
        return catalogue.by_id(transaction, reference_id)


def _labels(old: Labels, job: Job) -> Labels:
    return writing.revised(old, replace(old, **job.request.labels))


def _updated(present: Reference, prepared: Prepared) -> Reference:
    """When a reference's source is gone, the same bytes at another path take its place."""
    job, stamp = prepared.job, prepared.stamp
    updated = replace(present, labels=_labels(present.labels, job))
    # Unlike Path.exists, this does not raise where the old folder is closed to us.
    if stamp and (
        job.source == present.source or job.request.overwrite or not os.access(present.source, os.F_OK)
    ):
        return replace(updated, source=job.source, source_bytes=stamp.size_bytes, source_stamp=stamp.times)
    return updated


def _same(one: Reference, other: Reference) -> bool:
    return (one.labels, one.source, one.source_stamp) == (other.labels, other.source, other.source_stamp)


def _addition(job: Job, outcome: Outcome, reference: Reference) -> Addition:
    """Flaws are told on every run, so that the last one lists them all."""
    warning = job.warning
    if not reference.keyframe_count:
        warning = "it has too little picture to be found"
    elif not reference.complete:
        warning = "part of it is damaged or missing; the rest was indexed"
    elif outcome == "replaced" and reference.labels.excluded_s:
        warning = "it keeps the excluded parts of its earlier version. Check that their times still hold"
    return Addition(job.request.path, outcome, warning, id=reference.id)
