import shutil

import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.index import catalogue
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files


@pytest.fixture
def store(tmp_path):
    return create_store(tmp_path / "index")


@pytest.fixture
def video(tmp_path):
    return footage.write(tmp_path / "clip.mp4", footage.clip(1, 0.6))


def add(store, path):
    (addition,) = add_files(store, [path])
    return addition


def stored(store, reference_id="clip"):
    with store.read() as transaction:
        return catalogue.by_id(transaction, reference_id)


def test_adding_again_writes_nothing(store, video):
    assert add(store, video).outcome == "added"
    version = store.version
    assert add(store, video).outcome == "unchanged"
    assert store.version == version


def test_a_changed_file_replaces_its_reference(store, video):
    add(store, video)
    footage.write(video, footage.clip(2, 0.4))
    assert add(store, video).outcome == "replaced"
    assert stored(store).seconds == pytest.approx(0.4)


def test_the_source_follows_a_move_but_not_a_copy(store, video, tmp_path):
    add(store, video)
    (tmp_path / "archive").mkdir()
    copy = shutil.copy(video, tmp_path / "archive" / video.name)
    assert add(store, copy).outcome == "unchanged"
    assert stored(store).source == str(video.resolve())
    video.unlink()
    assert add(store, copy).outcome == "unchanged"
    assert stored(store).source == str(copy.resolve())


def test_two_videos_with_one_stem_are_both_added(store, video, tmp_path):
    namesake = footage.write(tmp_path / "clip.mkv", footage.clip(2, 0.4))
    ids = {addition.path: addition.id for addition in add_files(store, [video, namesake])}
    assert ids == {path: f"{path.name}@{tmp_path.name}" for path in (video, namesake)}
    assert stored(store, ids[video]).source == str(video.resolve())


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"text", "not a video")]
)
def test_a_bad_file_fails_with_its_cause(store, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    addition = add(store, tmp_path / "clip.mp4")
    assert addition.outcome == "failed"
    assert cause in addition.remark
    assert stored(store) is None


def test_a_black_video_is_added_with_a_warning(store, tmp_path):
    addition = add(store, footage.write(tmp_path / "clip.mp4", np.zeros((10, 90, 160, 3), np.uint8)))
    assert addition.outcome == "added"
    assert "too little picture" in addition.remark
    assert stored(store).keyframe_count == 0


def test_a_cut_file_is_added_as_far_as_it_goes_with_a_warning(store, tmp_path):
    video = footage.write(tmp_path / "clip.mkv", footage.clip(1, 4))
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 3])
    addition = add(store, video)
    assert addition.outcome == "added"
    assert "damaged or missing" in addition.remark
    assert 0 < stored(store).seconds < 3
