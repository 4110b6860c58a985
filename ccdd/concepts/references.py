"""The tags of references: made from their source files, kept in the index, and listed by concept."""

import functools
import hashlib
import heapq
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ccdd.arrays import F64
from ccdd.concepts.batch import worker_model
from ccdd.concepts.results import Tagging
from ccdd.index import attachments, catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.store import Store
from ccdd.workers import cores_per_job, run_jobs

ATTACHMENT = "tags"
LIKELY_FROM = 0.5
_TIME_COLUMNS = 2


@dataclass(frozen=True, slots=True, eq=False)
class Tags:
    """Stored as a line of JSON and then the table, which a listing reads without parsing."""

    model: str
    """The fingerprint of the model that made them."""
    concepts: list[str]
    table: F64
    """A row for each shot: its start, its end, and each concept's probability."""

    @classmethod
    def of(cls, tagging: Tagging, model: str) -> Self:
        rows = [(shot.start_s, shot.end_s, *shot.probabilities) for shot in tagging.shots]
        return cls(model, list(tagging.concepts), np.array(rows))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header, _, table = data.partition(b"\n")
        model, concepts = json.loads(header)
        return cls(model, concepts, np.frombuffer(table, "<f8").reshape(-1, _TIME_COLUMNS + len(concepts)))

    def to_bytes(self) -> bytes:
        return json.dumps([self.model, self.concepts]).encode() + b"\n" + self.table.astype("<f8").tobytes()

    def scores(self, concept: str) -> F64:
        return self.table[:, _TIME_COLUMNS + self.concepts.index(concept)]


class RankedShot(NamedTuple):
    reference: str
    start: float
    end: float
    score: float


def tag_references(
    model: Path, references: Sequence[Reference], cores: int = 1
) -> Iterator[tuple[Reference, Tagging]]:
    work = functools.partial(_tag, model, cores_per_job(cores, len(references)))
    return run_jobs(work, references, cores, on_failure=_failed)


def store_tags(reference: Reference, tags: Tags, store: Store) -> None:
    with store.write() as transaction:
        attachments.put(transaction, reference, ATTACHMENT, tags.to_bytes())


def tagged_by(model: str, store: Store) -> set[str]:
    return {reference_id for reference_id, tags in _all_tags(store) if tags and tags.model == model}


def likely_shot_counts(store: Store) -> tuple[Counter[str], int]:
    """For each concept, the shots that more likely than not show it; and how many references have no tags."""
    counts: Counter[str] = Counter()
    untagged = 0
    for _, tags in _all_tags(store):
        if tags is None:
            untagged += 1
        else:
            likely_c = (tags.table[:, _TIME_COLUMNS:] >= LIKELY_FROM).sum(axis=0)
            counts.update(dict(zip(tags.concepts, likely_c.tolist(), strict=True)))
    return counts, untagged


def best_shots(concept: str, count: int, store: Store) -> tuple[list[RankedShot], int]:
    """The best of this store, and how many of its references were not tagged for the concept."""
    best: list[RankedShot] = []
    untagged = 0
    floor = -1.0
    for reference_id, tags in _all_tags(store):
        if tags is None or concept not in tags.concepts:
            untagged += 1
            continue
        score_n = tags.scores(concept)
        for row in np.flatnonzero(score_n > floor):
            start_s, end_s = tags.table[row, :_TIME_COLUMNS].tolist()
            best.append(RankedShot(reference_id, start_s, end_s, float(score_n[row])))
        if len(best) >= 2 * count:
            best = best_first(best, count)
            floor = best[-1].score
    return best_first(best, count), untagged


def best_first(shots: Sequence[RankedShot], count: int) -> list[RankedShot]:
    return heapq.nsmallest(count, shots, key=lambda shot: (-shot.score, shot))


def _all_tags(store: Store) -> Iterator[tuple[str, Tags | None]]:
    with store.read() as transaction:
        for reference_id in catalogue.ids(transaction):
            stored = attachments.get(transaction, reference_id, ATTACHMENT)
            yield reference_id, None if stored is None else Tags.from_bytes(stored)


def _tag(model: Path, threads: int, reference: Reference) -> tuple[Reference, Tagging]:
    from ccdd.concepts.tagging import tag_file

    source = Path(reference.source)
    if not source.is_file():
        return _failed(reference, "the file is gone. Add it again from where it is now")
    tagging = tag_file(worker_model(model), source, threads=threads)
    if not tagging.error:
        with source.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != reference.sha256:
                return _failed(reference, "the file has changed since it was indexed. Add it again")
    return reference, tagging


def _failed(reference: Reference, cause: str) -> tuple[Reference, Tagging]:
    return reference, Tagging.failed(Path(reference.source), cause)
