"""Cheap material for indexes: entries with random content, a small vocabulary and tiny videos."""

import functools
import hashlib
from dataclasses import replace

import cv2
import numpy as np

from ccdd.demo import footage
from ccdd.features.signature import POINT
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.entry import Entry, Recorder
from ccdd.index.keyframes import Keyframe
from ccdd.index.proxies import ProxyEncoder, proxy_size

SIZE_PX = (480, 270)
WORDS = 500


def random_keyframes(rng, count, word_count):
    keyframes = []
    for number in range(count):
        points = np.frombuffer(rng.bytes(POINT.itemsize * int(rng.integers(8, 40))), POINT).copy()
        points["word"] = np.sort(rng.integers(word_count, size=len(points)))
        keyframes.append(Keyframe(number * 0.5, points))
    return keyframes


def random_entry(reference_id, seed, keyframe_count=10, source=None):
    rng, records = np.random.default_rng(seed), []
    recorder = Recorder(records.append)
    for keyframe in random_keyframes(rng, keyframe_count, WORDS):
        recorder.keyframe(keyframe)
    recorder.proxy_chunk(_black_chunk())
    recorder.preview(0, rng.bytes(3000))
    recorder.attachment("notes", rng.bytes(20))
    recorder.finish()
    source = source or f"/videos/{reference_id}.mp4"
    return Entry(
        Reference(reference_id, source, f"{seed:x}".ljust(64, "-"), 0.2, SIZE_PX, keyframe_count, 25, 5),
        records,
    )


@functools.cache
def _black_chunk():
    encoder = ProxyEncoder(proxy_size(SIZE_PX), 25)
    encoder.add(0, np.zeros(proxy_size(SIZE_PX)[::-1], np.uint8))
    return encoder.finish(0.2)[0]


@functools.cache
def small_vocabulary():
    """Every so-manyth word of the default one."""
    full = Vocabulary.load()
    kept = np.linspace(0, full.word_count - 1, WORDS).astype(int)
    return replace(
        full,
        cell_centres_cd=full.cell_centres_cd[:1],
        cell_w=np.zeros(WORDS, np.uint16),
        **{name: getattr(full, name)[kept] for name in ("centres_wd", "medians_w32", "idf_w")},
    )


def tiny_video(path, seed, seconds=0.4):
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = (
        cv2.resize(frame, (160, 90), interpolation=cv2.INTER_AREA) for frame in footage.clip(seed, seconds)
    )
    return footage.write(path, frames)


def holdings(store):
    """Each reference's file hash, labels and a digest of all its records, by id."""
    with store.read() as transaction:
        entries = (Entry.stored(transaction, name) for name in catalogue.ids(transaction))
        return {entry.reference.id: summary_of(entry) for entry in entries}


def summary_of(entry):
    digest = hashlib.sha256(b"".join(key + value for key, value in sorted(entry.records))).hexdigest()
    return entry.reference.sha256, entry.reference.labels, digest
