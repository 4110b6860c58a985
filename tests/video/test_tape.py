"""Sampling and rewinding give the same pictures as a plain decode, for each codec."""

import itertools

import cv2
import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.video import planner, tape
from ccdd.video.decoder import Decoder, all_pictures
from ccdd.video.source import open_file
from ccdd.video.tape import Tape

X265 = "log-level=error:keyint=40"
ENCODINGS = {
    "short.mp4": ("libx264", {"preset": "veryfast", "g": "50", "sc_threshold": "0"}),
    "long.mkv": ("libx264", {"preset": "veryfast", "g": "999", "sc_threshold": "0"}),
    "open.ts": ("libx264", {"preset": "veryfast", "x264-params": "keyint=30:open-gop=1:scenecut=0"}),
    "refresh.ts": ("libx264", {"preset": "veryfast", "x264-params": "keyint=30:intra-refresh=1:bframes=0"}),
    "interlaced.ts": ("libx264", {"preset": "veryfast", "g": "25", "flags": "+ildct+ilme"}),
    "reordered.avi": ("libx264", {"preset": "veryfast", "g": "60"}),
    "unstamped.h264": ("libx264", {"preset": "veryfast", "g": "60"}),
    "hevc.mp4": ("libx265", {"preset": "ultrafast", "x265-params": X265}),
    "mpeg2.ts": ("mpeg2video", {"g": "12", "bf": "2", "b": "1M", "flags": "+ildct+ilme"}),
    "vp9.webm": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "g": "75"}),
    "av1.mkv": ("libsvtav1", {"preset": "12", "g": "64"}),
    "intra.mkv": ("ffv1", {"g": "1"}),
}
SECONDS = 8


@pytest.fixture(scope="module")
def frames():
    return [cv2.resize(frame, (256, 144)) for frame in footage.clip(1, SECONDS)]


@pytest.fixture(params=ENCODINGS, scope="module")
def video(request, frames, tmp_path_factory):
    codec, options = ENCODINGS[request.param]
    path = footage.write(
        tmp_path_factory.mktemp("video") / request.param, frames, codec=codec, options=options
    )
    with open_file(path) as source:
        pictures = list(all_pictures(source))
        assert source.complete
    return path, pictures


def assert_same(pictures, truth):
    for picture in pictures:
        np.testing.assert_array_equal(picture.grey, truth[round(picture.time_s * footage.FPS)].grey)


def test_frames_are_timed_from_zero(video):
    times_s = [picture.time_s for picture in video[1]]
    np.testing.assert_allclose(times_s, np.arange(SECONDS * footage.FPS) / footage.FPS, atol=1e-3)


def test_keyframes_are_whole_and_leave_no_long_gap(video):
    path, truth = video
    with open_file(path) as source:
        keyframes = list(Tape(source).keyframes())
        assert source.complete
    assert_same(keyframes, truth)
    gaps_s = np.diff([0, *(keyframe.time_s for keyframe in keyframes), SECONDS])
    assert gaps_s.max() <= planner.LONGEST_GAP_S + planner.FLASH_S
    assert len(keyframes) <= 8


def test_rewinding_gives_every_frame_wherever_sampling_has_come(video):
    path, truth = video
    rng = np.random.default_rng(0)
    with open_file(path) as source:
        reel = Tape(source)
        for keyframe in reel.keyframes():
            last = round(keyframe.time_s * footage.FPS)
            for first, stop in np.sort(rng.integers(last + 2, size=(2, 2))):
                pictures = reel.between((first - 0.5) / footage.FPS, (stop - 0.5) / footage.FPS)
                assert [round(picture.time_s * footage.FPS) for picture in pictures] == list(
                    range(first, stop)
                )
                assert_same([keyframe, *pictures], truth)


def test_key_frames_two_seconds_apart_are_all_that_is_decoded(frames, tmp_path, monkeypatch):
    path = footage.write(tmp_path / "feed.ts", frames[:-40], options=ENCODINGS["short.mp4"][1])
    fed, decode = [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda self, packet: fed.append(packet) or decode(self, packet))
    with open_file(path) as source:
        assert [keyframe.time_s for keyframe in Tape(source).keyframes()] == pytest.approx([0, 2, 4, 6])
    assert len(fed) == 4


def test_an_endless_group_of_pictures_is_rewound_in_bounded_memory(frames, tmp_path, monkeypatch):
    monkeypatch.setattr(tape, "HISTORY_S", 6.0)
    monkeypatch.setattr(tape, "LONGEST_REWOUND_GOP_S", 2.0)
    path = footage.write(
        tmp_path / "a.mkv", itertools.chain(frames, frames), options=ENCODINGS["long.mkv"][1]
    )
    with open_file(path) as source:
        reel = Tape(source)
        last = list(reel.keyframes())[-1]
        assert len(reel.between(last.time_s - 2.02, last.time_s - 0.02)) == 2 * footage.FPS
        assert reel.between(0, 8) == []


def test_the_frames_before_a_feeds_first_key_frame_are_tried_only_once(frames, tmp_path, monkeypatch):
    path = footage.write(tmp_path / "joined.mp4", frames, options=ENCODINGS["short.mp4"][1])
    with open_file(path) as source:
        reel = Tape(source, itertools.islice(source.packets(), 5, None))
        list(reel.keyframes())
        decoded, decode = [], Decoder.decode
        monkeypatch.setattr(
            Decoder, "decode", lambda own, packet: decoded.append(packet) or decode(own, packet)
        )
        pictures = reel.between(0, 1) + reel.between(1, 3)
    assert [pictures[0].time_s, len(pictures)] == [2, footage.FPS]
    assert len(decoded) < 4 * footage.FPS
