import os
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.errors import VocabularyError
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue, previews, writing
from ccdd.index.catalogue import Labels
from ccdd.index.store import create_store
from ccdd.ingest import preparing
from ccdd.ingest.adding import add_files
from ccdd.ingest.jobs import Job, Request
from tests.index.entries import small_vocabulary, tiny_video
from tests.index.interruptions import in_this_process


@pytest.fixture
def store(tmp_path):
    return create_store(tmp_path / "index", small_vocabulary())


@pytest.fixture
def video(tmp_path):
    return tiny_video(tmp_path / "clip.mp4", 1, 0.6)


def add(store, path):
    (addition,) = add_files(store, [path], run=in_this_process)
    return addition


def stored(store, reference_id="clip"):
    with store.read() as transaction:
        return catalogue.by_id(transaction, reference_id)


def ids_of(store, files):
    return {
        addition.path: (addition.id, addition.outcome)
        for addition in add_files(store, files, run=in_this_process)
    }


def test_adding_again_reads_and_writes_nothing(store, video):
    assert add(store, video).outcome == "added"
    version = store.version
    assert [addition.outcome for addition in add_files(store, [video], run=None)] == ["unchanged"]
    assert store.version == version


def test_a_touched_file_is_hashed_once(store, video):
    add(store, video)
    os.utime(video, (1, 1))
    assert add(store, video).outcome == "unchanged"
    assert [addition.outcome for addition in add_files(store, [video], run=None)] == ["unchanged"]


def test_a_change_is_noticed_although_size_and_date_are_kept(store, video):
    add(store, video)
    before = video.stat()
    video.write_bytes(video.read_bytes().replace(b"x264", b"y264"))
    os.utime(video, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert add(store, video).outcome == "replaced"


def test_a_file_that_grows_while_it_is_read_fails(store, video, monkeypatch):
    def read_and_grow(path, *rest, read=preparing.read_video):
        measures = read(path, *rest)
        path.write_bytes(path.read_bytes() + bytes(8))
        return measures

    monkeypatch.setattr(preparing, "read_video", read_and_grow)
    assert "changed while" in add(store, video).remark
    assert stored(store) is None


def test_labels_are_set_changed_and_kept_through_a_new_version(store, video):
    add(store, Request(video, "A-1", {"title": "One", "owner": "Us"}))
    assert add(store, Request(video, "A-1", {"title": "Uno"})).outcome == "relabelled"
    writing.relabel(store, "A-1", lambda labels: replace(labels, excluded_s=((0, 0.1),)))
    addition = add(store, tiny_video(video, 2))
    assert (addition.id, addition.outcome, "excluded" in addition.remark) == ("A-1", "replaced", True)
    assert stored(store, "A-1").labels == Labels("Uno", "Us", excluded_s=((0, 0.1),), revision=2)


def test_a_given_id_is_taken_from_another_file_only_when_asked(store, video, tmp_path):
    add(store, video)
    other = tiny_video(tmp_path / "other.mp4", 2)
    assert str(video.resolve()) in add(store, Request(other, "clip")).remark
    assert add(store, Request(other, "clip", overwrite=True)).outcome == "replaced"
    assert stored(store).source == str(other.resolve())


def test_a_pipe_is_refused_and_not_waited_for(store, tmp_path):
    os.mkfifo(tmp_path / "clip.mp4")
    assert add(store, tmp_path / "clip.mp4").remark == "it is not an ordinary file"


def test_previews_show_the_colours_of_their_time(store, tmp_path):
    colours = [(200, 30, 30)] * 5 + [(30, 200, 30)] * 5 + [(30, 30, 200)] * 2
    add(
        store,
        footage.write(tmp_path / "clip.mp4", [np.full((180, 320, 3), c, np.uint8) for c in colours], fps=1),
    )
    with store.read() as transaction:
        assert previews.times_s(transaction, "clip") == [0, 5, 10]
        for asked_s, shown_s in [(-1, 0), (3, 5), (99, 10)]:
            time_s, jpeg = previews.nearest(transaction, "clip", asked_s)
            rgb = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            assert (time_s, rgb.shape) == (shown_s, (144, 256, 3))
            assert rgb.mean(axis=(0, 1)) == pytest.approx(colours[shown_s], abs=15)


def test_namesakes_keep_their_ids_through_reruns_newcomers_and_a_move(store, tmp_path):
    first, second, third = (tiny_video(tmp_path / "tv" / f"s{n}" / "ep1.mp4", n) for n in (1, 2, 3))
    assert ids_of(store, [first]) == {first: ("ep1", "added")}
    expected = {first: ("ep1", "unchanged"), second: ("ep1@s2", "added"), third: ("ep1@s3", "added")}
    assert ids_of(store, [third, second, first]) == expected
    assert ids_of(store, [tiny_video(second, 4)]) == {second: ("ep1@s2", "replaced")}
    moved = sorted((tmp_path / "tv").rename(tmp_path / "archive").glob("*/*"))
    assert list(ids_of(store, moved).values()) == [
        (name, "unchanged") for name in ("ep1", "ep1@s2", "ep1@s3")
    ]
    assert stored(store, "ep1@s2").source == str(moved[1].resolve())


def test_a_video_keeps_its_stem_beside_its_subtitles_and_its_own_copy(store, video, tmp_path):
    (subtitles := video.with_suffix(".srt")).write_text("1")
    (tmp_path / "spare").mkdir()
    copy = tmp_path / "spare" / video.name
    shutil.copy(video, copy)
    expected = {subtitles: (None, "failed"), video: ("clip", "added"), copy: ("clip", "unchanged")}
    assert ids_of(store, [subtitles, video, copy]) == expected


def test_a_file_that_was_moved_aside_for_a_new_version_is_not_lost(store, video, tmp_path):
    add(store, video)
    (tmp_path / "old").mkdir()
    old = video.rename(tmp_path / "old" / video.name)
    assert ids_of(store, [old, tiny_video(video, 2)]) == {
        video: ("clip", "replaced"),
        old: ("clip@old", "added"),
    }


def test_a_namesake_that_another_writer_adds_meanwhile_is_not_overwritten(store, video, tmp_path):
    def overtaken(work, jobs, *_, **__):
        add(store, tiny_video(tmp_path / "other" / video.name, 2))
        return map(work, jobs)

    assert [addition.id for addition in add_files(store, [video], run=overtaken)] == [f"clip@{tmp_path.name}"]
    assert stored(store).source.endswith("other/clip.mp4")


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


def test_features_of_another_vocabulary_are_refused(store, video, tmp_path):
    entry = preparing.prepare(Job(Request(video), "clip", str(video)), Vocabulary.load(), tmp_path).entry
    with pytest.raises(VocabularyError, match=store.vocabulary.fingerprint):
        writing.add(store, entry)
