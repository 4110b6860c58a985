from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ccdd.index import keyframes as records
from ccdd.index import segments
from ccdd.index.entry import Entry
from ccdd.index.keyframes import KEYFRAMES_PER_RECORD
from ccdd.index.segments import MARK_BITS, MERGE_FACTOR, Segment, merge
from tests.index.entries import random_keyframes

WORDS = 50
IDF = np.where(np.arange(WORDS) % 10, np.linspace(0.5, 3, WORDS), 0).astype(np.float32)
seeded = pytest.mark.parametrize("seed", range(10))


def random_references(rng):
    return {3 * n: random_keyframes(rng, rng.integers(1, 12), WORDS) for n in range(rng.integers(2, 8))}


def built(references):
    return merge([Segment.of_reference(number, frames, IDF) for number, frames in references.items()])


def postings(segment):
    frames = [
        (number, frame)
        for number, count in zip(segment.reference_r.tolist(), segment.frame_count_r.tolist(), strict=True)
        for frame in range(count)
    ]
    words = np.repeat(np.arange(WORDS), np.diff(segment.starts_w)).tolist()
    return [
        (word, *frames[tag >> MARK_BITS], code, tag % (1 << MARK_BITS))
        for word, code, tag in zip(words, segment.code_n.tolist(), segment.tag_n.tolist(), strict=True)
    ]


@seeded
def test_a_merge_posts_every_point_but_stop_words_by_word_and_frame(seed):
    references = random_references(np.random.default_rng(seed))
    found = postings(built(references))
    assert Counter(found) == Counter(
        (int(point["word"]), number, frame, int(point["code"]), int(point["mark"]))
        for number, keyframes in references.items()
        for frame, keyframe in enumerate(keyframes)
        for point in keyframe.points
        if IDF[point["word"]]
    )
    assert found == sorted(found, key=lambda posting: posting[:3])


@seeded
def test_merging_merges_equals_one_merge(seed):
    references = random_references(np.random.default_rng(seed))
    items, half = list(references.items()), len(references) // 2
    nested = merge([built(dict(items[:half])), built(dict(items[half:]))])
    assert nested.to_bytes() == built(references).to_bytes()


@seeded
def test_removal_equals_a_fresh_build(seed):
    rng = np.random.default_rng(seed)
    references = random_references(rng)
    live = rng.choice(list(references), rng.integers(1, len(references)), replace=False).tolist()
    fresh = built({number: frames for number, frames in references.items() if number in live})
    assert built(references).keeping(live.__contains__).to_bytes() == fresh.to_bytes()


def test_removing_all_leaves_a_segment_that_adds_nothing_to_a_merge():
    segment = built(random_references(np.random.default_rng(0)))
    assert merge([segment.keeping(lambda _: False), segment]).to_bytes() == segment.to_bytes()


def test_a_stored_segment_is_read_without_copying():
    segment = built(random_references(np.random.default_rng(0)))
    stored = segment.to_bytes()
    loaded = Segment.from_buffer(memoryview(stored))
    assert postings(loaded) == postings(segment)
    assert_array_equal(loaded.inverse_norm_f, segment.inverse_norm_f)
    assert np.shares_memory(loaded.code_n, np.frombuffer(stored, np.uint8))


def test_only_enough_segments_of_one_size_are_merged():
    def due(*sizes):
        columns = [np.broadcast_to(np.uint32(0), size) for size in sizes]
        return segments.due_for_merging({bytes([i]): Segment(*[c] * 6) for i, c in enumerate(columns)})

    large = segments.SMALLEST_TIER_POSTINGS * MERGE_FACTOR * 2
    assert due(large, *[10] * (MERGE_FACTOR - 1)) == []
    assert due(large, *[10] * MERGE_FACTOR) == [bytes([i + 1]) for i in range(MERGE_FACTOR)]
    assert due(*[segments.FULL_POSTINGS] * MERGE_FACTOR) == []


@pytest.mark.parametrize("count", [1, KEYFRAMES_PER_RECORD, 2 * KEYFRAMES_PER_RECORD + 3])
def test_keyframes_come_back_from_their_records(count):
    keyframes = random_keyframes(np.random.default_rng(count), count, WORDS)
    packed = [record.value for record in Entry.of(None, keyframes, []).records]
    for frame, keyframe in enumerate(keyframes):
        record, position = divmod(frame, KEYFRAMES_PER_RECORD)
        unpacked = records.unpack(memoryview(packed[record]), position)
        assert unpacked.time_s == keyframe.time_s
        assert_array_equal(unpacked.points, keyframe.points)
