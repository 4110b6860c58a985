"""Models from folders as people keep them, and their evaluation."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ccdd.concepts import model_file, training
from ccdd.concepts.description import describe
from ccdd.concepts.examples import read_examples
from ccdd.concepts.model import CORRELOGRAM, SIFT
from index_tools.evaluation import concepts as evaluation
from tests.concepts.scenes import CONCEPTS, picture, write_examples


@pytest.fixture(scope="module")
def unseen():
    return [describe(picture(concept, 50)) for concept in CONCEPTS]


def test_unseen_pictures_get_their_concept(model, unseen):
    probabilities = model.probabilities(unseen)
    assert probabilities.argmax(axis=0).tolist() == probabilities.argmax(axis=1).tolist() == [0, 1, 2]
    assert probabilities[2, 2] > 0.6 and probabilities[2, :2].max() < 0.2


def test_each_concept_leans_on_the_feature_that_tells_it(model):
    _, beams, reeds = model.classifiers.weight_fc.T
    assert beams[SIFT] >= 0.5 and reeds[CORRELOGRAM] >= 0.5
    shows = np.arange(200) < 100
    right, noise = np.where(shows, 3.0, -3.0), np.random.default_rng(0).normal(0, 3, 200)
    assert training.sift_weight(right, noise, shows) > 0.7 > 0.3 > training.sift_weight(noise, right, shows)


def test_a_picture_like_no_example_gets_no_concept(model):
    noise = np.random.default_rng(0).integers(256, size=(180, 320, 3), dtype=np.uint8)
    strangers = [describe(rgb) for rgb in (noise, noise * 0, noise * 0 + 255, noise * np.uint8([0, 0, 1]))]
    assert model.probabilities(strangers).max() < 0.3 < model.probabilities_by_feature(strangers).max()


def test_a_concept_draws_only_so_many_examples(examples, unseen, monkeypatch):
    monkeypatch.setattr(training, "MOST_POSITIVES", 8)
    monkeypatch.setattr(training, "MOST_NEGATIVES", 16)
    small = training.train(examples)
    assert small.classifiers.shows_cs.sum(axis=1).tolist() == [8, 8, 8]
    assert np.count_nonzero(small.classifiers.coefficients_fcs, axis=-1).max() <= 24
    assert small.probabilities(unseen).argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_examples_give_a_model_and_a_warning(ccdd_index, tmp_path, unseen, count):
    for concept in CONCEPTS:
        write_examples(tmp_path / "examples" / concept, concept, range(count))
    result = ccdd_index("concepts", "train", tmp_path / "examples", tmp_path / "model")
    assert f"'reeds' has fewer than 10 examples ({count})" in result.stderr
    assert model_file.load(tmp_path / "model").probabilities(unseen).argmax(axis=0).tolist() == [0, 1, 2]


def test_examples_without_texture_are_told_by_colour(tmp_path):
    for name, shade in np.ndindex(2, 4):
        (tmp_path / str(name)).mkdir(exist_ok=True)
        Image.new("RGB", (64, 48), (200 * name + shade, 0, 200)).save(tmp_path / str(name) / f"{shade}.png")
    examples = read_examples(tmp_path, lambda _: None)
    assert ((training.train(examples).probabilities(examples.pictures) > 0.5) == examples.shows_nc).all()


def test_a_lone_concept_needs_negatives(ccdd_index, tmp_path, unseen):
    folder, path = tmp_path / "examples", tmp_path / "model"
    write_examples(folder / "reeds", "reeds", range(6))
    assert str(folder / "_none") in ccdd_index("concepts", "train", folder, path, status=2).stderr
    assert not path.exists()
    write_examples(folder / "_None", "bars", range(6))
    ccdd_index("concepts", "train", folder, path)
    lone = model_file.load(path)
    assert lone.concepts == ("reeds",)
    assert (lone.probabilities(unseen)[:, 0] > 0.5).tolist() == [False, False, True]


def test_a_folder_without_concepts_is_refused(ccdd_index, tmp_path):
    flat = write_examples(tmp_path / "flat", "bars", [0])
    for folder, cause in (flat, "holds no examples"), (tmp_path / "absent", "not a folder"):
        assert cause in ccdd_index("concepts", "train", folder, tmp_path / "model", status=2).stderr


def test_strays_are_skipped_and_a_picture_counts_once_for_all_its_folders(tmp_path):
    bars = write_examples(tmp_path / "cafe\u0301 [1]" / "deeper", "bars", range(2))
    odd = write_examples(tmp_path / os.fsdecode(b"caf\xe9"), "reeds", range(2))
    for system in tmp_path / "__MACOSX", tmp_path / ".thumbnails", odd / "@eaDir":
        write_examples(system, "beams", [0])
    shutil.copy(bars / "bars-0.jpg", odd / "both.dat")
    shutil.copy(bars / "bars-1.jpg", bars / "bars-1 copy.jpg")
    (odd / "cut.jpg").write_bytes((bars / "bars-0.jpg").read_bytes()[:900])
    (odd / "Thumbs.db").write_bytes(b"\xd0\xcf")
    (tmp_path / "README.txt").touch()
    (tmp_path / "empty").mkdir()
    os.mkfifo(odd / "pipe")
    warnings = []
    examples = read_examples(tmp_path, warnings.append)
    assert examples.concepts == ("café [1]", odd.name)
    assert sorted(examples.shows_nc.tolist()) == [[0, 1], [0, 1], [1, 0], [1, 1]]
    skipped = {os.path.basename(line.split("'")[1]) for line in warnings if line.startswith("Skipped")}  # noqa: PTH119
    assert skipped == {"cut.jpg", "Thumbs.db", "README.txt", "empty", "pipe"}
    (tmp_path / "model").write_bytes(model_file.to_bytes(training.train(examples)))
    assert model_file.load(tmp_path / "model").concepts == examples.concepts


def test_evaluation_prints_four_runs_and_fusion_does_what_neither_feature_can(ccdd_index, examples_folder):
    runs = ccdd_index("evaluate", "concepts", examples_folder, "--folds", 3, "--json").records
    precision = {run["run"]: run["average_precision"] for run in runs}
    mean = {run["run"]: run["map"] for run in runs}
    assert list(mean) == ["correlogram", "aggregated SIFT", "kNN", "fusion"]
    assert precision["aggregated SIFT"]["beams"] == precision["correlogram"]["reeds"] == pytest.approx(1)
    assert precision["aggregated SIFT"]["reeds"] < 0.9
    assert mean["fusion"] >= max(0.95, *mean.values())


def test_evaluation_of_shuffled_labels_is_chance(examples):
    """Any leak from a held-out picture into its model would show here."""
    shuffled = replace(examples, shows_nc=np.random.default_rng(0).permutation(examples.shows_nc))
    assert max(run.mean for run in evaluation.cross_validate(shuffled, 3, seed=0)) < 0.55


def test_evaluation_leaves_out_a_concept_of_one_example(ccdd_index, tmp_path):
    write_examples(tmp_path / "beams", "beams", [0])
    write_examples(tmp_path / "bars", "bars", [0])
    assert "two examples" in ccdd_index("evaluate", "concepts", tmp_path, status=2).stderr
    write_examples(tmp_path / "reeds", "reeds", range(3))
    result = ccdd_index("evaluate", "concepts", tmp_path)
    assert "'beams' is not judged" in result.stderr
    assert "reeds" in result.stdout and "beams" not in result.stdout and "MAP" in result.stdout


@pytest.mark.parametrize("seed", range(5))
def test_folds_share_out_each_concept_evenly(seed):
    shows = np.random.default_rng(seed).integers(4, size=53)[:, None] == np.arange(3)
    folds = evaluation.deal_folds(shows, 5, seed)
    assert all(np.ptp(np.bincount(folds[rows], minlength=5)) <= 1 for rows in shows.T)
