import cv2
import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.features.vocabulary import Vocabulary
from ccdd.index.proxies import decode_chunk
from ccdd.index.store import Table
from ccdd.ingest.entries import SHORTEST_GAP_S, KeyframeChooser
from ccdd.ingest.jobs import Job, Request
from ccdd.ingest.preparing import prepare
from ccdd.video.planner import SLOT_S

FRAME_S = 1 / footage.FPS


def chosen_s(shot_at, seconds):
    def picture(time_s):
        return np.random.default_rng(shot_at(time_s)).integers(256, size=(54, 96), dtype=np.uint8)

    chooser = KeyframeChooser()
    return [t for t in np.arange(0, seconds, FRAME_S) if chooser.takes(t, picture(t))]


def test_a_still_shot_has_one_keyframe_a_slot():
    assert np.diff(chosen_s(lambda _: 0, 3.5 * SLOT_S)) == pytest.approx([SLOT_S] * 3, abs=FRAME_S)


def test_a_cut_has_a_keyframe_at_once():
    cut_s = (SHORTEST_GAP_S + SLOT_S) / 2
    assert chosen_s(lambda t: int(t >= cut_s), SLOT_S) == pytest.approx([0, cut_s], abs=1.01 * FRAME_S)


def test_constant_change_is_bounded_by_the_shortest_gap():
    gaps_s = np.diff(chosen_s(lambda t: round(t / FRAME_S), 2 * SLOT_S))
    assert gaps_s == pytest.approx([SHORTEST_GAP_S] * max(1, len(gaps_s)), abs=1.01 * FRAME_S)


@pytest.mark.parametrize(("fps", "upright"), [(25, False), (10, True)])
def test_an_entry_has_the_videos_length_shape_and_frames(tmp_path, fps, upright):
    frames = [np.rot90(frame, upright) for frame in list(footage.clip(1, 2))[::2]]
    video = footage.write(tmp_path / "a.b.mp4", frames, fps=fps)
    entry = prepare(Job(Request(video), "a.b", str(video)), Vocabulary.load(), tmp_path).entry
    reference = entry.reference
    assert reference.complete
    assert (reference.id, reference.seconds) == ("a.b", pytest.approx(len(frames) / fps))
    assert (reference.size_px[0] < reference.size_px[1]) == upright
    assert reference.keyframe_count == len(list(entry.keyframes())) >= reference.seconds / SLOT_S

    proxy = np.concatenate(
        [decode_chunk(value) for key, value in entry.records if key.startswith(Table.PROXY)]
    )
    assert len(proxy) == reference.proxy_frame_count
    greys = (cv2.cvtColor(np.ascontiguousarray(frame), cv2.COLOR_RGB2GRAY) for frame in frames)
    small = [cv2.resize(grey, proxy.shape[:0:-1], interpolation=cv2.INTER_AREA).ravel() for grey in greys]
    likest = np.corrcoef(proxy.reshape(len(proxy), -1), small)[: len(proxy), len(proxy) :].argmax(axis=1)
    assert likest.tolist() == [int((n + 0.5) / reference.proxy_fps * fps) for n in range(len(proxy))]
