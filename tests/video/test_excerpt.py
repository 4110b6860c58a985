"""Colour frames of a stretch are those of a plain decode, at the same times."""

import cv2
import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.video.decoder import Decoder, all_frames
from ccdd.video.excerpt import frame_at, frames_between
from ccdd.video.source import open_file

OPEN_GROUPS = {"preset": "veryfast", "x264-params": "keyint=10:open-gop=1:scenecut=0"}
FPS, SECONDS = 5, 40


@pytest.fixture(scope="module")
def frames():
    return [cv2.resize(frame, (128, 72)) for frame in footage.clip(1, SECONDS * FPS / footage.FPS)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_a_late_stretch_is_exact_and_cheap(frames, tmp_path, monkeypatch, name):
    options = OPEN_GROUPS if name[2:] in ("mp4", "mkv", "ts") else {"preset": "veryfast", "g": "10"}
    path = footage.write(tmp_path / name, frames, fps=FPS, options=options)
    with open_file(path) as source:
        truth = [(frame.time_s, frame.rgb(64)) for frame in all_frames(source)]
    assert truth[0][1].shape == (36, 64, 3)
    assert (
        np.abs(truth[0][1] - cv2.resize(frames[0], (64, 36), interpolation=cv2.INTER_AREA).astype(int)).mean()
        < 20
    )
    fed, decode = [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda self, packet: fed.append(packet) or decode(self, packet))
    found = list(frames_between(path, truth[157][0] + 0.01, truth[167][0] + 0.01))
    assert [frame.time_s for frame in found] == pytest.approx([time_s for time_s, _ in truth[157:168]])
    np.testing.assert_array_equal([frame.rgb(64) for frame in found], [rgb for _, rgb in truth[157:168]])
    assert len(fed) < 45
    assert frame_at(path, 0).time_s == 0
    assert frame_at(path, truth[-1][0] + 0.01).time_s == pytest.approx(truth[-1][0])
    assert frame_at(path, SECONDS + 1) is None
