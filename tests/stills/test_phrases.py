"""The parts of the Coherent Phrase Model against plain arithmetic, and its comparison as a user runs it."""

import json
from collections import Counter

import numpy as np
import pytest
from typer.testing import CliRunner

from ccdd.features.fsift import extract
from ccdd.stills.phrases.inverted_file import Histogram, InvertedFile
from ccdd.stills.phrases.regions import QUOTA, SIFT_GAIN, Describer, Descriptor
from ccdd.stills.phrases.systems import SYSTEMS, System
from ccdd.stills.phrases.tree import Tree
from ccdd.video.photo import to_grey
from index_tools.cli import app
from index_tools.evaluation.stills import Groups
from tests.stills.painting import from_the_side, photo, save

SIFT, WIDER, _, SPIN = Descriptor


def test_the_inverted_file_gives_the_intersections():
    rng = np.random.default_rng(0)
    dense = (rng.random((9, 40)) * (rng.random((9, 40)) < 0.3)).astype(np.float32)
    dense[3] = 0
    sparse = [Histogram(np.flatnonzero(row), row[row > 0]) for row in dense]
    inverted = InvertedFile(sparse[1:])
    for row, query in zip(dense, sparse, strict=True):
        np.testing.assert_allclose(
            inverted.intersections(query), np.minimum(dense[1:], row).sum(1), rtol=1e-5
        )


def test_a_tree_finds_nested_clusters():
    values = np.array([0, 1, 20, 21, 200, 201, 220, 221], np.uint8).repeat(30)[:, None].repeat(4, axis=1)
    coarse, fine = Tree.train([values], branching=2, depth=2, seed=0).words(values)
    assert [len(set(part)) for part in (*np.split(coarse, 2), *np.split(fine, 4))] == [1] * 6
    assert (len(set(fine)), (fine // 2 == coarse).all()) == (4, True)


@pytest.mark.parametrize("seed", range(3))
def test_hierarchical_phrases_give_the_pyramid_match(seed):
    rng, system = np.random.default_rng(seed), System("", (SIFT, WIDER), branching=3, depth=3)
    pictures = [{kind: rng.integers(256, size=(200, 3), dtype=np.uint8) for kind in Descriptor} for _ in "ab"]
    trees = [Tree.train([picture[kind] for picture in pictures], 3, 3, seed) for kind in system.descriptors]

    def matches(level):
        first, second = (
            Counter(zip(trees[0].words(one[SIFT])[level], trees[1].words(one[WIDER])[level], strict=True))
            for one in pictures
        )
        return (first & second).total() / 200

    expected = matches(2) + (matches(1) - matches(2)) / 2 + (matches(0) - matches(1)) / 4
    query, other = (system.histogram(picture, trees) for picture in pictures)
    assert InvertedFile([other, query]).intersections(query) == pytest.approx([expected, 1], abs=1e-5)


def test_only_a_phrase_needs_its_words_in_one_region():
    values = np.array([[0], [255]], np.uint8)
    trees = [Tree.train([values], 2, 1, 0)] * 2
    for coherent, shared in ((True, 0), (False, 1)):
        system = System("", (SIFT, SPIN), 2, coherent=coherent)
        first, second = (
            system.histogram({SIFT: values, SPIN: spin}, trees) for spin in (values, values[::-1])
        )
        assert InvertedFile([first]).intersections(second) == [shared]


def test_each_row_describes_one_region_at_growing_scales():
    grey = to_grey(photo(0))
    plain = extract(grey, QUOTA, flip=False).sift_nd * SIFT_GAIN
    near, far = (Describer(dense=False, scale_ratio=ratio)(grey) for ratio in (1.2, 2))
    gaps = [np.abs(sift - plain).mean() for sift in (near[SIFT], near[WIDER], far[WIDER], near[WIDER][::-1])]
    assert gaps[0] < 0.5 < gaps[1] < gaps[2] < gaps[3]
    assert Describer(dense=True, scale_ratio=2)(grey)[SPIN].shape == (79 * 44, 16)


def test_the_measures_count_the_query_itself_only_for_recall(tmp_path):
    groups = Groups([tmp_path] * 5, np.array([0, 0, 1, 1, 2]))
    row = groups.row("", [[0, 1], [1, 2], [3, 0], [], [0, 1]], lambda _: None)
    assert (row.recall, row.top_1) == ((1 + 0.5 + 0.5 + 0) / 4, 0.5)


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", "stills", *map(str, arguments)])


def test_every_system_pairs_two_views_of_a_subject(tmp_path):
    for number in range(3):
        for view, lean in enumerate((0.1, 0.3)):
            save(tmp_path / f"{number}-{view}.jpg", from_the_side(photo(number), lean))
    (tmp_path / "notes.txt").write_text("Three subjects.")
    assert "do not make runs of 4" in evaluate(tmp_path).stderr
    rows = [json.loads(line) for line in evaluate(tmp_path, "--group", 2, "--json").stdout.splitlines()]
    assert [row["system"] for row in rows] == [*(system.name for system in SYSTEMS), "ccdd find"]
    assert all(row["recall"] == row["top_1"] == 1 and row["ms_per_query"] > 0 for row in rows)
    (tmp_path / "1-0.jpg").write_bytes(b"")
    assert "1-0.jpg': it is not a JPEG" in evaluate(tmp_path, "--group", 2).stderr


def test_subfolders_are_groups(tmp_path):
    for name in ("a/1", "a/2", "a/3", "b/1"):
        save(tmp_path / f"{name}.png", photo(0)[:8, :8])
    assert Groups.in_folder(tmp_path, 4).group_p.tolist() == [0, 0, 0, 1]
