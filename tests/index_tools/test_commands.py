import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.features.vocabulary import Vocabulary
from ccdd.index.store import open_store
from index_tools import training

TRAINING = ("--words", 100, "--views", 2)


def listed(ccdd_index, index):
    return {
        r["id"]: r["seconds"]
        for r in map(json.loads, ccdd_index("list", index, "--json").stdout.splitlines())
    }


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for seed in range(4):
        cv2.imwrite(str(folder / f"{seed}.jpg"), next(footage.clip(seed, 1)))
    (folder / "1.doc").write_text("Credits")
    return folder


def test_help_loads_no_heavy_library():
    script = "import sys, index_tools.cli; print(*{'numpy', 'av', 'matplotlib'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_add_goes_through_folders_and_past_bad_files(ccdd_index, tmp_path):
    videos, index = tmp_path / "videos", tmp_path / "new" / "index"
    (videos / "2024").mkdir(parents=True)
    footage.write(videos / "2024" / "été [1].mp4", footage.clip(1, 0.6))
    (videos / "notes.doc").write_text("Not a video")
    (videos / ".DS_Store").touch()
    result = ccdd_index("add", index, videos, "--jobs", 1, status=1)
    assert "notes.doc': not a video" in result.stderr
    assert "Added 1 reference (0:00.60); 0 unchanged, 1 failed." in result.stdout
    assert listed(ccdd_index, index) == {"été [1]": 0.6}
    assert "été [1]" in ccdd_index("list", index).stdout
    assert "1 unchanged" in ccdd_index("add", index, videos / "2024").stdout


def test_too_little_picture_is_only_a_warning(ccdd_index, tmp_path):
    black = footage.write(tmp_path / "black.mp4", np.zeros((5, 90, 160, 3), np.uint8))
    assert "too little picture" in ccdd_index("add", tmp_path / "index", black).stderr
    assert "sound" in ccdd_index("check", tmp_path / "index").stdout


def test_adding_an_empty_folder_makes_no_index(ccdd_index, tmp_path):
    assert "no files" in ccdd_index("add", tmp_path / "index", tmp_path, status=2).stderr
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize("call", [["list"], ["check"], ["remove", "alpha"]])
def test_a_missing_index_is_a_wrong_call(ccdd_index, tmp_path, call):
    assert "no index" in ccdd_index(call[0], tmp_path / "absent", *call[1:], status=2).stderr


def test_remove_takes_all_ids_or_none(ccdd_index, own_index):
    assert "'delta'" in ccdd_index("remove", own_index, "alpha", "delta", status=2).stderr
    assert list(listed(ccdd_index, own_index)) == ["alpha", "beta", "gamma"]
    assert "Removed 2 references" in ccdd_index("remove", own_index, "alpha", "gamma", "alpha").stdout
    assert list(listed(ccdd_index, own_index)) == ["beta"]
    assert "sound: 1 reference" in ccdd_index("check", own_index).stdout
    ccdd_index("remove", own_index, "beta")
    assert "0 references" in ccdd_index("list", own_index).stdout


def test_train_follows_the_recipe_and_names_what_it_skips(ccdd_index, pictures, tmp_path):
    result = ccdd_index("train", tmp_path / "words.npz", pictures, *TRAINING)
    trainer, rng = training.Trainer(100, 0), np.random.default_rng(0)
    for path in sorted(pictures.glob("*.jpg")):
        for view in training.views(path, 2, rng):
            trainer.add(view)
    assert Vocabulary.load(tmp_path / "words.npz").fingerprint == trainer.train().fingerprint
    assert "1.doc" in result.stderr
    assert "100 words from 4 files" in result.stdout


def test_words_learnt_from_a_video_make_an_index(ccdd_index, references, own_index, tmp_path):
    words, video = tmp_path / "words.npz", footage.write(tmp_path / "clip.mp4", footage.clip(1, 0.4))
    ccdd_index("train", words, references / "alpha.mp4", *TRAINING, "--plain-sift", "--seed", 7)
    ccdd_index("add", tmp_path / "new", video, "--vocabulary", words)
    vocabulary = open_store(tmp_path / "new").vocabulary
    assert (vocabulary.word_count, vocabulary.flip_invariant) == (100, False)
    assert (
        "built with vocabulary" in ccdd_index("add", own_index, video, "--vocabulary", words, status=2).stderr
    )


@pytest.mark.parametrize(
    ("name", "words", "cause"),
    [
        ("words.npz", 5000, "more pictures"),
        ("words.npz", training.MAX_WORDS + 1, "at most"),
        ("absent/words.npz", 100, "Cannot write"),
    ],
)
def test_a_failed_training_keeps_the_old_file(ccdd_index, pictures, tmp_path, name, words, cause):
    (tmp_path / "words.npz").write_text("old")
    assert (
        cause
        in ccdd_index("train", tmp_path / name, pictures, "--words", words, "--views", 1, status=2).stderr
    )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("words.npz", "old")]
