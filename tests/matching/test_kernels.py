"""Each matching kernel against plain NumPy, or against the truth that made its input."""

import cv2
import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.features.signature import POINT, Signature
from ccdd.index.keyframes import Keyframe
from ccdd.index.segments import Segment
from ccdd.matching import line, placement
from ccdd.matching.alignment import align_from_afar
from ccdd.matching.geometry import ALPHA, consensus, reciprocal_weight
from ccdd.matching.hough import Hough, Vote
from ccdd.matching.maps import query_map, visible_mask
from ccdd.matching.proposer import mutual_nearest
from ccdd.matching.stages import ALL_STAGES, Stages
from ccdd.matching.votes import MAX_DISTANCE, VOTING_DISTANCE, Ballot

SEEDS = range(5)
WORDS = 6


def random_points(rng, count):
    points = np.zeros(count, POINT)
    points["word"] = np.sort(rng.integers(WORDS, size=count))
    # Few bits vary, so that many codes are near each other.
    points["code"], points["mark"] = rng.integers(1 << 20, size=count) << 12, rng.integers(6, size=count)
    return points


def ballot_and_weights(rng, points, max_distance):
    """A random query's ballot, and the weight of each of its look-ups against each point."""
    query = random_points(rng, 40)
    signature = Signature(
        (480, 270), None, None, query["word"][:, None].astype(int), query["code"][:, None], query["mark"]
    )
    ballot = Ballot.of(signature, np.ones(WORDS, np.float32), ALL_STAGES)
    distance = np.bitwise_count(ballot.code_n[:, None] ^ points["code"])
    other_phrase = ballot.mark_n[:, None] // 2 != points["mark"] // 2
    matching = (ballot.word_n[:, None] == points["word"]) & (distance <= max_distance)
    return ballot, matching * ballot.weight_n[:, None] * ballot.kernel_d2[distance, other_phrase.astype(int)]


@pytest.mark.parametrize("seed", SEEDS)
def test_votes_match_numpy(seed):
    rng = np.random.default_rng(seed)
    frames = [random_points(rng, 30) for _ in range(60)]
    for points in frames:
        points["mark"] &= 6
    segment = Segment.of_reference(
        0, [Keyframe(0.0, points) for points in frames], np.ones(WORDS, np.float32)
    )
    ballot, weights = ballot_and_weights(rng, np.concatenate(frames), VOTING_DISTANCE)
    best_per_frame = weights.reshape(len(weights), 60, 30).max(axis=2)
    by_curl = [best_per_frame[ballot.mark_n % 2 == sign].sum(axis=0) for sign in (0, 1)]
    expected = np.maximum(*by_curl) * segment.inverse_norm_f
    np.testing.assert_allclose(ballot.frame_scores(segment), expected, rtol=1e-4)
    assert (ballot.voters().frame_scores(segment) == ballot.frame_scores(segment)).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_matches_give_each_reference_point_its_best_look_up(seed):
    rng = np.random.default_rng(seed)
    points = random_points(rng, 50)
    ballot, weights = ballot_and_weights(rng, points, MAX_DISTANCE)
    _, reference_m, weight_m = ballot.matches(points)
    assert reference_m.tolist() == np.flatnonzero(weights.any(axis=0)).tolist()
    np.testing.assert_allclose(weight_m, weights.max(axis=0)[reference_m], rtol=1e-5)


def random_geometry(rng, count):
    return rng.uniform([0, 0, 0.5, 0], [480, 270, 2.5, 2 * np.pi], (count, 4)).astype(np.float32)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_consensus_finds_the_true_matches_among_chance_ones(seed, mirrored):
    rng = np.random.default_rng(seed)
    reference, query = random_geometry(rng, 60), random_geometry(rng, 60)
    scale, turn = rng.uniform(0.4, 2), rng.uniform(-np.pi, np.pi)
    x, y, log_scale, angle = reference[:15].T
    moved = ((-x if mirrored else x) + 1j * y) * scale * np.exp(1j * turn) + 100
    query[:15] = np.column_stack(
        [moved.real, moved.imag, log_scale + np.log(scale), (np.pi - angle if mirrored else angle) + turn]
    )
    curls = np.append(np.full(15, mirrored), rng.random(45) < 0.5)
    agreed = consensus(query, reference, curls, np.ones(60, np.float32), ALL_STAGES)
    assert agreed.mirrored == mirrored
    assert agreed.member_m[:15].all() and agreed.member_m[15:].sum() <= 1
    assert agreed.entropy < 0.3


def test_chance_matches_have_a_high_pattern_entropy():
    rng = np.random.default_rng(0)
    matches = random_geometry(rng, 40), random_geometry(rng, 40), np.zeros(40, bool), np.ones(40, np.float32)
    assert consensus(*matches, Stages(ewgc=False)).entropy > 0.85


def test_the_reciprocal_weight_is_finite_and_falls_to_zero():
    weights = [reciprocal_weight(delta) for delta in np.linspace(0, 3, 61)]
    assert np.isfinite(weights).all() and (np.diff(weights) <= 0).all()
    assert reciprocal_weight(0.3) == pytest.approx((ALPHA - 0.3) * np.emath.logn(ALPHA, 0.3))
    assert reciprocal_weight(ALPHA) == reciprocal_weight(2.0) == 0


def test_mutual_nearest_matches_numpy():
    first, second = np.random.default_rng(0).random((2, 50, 8), np.float32)
    distance = np.linalg.norm(first[:, None] - second, axis=2)
    expected = np.argwhere(
        (distance == distance.min(axis=0)) & (distance == distance.min(axis=1, keepdims=True))
    )
    assert set(zip(*mutual_nearest(first, second), strict=True)) == set(map(tuple, expected))


def test_hough_adds_up_the_votes_on_one_line():
    hough = Hough()
    hough.add([Vote("a", 0, 10, 1.0), Vote("a", 0, 10.4, 0.5), Vote("b", 0, 10, 9.0)])
    hough.add([Vote("a", 2, 12, 1.0)])
    assert hough.add([Vote("a", 4, 14, 1.0), Vote("a", 4, 50, 1.5)]) == [(3.0, 1.0), (1.5, 1.0)]


@pytest.mark.parametrize("seed", range(30))
def test_the_visible_share_matches_a_count_of_points(seed):
    rng = np.random.default_rng(seed)
    # Nearly coinciding edges are the usual case, and the hard one.
    stray = rng.choice([0, 1e-7, 1e-3, 0.1])
    corners = placement.CORNERS[:: rng.choice([1, -1])] + rng.normal(0, stray, (4, 2))
    place = placement.from_corners(corners.tolist())
    shown = placement.covers(place, rng.random((20_000, 2)), margin=0).mean()
    area = cv2.contourArea(corners.astype(np.float32))
    assert placement.visible_share(place) == pytest.approx(shown / area, abs=0.015)
    assert placement.same_place(place, np.eye(3))


@pytest.mark.parametrize("seed", SEEDS)
def test_alignment_undoes_an_error_in_the_placement(seed):
    grey, size_px = cv2.cvtColor(next(footage.clip(seed, 1)), cv2.COLOR_RGB2GRAY), (96, 54)
    wrong = placement.from_corners(
        (placement.CORNERS + np.random.default_rng(seed).uniform(-0.025, 0.025, (4, 2))).tolist()
    )
    maps = (query_map(grey, place, size_px) for place in (np.eye(3), wrong))
    correction, correlation = align_from_afar(*maps, visible_mask(wrong, size_px))
    assert placement.corner_shift(wrong @ correction, np.eye(3)) < 0.004
    assert correlation > 0.95


@pytest.mark.parametrize("speed", [0.5, 0.9, 1.0, 1.04, 2.0])
def test_the_line_search_finds_a_ridge(speed):
    time_s, frames = (np.arange(100) + 0.5) / 25, np.arange(400)
    ridge = np.exp(-(((frames + 0.5) / 25 - (3 + speed * time_s[:, None])) ** 2) / 0.02)
    rows = line.Rows(time_s, np.zeros(100, np.int64), ridge.astype(np.float32))
    found = line.search(rows, 25.0, 0.3, 2.0, 3.3 + 2 * speed, 0.8)
    assert (found.offset_s, found.speed) == pytest.approx((3, speed), abs=0.015)


def test_thinning_bounds_the_rows_and_keeps_their_span():
    count = 10 * line.MOST_ROWS
    rows = line.Rows(np.arange(count) / 25, np.arange(count), np.zeros((count, 3), np.float32)).thinned()
    assert len(rows.time_s_n) <= line.MOST_ROWS
    assert (rows.first_frame_n.min(), rows.first_frame_n.max()) == (0, count - 1)
