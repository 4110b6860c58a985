"""Each feature and measure against a plainer way to the same numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import additive_chi2_kernel

from ccdd.concepts import correlogram as colour
from ccdd.concepts.aggregation import Aggregator, summed_residuals
from ccdd.concepts.chi_square import chi_square_distances
from ccdd.concepts.description import describe, without_bars
from ccdd.concepts.grid import BYTE_STEP
from ccdd.concepts.neighbours import NEIGHBOURS, neighbour_scores
from tests.concepts.scenes import picture


def test_chi_square_is_scikit_learns():
    rng = np.random.default_rng(0)
    left, right = (rng.normal(size=(count, 37)).clip(0).astype(np.float32) for count in (150, 9))
    assert_allclose(chi_square_distances(left, right), -additive_chi2_kernel(left, right), rtol=1e-4)


def test_the_correlogram_counts_neighbours_of_the_same_colour():
    colours = np.random.default_rng(0).integers(3, size=(30, 20), dtype=np.uint8)
    chances = colour.chances_of_same_colour(colours)
    padded = np.pad(colours, ((8, 0), (8, 0)), constant_values=99)
    for band, value, step in np.ndindex(3, 3, 2):
        rows, columns = np.nonzero((colours == value) & (np.arange(30)[:, None] // 10 == band))
        distance = colour.DISTANCES_PX[step]
        neighbours = np.r_[padded[rows + 8 - distance, columns + 8], padded[rows + 8, columns + 8 - distance]]
        expected = (neighbours == value).sum() / (2 * (len(rows) + colour.DAMPING_PX))
        assert chances[band, value, step] == pytest.approx(expected)


def test_all_hundred_colours_occur_and_no_other():
    cube = np.indices((52, 52, 52), np.uint8).reshape(3, -1).T * np.uint8(5)
    values = colour.correlogram(np.tile(cube[None], (3, 1, 1)).repeat(2, axis=1))
    assert values.reshape(3, 100, 2)[:, :, 0].all()
    assert values.sum() == pytest.approx(1)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (360, 640)])
@pytest.mark.parametrize("tone", [0, 255])
def test_a_flat_picture_of_any_shape_is_described(shape, tone):
    description = describe(np.full((*shape, 3), tone, np.uint8))
    assert len(description.sift_nd) > 500 and not description.sift_nd.any()
    assert description.correlogram.sum() == pytest.approx(1)


def test_only_even_black_bars_are_cut_off():
    scene = picture("bars", 0)
    assert_array_equal(without_bars(np.pad(scene, ((30, 30), (100, 100), (0, 0)), constant_values=16)), scene)
    for padding in ((60, 0), (0, 0)), ((400, 400), (0, 0)):
        dark = np.pad(scene, (*padding, (0, 0)))
        assert without_bars(dark).shape == dark.shape


def test_residuals_are_summed_for_the_nearest_word():
    rng = np.random.default_rng(0)
    sift, words = rng.integers(90, size=(200, 128), dtype=np.uint8), rng.random((4, 128), np.float32) / 6
    sums = np.zeros_like(words)
    for point in sift * BYTE_STEP:
        word = np.linalg.norm(point - words, axis=1).argmin()
        sums[word] += point - words[word]
    roots = np.sign(sums) * np.sqrt(abs(sums))
    expected = roots / np.linalg.norm(roots, axis=1, keepdims=True) / 2
    assert_allclose(summed_residuals(sift, words), expected.ravel(), atol=1e-3)


def test_aggregation_reduces_2048_values_to_128_axes_and_what_they_miss():
    pictures = list(np.random.default_rng(0).integers(90, size=(140, 100, 128), dtype=np.uint8))
    aggregator = Aggregator.learn(pictures[1:], seed=0)
    assert aggregator.axes_ar.shape == (128, 2048)
    unseen, seen = aggregator.aggregate(pictures[0]), aggregator.aggregate(pictures[1])
    assert_allclose(np.linalg.norm([unseen, seen], axis=1), 1, rtol=1e-4)
    assert unseen[-1] > 0.9 and seen[-1] < 0.6


def test_a_neighbour_score_is_a_share_of_the_similarity_of_the_nearest():
    rng = np.random.default_rng(0)
    known, query, shows = rng.random((200, 8)), rng.random(8), rng.random(200) < 0.3
    cosines = known @ query / np.linalg.norm(known, axis=1) / np.linalg.norm(query)
    near = cosines >= np.sort(cosines)[-NEIGHBOURS]
    expected = cosines[near & shows].sum() / cosines[near].sum()
    assert neighbour_scores(known, shows[:, None], query[None]).item() == pytest.approx(expected)
