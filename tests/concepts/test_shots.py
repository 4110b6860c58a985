"""Cuts, given lists and keyframes."""

import gc
import itertools
from types import SimpleNamespace

import av
import numpy as np
import pytest
import scenedetect

from ccdd.concepts.cuts import with_cuts
from ccdd.concepts.keyframes import MOST_CANDIDATES, typical
from ccdd.concepts.shot_list import ListedShot, read_shot_list
from ccdd.concepts.tagging import tag_file
from ccdd.demo import footage
from ccdd.sheets import SheetError
from tests.concepts.scenes import slides


def told(tagging):
    return [(*shot[:2], tagging.concepts[np.argmax(shot.probabilities)]) for shot in tagging.shots]


def listed(*spans):
    return [ListedShot(*span, line) for line, span in enumerate(spans, 1)]


def test_cuts_are_found_to_the_frame_in_moving_footage(model, references):
    assert [shot[:2] for shot in tag_file(model, references / "alpha.mp4").shots] == [(0, 4), (4, 8), (8, 12)]


@pytest.mark.parametrize(
    ("fps", "frame_counts", "expected"),
    [
        (1, [("reeds", 1), ("bars", 1), ("reeds", 1)], [(0, 1, "reeds"), (1, 2, "bars"), (2, 3, "reeds")]),
        (25, [("bars", 1)], [(0, 0.04, "bars")]),
        (25, [("bars", 10), ("reeds", 1)], [(0, 0.4, "bars"), (0.4, 0.44, "reeds")]),
    ],
)
def test_slide_shows_and_last_frames_have_their_shots(model, tmp_path, fps, frame_counts, expected):
    assert told(tag_file(model, footage.write(tmp_path / "a.mp4", slides(frame_counts), fps=fps))) == expected


def test_asking_the_detector_less_often_changes_none_of_its_verdicts():
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(1000, 4, 4, 3)) * rng.choice([0, 3, 10, 30, 90], (1000, 1, 1, 1))
    pictures = abs((steps.cumsum(axis=0) % 510) - 255).astype(np.uint8)
    detector = scenedetect.AdaptiveDetector(min_scene_len=0)
    expected = [
        cut.frame_num
        for number, bgr in enumerate([*pictures, pictures[-1], pictures[-1]])
        for cut in detector.process_frame(scenedetect.FrameTimecode(number, 25.0), bgr)
    ]
    frames = (SimpleNamespace(bgr=bgr, frame=SimpleNamespace(time_s=0)) for bgr in pictures)
    found = [number for number, (_, is_cut) in enumerate(with_cuts(frames)) if is_cut]
    assert len(expected) > 30 and [number for number in found if number > 2] == [n for n in expected if n > 2]


def test_black_bars_change_no_concept(model, tmp_path):
    frames = (np.pad(rgb, ((0, 0), (200, 200), (0, 0))) for rgb in slides([("reeds", 5)]))
    (shot,) = tag_file(model, footage.write(tmp_path / "a.mp4", frames)).shots
    assert shot.probabilities[2] > 0.7


def test_a_shot_that_changes_is_scored_by_the_time_that_each_part_takes(model, tmp_path):
    video = footage.write(tmp_path / "a.mp4", slides([("reeds", 30), ("bars", 10)]), fps=5)
    reeds, bars, whole = (
        np.array(tag_file(model, video, listed(span)).shots[0].probabilities)
        for span in [(0, 6), (6, 8), (0, 8)]
    )
    assert whole == pytest.approx(0.75 * reeds + 0.25 * bars, abs=0.07)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_bic_finds_how_many_layouts_there_are(count):
    rng = np.random.default_rng(count)
    kinds = np.arange(12) % count
    layouts = rng.normal(0, 150, (count, 12))[kinds] + rng.normal(0, 10, (12, 12))
    chosen, shares = zip(*typical(layouts.astype(np.float32), 4), strict=True)
    assert sorted(kinds[list(chosen)]) == list(range(count))
    assert shares == pytest.approx([1 / count] * count)


@pytest.mark.parametrize("frame_counts", [[("bars", 600)], [("bars", 6), ("reeds", 6)] * 50])
def test_few_frames_are_held_however_long_the_shot_or_the_video(model, tmp_path, monkeypatch, frame_counts):
    def held():
        return sum(type(thing) is av.VideoFrame for thing in gc.get_objects())

    def counting(pictures):
        if next(calls) % 33 == 0:
            counts.append(held())
        return np.zeros((len(pictures), 3))

    video = footage.write(tmp_path / "a.mp4", slides(frame_counts), fps=5)
    monkeypatch.setattr(type(model), "probabilities", staticmethod(counting))
    calls, counts = itertools.count(), []
    gc.collect()
    # Workers collect rarely, so a frame in a reference cycle is as good as lost.
    gc.disable()
    try:
        before = held()
        tag_file(model, video)
    finally:
        gc.enable()
    assert 0 < max(counts) - before <= MOST_CANDIDATES + 12


def test_listed_shots_may_overlap_leave_gaps_or_lie_within_a_frame(model, video):
    tagging = tag_file(model, video, listed((0.5, 1.9), (1, 1.5), (1.99, 2.1), (2.501, 2.502), (3.2, 4.5)))
    assert [concept for *_, concept in told(tagging)] == ["reeds", "reeds", "bars", "bars", "beams"]
    assert tag_file(model, video, listed((0, 1))).complete


@pytest.mark.parametrize("spans", [[(0, 1), (4.5, 5)], [(0, 1), (1, 100)]])
def test_a_list_that_outruns_the_video_is_an_error(model, video, spans):
    assert "it ends at 4.00 s, but line 2" in tag_file(model, video, listed(*spans)).error


def test_pyscenedetects_own_list_is_read(video, tmp_path):
    with (tmp_path / "scenes.csv").open("w") as file:
        scenedetect.write_scene_list(file, scenedetect.detect(str(video), scenedetect.AdaptiveDetector()))
    assert [shot[:2] for shot in read_shot_list(tmp_path / "scenes.csv")] == [(0, 2), (2, 3.2), (3.2, 4)]


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n0,2.5\n2.5,64\n",
        "\ufeffShots of reel 1;;\r\nNote;Out;In\r\nb;64;2,5\r\n;;\r\na;2,5;0\r\n",
        "Start Timecode\tEnd Timecode\n00:00:00.000\t00:00:02.500\n00:00:02.500\t00:01:04.000",
        "\n0,2.5,\n\n2.5,64,\n",
        "0;2,5\n2,5;64\n",
        '"0","2,5"\n"2,5","64"\n',
        "0:00  0:02.5\n0:02.5 1:04\n",
    ],
)
def test_lists_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "shots.csv").write_bytes(text.encode())
    assert [shot[:2] for shot in read_shot_list(tmp_path / "shots.csv")] == [(0, 2.5), (2.5, 64)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end\n", "lists no shots"),
        ("start,end\n0,1\n3,2\n", "line 3: end '2' is not after start '3'"),
        ("0,1\n2,soon\n", "line 2: end 'soon' is not a time"),
        ("start,duration\n0,1\n", "lacks end"),
        ("Start Frame,End Frame\n1,50\n", "lacks start, end"),
        ("1,0,2\n2,2,4\n", "lacks start, end"),
    ],
)
def test_an_unclear_list_is_refused(tmp_path, text, cause):
    (tmp_path / "shots.csv").write_text(text)
    with pytest.raises(SheetError, match=cause):
        read_shot_list(tmp_path / "shots.csv")
