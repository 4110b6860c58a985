"""Every odd file has its outcome, as a query and as a reference."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from ccdd.index import writing
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from ccdd.matching.scan import scan_file
from ccdd.matching.searcher import IndexSearcher
from ccdd.video.excerpt import frame_at
from tests.video import odd_files
from tests.video.odd_files import COPIES, UNREADABLE, encode, with_hole

UPRIGHT = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def here(work, jobs, processes, on_failure):
    return map(work, jobs)


@pytest.fixture(scope="module")
def searcher(index):
    with IndexSearcher(index) as searcher:
        yield searcher


@pytest.fixture(scope="module")
def spare_store(tmp_path_factory):
    return create_store(tmp_path_factory.mktemp("spare"))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("plain") / "plain.mp4", encode("mp4"))


@pytest.fixture(scope="module", params=COPIES)
def odd(request, tmp_path_factory):
    folder, odd = tmp_path_factory.mktemp("odd"), COPIES[request.param]
    return saved(folder / request.param, odd.make(folder)), odd


def saved(path, data):
    path.write_bytes(data)
    return path


def assert_one_copy(scan, query_s, reference_s, tolerance_s):
    [copy] = scan.copies
    edges_s = [copy.query_start, copy.query_end, copy.reference_start, copy.reference_end]
    assert edges_s == pytest.approx([*query_s, *reference_s], abs=tolerance_s)
    np.testing.assert_allclose(copy.placement, UPRIGHT, atol=0.1)


def test_as_a_query(odd, searcher, monkeypatch):
    path, odd = odd
    monkeypatch.chdir(path.parent)
    scan = scan_file(searcher, Path(path.name))
    assert (scan.outcome, scan.complete) == ("match", odd.complete)
    assert_one_copy(scan, (0, odd.end_s - odd.start_s), (odd.start_s, odd.end_s), odd.tolerance_s)


def test_as_a_reference(odd, spare_store, plain):
    path, odd = odd
    [addition] = add_files(spare_store, [path], run=here)
    try:
        with IndexSearcher(spare_store.path) as searcher:
            scan = scan_file(searcher, plain)
    finally:
        writing.remove(spare_store, [addition.id])
    assert (addition.outcome, addition.remark is None) == ("added", odd.complete)
    assert_one_copy(scan, (odd.start_s, odd.end_s), (0, odd.end_s - odd.start_s), odd.tolerance_s)


@pytest.mark.parametrize(
    "name", ["rotated.mp4", "transposed.mp4", "anamorphic.mp4", "pq_10bit.mp4", "hlg_10bit.mp4"]
)
def test_colour_is_as_a_player_shows_it(name, tmp_path):
    rgb = frame_at(saved(tmp_path / name, COPIES[name].make(tmp_path)), 0).rgb(320)
    truth = odd_files.pictures()[0]
    # Blurring forgives the coarse colour of video.
    assert cv2.absdiff(cv2.blur(rgb, (15, 15)), cv2.blur(truth, (15, 15))).mean() < 12


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_without_video_is_named_with_its_cause(name, searcher, spare_store, tmp_path):
    make, cause = UNREADABLE[name]
    scan = scan_file(searcher, path := saved(tmp_path / name, make()))
    [addition] = add_files(spare_store, [path], run=here)
    assert (scan.outcome, addition.outcome) == ("unreadable", "failed")
    assert cause in scan.error
    assert cause in addition.remark


def test_a_pipe_is_refused_without_waiting(searcher, spare_store, tmp_path):
    os.mkfifo(path := tmp_path / "pipe.mp4")
    assert scan_file(searcher, path).error == "it is not a regular file"
    assert [addition.outcome for addition in add_files(spare_store, [path], run=here)] == ["failed"]


def unrelated(container, **how):
    return encode(container, change=lambda rgb: 255 - rgb[::-1], **how)


@pytest.mark.parametrize(
    ("make", "outcome"),
    [
        (lambda: unrelated("matroska"), "clean"),
        (lambda: unrelated("matroska", numbers=[*range(50), *range(150, 200)], sound_s=8), "clean"),
        (lambda: unrelated("mpegts", muxing={"muxrate": "4000000"}), "clean"),
        (lambda: encode("mp4", change=np.zeros_like), "inconclusive"),
        (lambda: unrelated("mp4", numbers=range(1)), "inconclusive"),
        (lambda: with_hole(unrelated("matroska")), "inconclusive"),
        (lambda: with_hole(unrelated("avi", **odd_files.MJPEG), 70, 75), "inconclusive"),
        (lambda: with_hole(unrelated("mov", **odd_files.MJPEG), 70, 75), "inconclusive"),
        (lambda: unrelated("flv") + encode("flv"), "inconclusive"),
        (lambda: unrelated("mpegts") + encode("mpegts", **odd_files.MPEG2), "inconclusive"),
    ],
    ids=[
        "whole",
        "held",
        "padded",
        "black",
        "one frame",
        "mkv hole",
        "avi hole",
        "mov hole",
        "flv tail",
        "new codec",
    ],
)
def test_what_was_not_examined_is_never_clean(make, outcome, searcher, tmp_path):
    assert scan_file(searcher, saved(tmp_path / "video", make())).outcome == outcome


def test_sound_before_the_picture_is_told(searcher, tmp_path):
    path = saved(tmp_path / "a.mkv", COPIES["sound_first.mkv"].make(tmp_path))
    assert scan_file(searcher, path).picture_delay == pytest.approx(1.6, abs=0.05)
