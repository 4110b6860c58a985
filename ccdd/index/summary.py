"""An index in figures."""

from dataclasses import dataclass

import numpy as np

from ccdd.features.fsift import EXTRACTOR_VERSION
from ccdd.index import catalogue, writing
from ccdd.index.store import FORMAT_VERSION, Store


@dataclass(frozen=True, slots=True)
class Summary:
    format: int
    extractor_version: int
    vocabulary: str
    words: int
    references: int
    disabled: int
    unfindable: int
    """References with too little picture."""
    hours: float
    keyframes: int
    segments: int
    postings: int
    imbalance: float | None
    """How many times more postings a search reads than if all lists were equally long."""
    empty_words: int
    size_bytes: int
    free_bytes: int
    """The part of the file that holds nothing."""


def summarise(store: Store) -> Summary:
    vocabulary = store.vocabulary
    with store.read() as transaction:
        references = catalogue.references(transaction)
        segments = writing.read_segments(transaction).values()
        lengths_w = np.zeros(vocabulary.word_count)
        for segment in segments:
            lengths_w += np.diff(segment.starts_w)
        size_bytes = store.size_bytes
        free_bytes = max(0, size_bytes - transaction.used_bytes)
    postings = int(lengths_w.sum())
    return Summary(
        format=FORMAT_VERSION,
        extractor_version=EXTRACTOR_VERSION,
        vocabulary=vocabulary.fingerprint,
        words=vocabulary.word_count,
        references=len(references),
        disabled=sum(reference.labels.disabled for reference in references),
        unfindable=sum(not reference.keyframe_count for reference in references),
        hours=round(sum(reference.seconds for reference in references) / 3600, 6),
        keyframes=sum(reference.keyframe_count for reference in references),
        segments=len(segments),
        postings=postings,
        imbalance=round(len(lengths_w) * float(lengths_w @ lengths_w) / postings**2, 3) if postings else None,
        empty_words=int(np.count_nonzero(lengths_w == 0)),
        size_bytes=size_bytes,
        free_bytes=free_bytes,
    )
