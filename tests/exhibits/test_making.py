import io
import itertools
import os
import shutil
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccdd.cluster.opening import open_library, open_searcher
from ccdd.demo import footage
from ccdd.errors import UnknownReferenceError, UnreadableVideoError
from ccdd.exhibits.making import make_exhibit
from ccdd.exhibits.sampling import LONGEST_CLIP_S, MOST_PASSAGES, samples
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from ccdd.matching.events import Copy

WHOLE = ((0, 0), (1, 0), (1, 1), (0, 1))
FAST = Copy("alpha", 1.0, 3.0, 2.0, 6.0, 1.0, 2.0, False, WHOLE)


@pytest.fixture(scope="module")
def upload(tmp_path_factory):
    """A second of other footage, then alpha from 2 s to 6 s at twice its speed."""
    frames = itertools.chain(footage.clip(9, 1), itertools.islice(footage.clip(1, 6), 50, None, 2))
    return footage.write(tmp_path_factory.mktemp("uploads") / "fast.mp4", frames)


def exhibit_of(index, upload, copy=FAST):
    with open_searcher(index) as searcher:
        return make_exhibit(searcher, open_library(index), upload, [copy])


def likeness(exhibit):
    """For each frame, how the upper halves of its two sides correlate."""
    (passage,) = exhibit.passages

    def side(grey, x, y, width, height):
        return cv2.resize(grey[y : y + height // 2, x : x + width], (64, 18), interpolation=cv2.INTER_AREA)

    with av.open(io.BytesIO(exhibit.mp4)) as container:
        greys = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    pairs = ((side(grey, *passage.query_box), side(grey, *passage.reference_box)) for grey in greys)
    return [np.corrcoef(left.ravel(), right.ravel())[0, 1] for left, right in pairs]


def test_both_sides_keep_step_at_another_speed(index, upload):
    exhibit = exhibit_of(index, upload)
    assert [(passage.seconds, passage.reference_from) for passage in exhibit.passages] == [(2, "original")]
    assert len(likeness(exhibit)) == 25 and min(likeness(exhibit)) > 0.95
    assert min(likeness(exhibit_of(index, upload, replace(FAST, speed=1.0)))) < 0.5


def test_the_index_stands_in_for_an_original_that_is_gone_or_is_another_file(references, upload, tmp_path):
    original = shutil.copy(references / "alpha.mp4", tmp_path / "alpha.mp4")
    list(add_files(create_store(tmp_path / "index"), [original]))

    def origin():
        exhibit = exhibit_of(tmp_path / "index", upload)
        assert min(likeness(exhibit)) > 0.9
        return exhibit.passages[0].reference_from

    os.utime(original, (0, 0))
    assert origin() == "original"
    original.write_bytes(original.read_bytes()[:-1] + b"?")
    assert origin() == "index"
    original.unlink()
    assert origin() == "index"


def test_a_reference_that_is_a_picture_stands_still_beside_the_query(tmp_path):
    frame = next(footage.clip(7, 1))
    cv2.imwrite(tmp_path / "poster.png", frame[..., ::-1])
    upload = footage.write(tmp_path / "slide.mp4", [frame] * 25)
    list(add_files(create_store(tmp_path / "index"), [tmp_path / "poster.png"]))
    for origin in ("original", "index"):
        exhibit = exhibit_of(tmp_path / "index", upload, Copy("poster", 0, 1, 0, 0, 1.0, 1.0, False, WHOLE))
        assert exhibit.passages[0].reference_from == origin and min(likeness(exhibit)) > 0.95
        (tmp_path / "poster.png").unlink(missing_ok=True)


def test_what_cannot_be_shown_is_an_error(index, upload):
    with pytest.raises(UnknownReferenceError):
        exhibit_of(index, upload, replace(FAST, reference="gone"))
    with pytest.raises(UnreadableVideoError):
        exhibit_of(index, upload, FAST.spanning(60, 62))


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9000), st.integers(2, 9000)), min_size=1, max_size=40))
def test_samples_lie_within_their_copies_and_fill_the_clip_but_no_more(spans_s):
    copies = [FAST.spanning(1.0 + start_s, 1.0 + start_s + length_s) for start_s, length_s in spans_s]
    parts = list(samples(copies))
    assert len(parts) <= MOST_PASSAGES
    total_s = sum(part.query_end - part.query_start for _, part in parts)
    assert total_s == pytest.approx(min(LONGEST_CLIP_S, sum(length_s for _, length_s in spans_s)), abs=0.01)
    for place, part in parts:
        assert copies[place].query_start <= part.query_start < part.query_end <= copies[place].query_end
        assert part.reference_start == pytest.approx(2 * part.query_start, abs=0.002)
