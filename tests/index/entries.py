"""Index entries with random content, which cost no decoding."""

import numpy as np

from ccdd.features.signature import POINT
from ccdd.index.catalogue import Reference
from ccdd.index.entry import Entry
from ccdd.index.keyframes import Keyframe
from ccdd.index.proxies import ProxyEncoder, proxy_size

SIZE_PX = (480, 270)


def random_keyframes(rng, count, word_count):
    keyframes = []
    for number in range(count):
        points = np.frombuffer(rng.bytes(POINT.itemsize * int(rng.integers(8, 40))), POINT).copy()
        points["word"] = np.sort(rng.integers(word_count, size=len(points)))
        keyframes.append(Keyframe(number * 0.5, points))
    return keyframes


def random_entry(reference_id, seed, keyframe_count=10, source=None):
    keyframes = random_keyframes(np.random.default_rng(seed), keyframe_count, word_count=500)
    encoder = ProxyEncoder(proxy_size(SIZE_PX), 25)
    encoder.add(0, np.zeros(proxy_size(SIZE_PX)[::-1], np.uint8))
    chunks = encoder.finish(0.2)
    source = source or f"/videos/{reference_id}.mp4"
    reference = Reference(
        reference_id, source, f"{seed:064x}", 0.2, SIZE_PX, keyframe_count, 25, encoder.frame_count
    )
    return Entry.of(reference, keyframes, chunks)
