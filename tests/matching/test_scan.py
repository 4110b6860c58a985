"""From a file to its copies, on rendered footage and real codecs."""

import itertools
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.demo.footage import FPS, HEIGHT, WIDTH
from ccdd.index import writing
from ccdd.index.store import create_store, open_store
from ccdd.ingest.adding import add_files
from ccdd.matching import maps, slices
from ccdd.matching.detector import Detector
from ccdd.matching.events import Copy
from ccdd.matching.scan import scan_file
from ccdd.matching.searcher import IndexSearcher
from ccdd.matching.stages import Stages
from ccdd.video.source import open_file
from ccdd.video.tape import Tape

FAST = {"preset": "ultrafast", "crf": "24", "g": "50", "bf": "2"}


def part(seed, start_s, end_s):
    return list(itertools.islice(footage.clip(seed, end_s), round(start_s * FPS), None))


def other(seconds, seed=90):
    return list(footage.clip(seed, seconds))


@pytest.fixture
def scan(index, tmp_path):
    def scan(*pieces, against=index, options=FAST, **settings):
        query = footage.write(tmp_path / "query.mp4", itertools.chain(*pieces), options=options)
        with IndexSearcher(against) as searcher:
            return scan_file(searcher, query, **settings)

    return scan


@pytest.fixture
def index_of(tmp_path):
    def index_of(**clips):
        store = create_store(tmp_path / "own")
        for name, frames in clips.items():
            (addition,) = add_files(store, [footage.write(tmp_path / f"{name}.mp4", frames, options=FAST)])
            assert addition.outcome == "added"
        return store.path

    return index_of


def assert_copies(result, *expected, within_s=0.045):
    """Each expected copy is (reference, query start, query end, reference start, reference end)."""
    assert [copy.reference for copy in result.copies] == [name for name, *_ in expected]
    for copy, (_, *edges) in zip(result.copies, expected, strict=True):
        found = [copy.query_start, copy.query_end, copy.reference_start, copy.reference_end]
        assert found == pytest.approx(edges, abs=within_s)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"excluded_s": ((4.0, 6.0),)}, [("a", 1, 4, 1, 4), ("a", 6, 10, 6, 10)]),
        ({"excluded_s": ((0.0, 3.0), (2.0, 5.0), (6.0, 7.0))}, [("a", 7, 10, 7, 10)]),
        ({"excluded_s": ((0.5, 11.0),)}, []),
        ({"disabled": True}, []),
    ],
)
def test_what_is_excluded_or_disabled_is_not_claimed(scan, index_of, labels, expected):
    index = index_of(a=part(1, 0, 12))
    writing.relabel(open_store(index), "a", lambda present: replace(present, **labels))
    assert_copies(scan(other(1), part(1, 1, 10), other(1), against=index), *expected)


def test_a_pan_that_goes_on_beyond_its_reference_is_claimed_only_where_the_reference_is(scan, index_of):
    wide = np.hstack([other(0.04, seed)[0] for seed in (71, 72, 73)])
    pan = [wide[:, left : left + WIDTH].copy() for left in range(0, 2 * 14 * FPS, 2)]
    result = scan(pan, against=index_of(pan=pan[3 * FPS : 9 * FPS]))
    assert_copies(result, ("pan", 3, 9, 0, 6), within_s=0.1)


def test_a_held_still_that_is_cut_short_stays_within_its_reference():
    held = Copy("slide", 2.0, 12.0, 0.0, 1.0, 0.9, 1.0, False, ())
    cut = held.spanning(2.0, 4.0)
    assert (cut.reference_start, cut.reference_end) == (0.0, 0.2)


def filmed(frames):
    screen = np.float32([[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]])
    for number, frame in enumerate(frames):
        shake = 9 * np.sin(np.array([1.9, 2.6]) * number / FPS)
        seen = np.float32(np.add([[60, 40], [590, 20], [570, 345], [85, 320]], shake))
        slanted = cv2.warpPerspective(frame, cv2.getPerspectiveTransform(screen, seen), (WIDTH, HEIGHT))
        yield cv2.convertScaleAbs(cv2.GaussianBlur(slanted, (0, 0), 1.2), alpha=0.8, beta=8 * np.sin(number))


def covered(frames):
    for frame in footage.inset(footage.clip(91, 10), frames, scale=0.45, at=0.3):
        yield cv2.putText(frame, "BREAKING NEWS", (30, 330), cv2.FONT_HERSHEY_DUPLEX, 2, (255, 255, 255), 5)


EDITS = {
    "plain": lambda frames: frames,
    "mirrored": footage.mirrored,
    "inset": lambda frames: footage.inset(frames, footage.clip(92, 10), scale=0.33),
    "cropped": lambda frames: (cv2.resize(frame[40:280, 150:577], (WIDTH, HEIGHT)) for frame in frames),
    "upside down": lambda frames: (frame[::-1, ::-1] for frame in frames),
    "dark": lambda frames: (frame // 6 for frame in frames),
    "filmed": filmed,
    "covered": covered,
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_found_to_the_frame(scan, edit):
    result = scan(other(1.4), EDITS[edit](part(2, 3, 8)), other(1.2))
    assert_copies(result, ("beta", 1.4, 6.4, 3, 8))
    (copy,) = result.copies
    assert (result.outcome, copy.speed, copy.mirrored) == ("match", 1, edit == "mirrored")
    assert 0.75 < copy.score <= 1


def test_the_placement_outlines_the_inset(scan):
    (copy,) = scan(footage.inset(part(1, 0, 3), other(3), scale=0.5, at=1.0)).copies
    np.testing.assert_allclose(copy.placement, [(0.5, 0.5), (1, 0.5), (1, 1), (0.5, 1)], atol=0.01)


@pytest.mark.parametrize("speed", [0.5, 1.25, 2.0])
def test_another_speed_is_measured(scan, speed):
    source = part(3, 2, 2 + 4 * speed)
    result = scan(other(1), (source[int(number * speed)] for number in range(4 * FPS)), other(1))
    assert_copies(result, ("gamma", 1, 5, 2, 2 + 4 * speed), within_s=0.09)
    assert result.copies[0].speed == pytest.approx(speed, rel=0.02)


def test_a_cut_inside_a_copy_makes_two_and_a_repeat_makes_another(scan):
    result = scan(part(1, 0, 3), part(1, 5, 8), part(1, 5, 8))
    assert_copies(result, ("alpha", 0, 3, 0, 3), ("alpha", 3, 6, 5, 8), ("alpha", 6, 9, 5, 8))


def test_a_split_screen_gives_each_copy(scan):
    tiles = zip(part(1, 0, 5), part(2, 4, 9), part(1, 6, 11), other(5), strict=True)
    result = scan(
        cv2.resize(np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]), (WIDTH, HEIGHT)) for four in tiles
    )
    found = sorted(
        (copy.reference, round(copy.reference_start), round(copy.reference_end)) for copy in result.copies
    )
    assert found == [("alpha", 0, 5), ("alpha", 6, 11), ("beta", 4, 9)]


def test_every_reference_that_holds_the_footage_is_reported(scan, index_of):
    shared = part(7, 0, 3)
    result = scan(shared, against=index_of(first=shared, second=other(1) + shared))
    assert_copies(result, ("first", 0, 3, 0, 3), ("second", 0, 3, 1, 4))


def test_a_whole_reference_is_one_copy_through_black_frames(scan, index_of):
    black = [np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 3 * FPS
    film = black[:FPS] + part(7, 0, 3) + black + part(8, 0, 2) + black[:FPS]
    assert_copies(scan(film, against=index_of(film=film)), ("film", 0, 10, 0, 10))


def test_another_take_in_the_same_studio_is_no_copy(scan, index_of):
    take = list(footage.shot(5, 1, 6, fixed_camera=True))
    studio = index_of(take=take)
    for action in (2, 3):
        assert scan(footage.shot(5, action, 6, fixed_camera=True), against=studio).outcome == "clean"
    assert_copies(
        scan(footage.shot(5, 2, 3, fixed_camera=True), take[25:], against=studio), ("take", 3, 8, 1, 6)
    )


def test_a_shared_logo_is_no_copy(scan, index_of):
    logo = itertools.repeat(other(0.04, seed=50)[0])
    channel = index_of(show=footage.inset(logo, part(7, 0, 4), scale=0.5, at=0))
    assert scan(footage.inset(logo, other(6), scale=0.5, at=0), against=channel).outcome == "clean"


def slide(seed, seconds):
    """A title on a painted template, over lines of random words."""
    rng, frame = np.random.default_rng(seed), np.full((HEIGHT, WIDTH, 3), 240, np.uint8)
    frame[:70] = other(0.04, seed=51)[0][:70]
    for row in range(5):
        words = " ".join(
            "".join(rng.choice(list("abcdefghiklmnoprstuw"), rng.integers(3, 9))) for _ in range(5)
        )
        cv2.putText(frame, words, (30, 120 + 50 * row), cv2.FONT_HERSHEY_DUPLEX, 1, (20, 20, 60), 2)
    return [frame] * round(seconds * FPS)


def test_a_still_is_a_copy_only_if_it_is_the_same_everywhere(scan, index_of):
    slides = index_of(slide=slide(1, 5))
    (copy,) = scan(other(1), slide(1, 3), other(1.5), against=slides).copies
    assert (copy.query_start, copy.query_end) == pytest.approx((1, 4), abs=0.045)
    assert scan(other(1), slide(2, 3), other(1.5), against=slides).outcome == "clean"


def test_a_still_that_leaves_the_index_while_on_air_still_ends(index_of, tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "CACHED_CHUNKS", 1)
    slides = index_of(slide=slide(1, 9))
    query = footage.write(tmp_path / "query.mp4", slide(1, 18), options=FAST)
    kinds = []
    with IndexSearcher(slides) as searcher, open_file(query) as source:
        tape = Tape(source)
        detector = Detector(searcher, tape)
        for keyframe in tape.keyframes():
            if events := detector.push(keyframe):
                writing.remove(open_store(slides), ["slide"])
            kinds += [event.kind for event in events]
        kinds += [event.kind for event in detector.finish()]
    assert kinds == ["started", "ended"]


def test_a_slide_show_is_one_copy(scan, index_of):
    show = slide(1, 5) + slide(2, 6) + slide(3, 4)
    result = scan(other(1), show[2 * FPS : -FPS], other(1), against=index_of(show=show))
    assert_copies(result, ("show", 1, 13, 2, 14), within_s=0.09)


def test_a_frozen_frame_of_moving_footage_is_no_copy(scan):
    assert scan(part(1, 2, 2.04) * 4 * FPS).outcome == "clean"


def test_an_empty_studio_that_someone_enters_is_no_copy(scan, index_of):
    empty = other(0.04, seed=52) * 4 * FPS
    visited = list(footage.inset(other(2), empty, scale=0.3, at=0.4))
    assert scan(empty[: 3 * FPS], visited, against=index_of(empty=empty)).outcome == "clean"


@pytest.mark.parametrize("decoy", ["painted", "flat"])
def test_other_pictures_on_the_key_frames_hide_nothing(scan, decoy):
    frames = part(2, 0, 8)
    frames[::50] = other(0.16) if decoy == "painted" else [np.zeros_like(frames[0])] * 4
    result = scan(frames, options={"preset": "veryfast", "g": "50", "sc_threshold": "0"})
    assert_copies(result, ("beta", 0, 8, 0, 8))


def test_a_second_video_track_is_examined(index, tmp_path):
    with av.open(str(tmp_path / "two.mkv"), "w") as container:
        streams = [
            container.add_stream("libx264", FPS, options=FAST, width=WIDTH, height=HEIGHT) for _ in range(2)
        ]
        for number, pair in enumerate(zip(other(3), part(3, 1, 4), strict=True)):
            for stream, rgb in zip(streams, pair, strict=True):
                frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
                frame.pts, frame.time_base = number, Fraction(1, FPS)
                container.mux(stream.encode(frame))
        for stream in streams:
            container.mux(stream.encode(None))
    with IndexSearcher(index) as searcher:
        assert_copies(scan_file(searcher, tmp_path / "two.mkv"), ("gamma", 0, 3, 1, 4))


def test_slices_find_what_one_pass_does(scan, monkeypatch):
    monkeypatch.setattr(slices, "SHORTEST_SLICE_S", 5)
    monkeypatch.setattr(slices, "OVERLAP_S", 3)
    result = scan(other(1), part(1, 0, 12), part(2, 2, 5), other(2), threads=3)
    assert_copies(result, ("alpha", 1, 13, 0, 12), ("beta", 13, 16, 2, 5))
    assert (result.complete, result.seconds) == (True, 18)


def test_without_the_proof_keyframes_alone_give_rough_edges(scan):
    result = scan(other(2), part(2, 3, 9), other(2), stages=Stages(dense_proof=False))
    assert_copies(result, ("beta", 2, 8, 3, 9), within_s=1.7)


@pytest.mark.parametrize(
    "frames", [[np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 75, other(1)], ids=["black", "brief"]
)
def test_too_little_picture_is_not_called_clean(scan, frames):
    assert scan(frames).outcome == "inconclusive"
