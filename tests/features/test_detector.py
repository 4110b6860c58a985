import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

from ccdd.features import detector
from ccdd.features.detector import LEVEL, SIGMA, STRENGTH, Quota, X, Y, detect


def regions_px(grey, count):
    """x, y, sigma and strength."""
    octaves = detect(grey, Quota(count, size_exponent=0.0))
    return np.concatenate([o.regions_n5[:, [X, Y, SIGMA, STRENGTH]] * [*[o.step_px] * 3, 1] for o in octaves])


def blob(sigma_px, x=120.3, y=90.6):
    rows, columns = np.indices((200, 260))
    return (40 + 180 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma_px**2))).astype(np.uint8)


@pytest.mark.parametrize("seed", range(3))
def test_responses_are_the_determinants_of_the_hessians(seed):
    rng = np.random.default_rng(seed)
    levels = rng.uniform(0, 255, (3, *rng.integers(8, 40, 2))).astype(np.float32)
    sigmas = rng.uniform(1, 3, 3).astype(np.float32)
    responses = np.zeros_like(levels)
    detector.hessian_responses(levels, sigmas, responses)

    exact = levels.astype(float)
    xx, yy = np.diff(exact, 2, axis=2)[:, 1:-1], np.diff(exact, 2, axis=1)[:, :, 1:-1]
    xy = np.gradient(np.gradient(exact, axis=1), axis=2)[:, 1:-1, 1:-1]
    determinants = np.linalg.det(np.moveaxis(np.array([[xx, xy], [xy, yy]]), (0, 1), (-2, -1)))
    assert_allclose(responses[:, 1:-1, 1:-1] / sigmas[:, None, None] ** 4, abs(determinants), atol=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_peaks_are_the_maxima_of_their_cubes_placed_by_parabolas(seed):
    # About half of the local maxima fall below the threshold.
    responses = np.random.default_rng(seed).uniform(0, 1.03 * detector.MIN_RESPONSE, (5, 30, 41))
    responses = responses.astype(np.float32)
    found = np.empty((responses.size, 5), np.float32)
    found = found[: detector.find_peaks(responses, found)]

    highest = np.pad(sliding_window_view(responses, (3, 3, 3)).max(axis=(3, 4, 5)), 1, constant_values=-1)
    inside = np.zeros(responses.shape, bool)
    inside[:, detector.BORDER_PX : -detector.BORDER_PX, detector.BORDER_PX : -detector.BORDER_PX] = True
    peaks = np.argwhere((responses == highest) & (responses > detector.MIN_RESPONSE) & inside)

    def vertex(peak, axis):
        line = [responses[tuple(peak + step * np.eye(3, dtype=int)[axis])] for step in (-1, 0, 1)]
        return peak[axis] + np.roots(np.polyder(np.polyfit([-1, 0, 1], line, 2)))[0]

    level, y, x = np.array([[vertex(peak, axis) for axis in range(3)] for peak in peaks]).T
    sigma = detector.BASE_SIGMA_PX * 2 ** (level / detector.LEVELS_PER_OCTAVE)
    expected = np.column_stack([x, y, sigma, peaks[:, 0], responses[tuple(peaks.T)]])
    actual = found[:, [X, Y, SIGMA, LEVEL, STRENGTH]]
    assert len(actual) == len(expected) > 10
    assert abs(expected[:, None] - actual).max(axis=2).min(axis=1).max() < 1e-3


def test_peaks_beyond_the_table_are_dropped():
    responses = np.random.default_rng(0).uniform(0, 100 * detector.MIN_RESPONSE, (3, 40, 40))
    table = np.full((8, 5), -1, np.float32)
    assert detector.find_peaks(responses.astype(np.float32), table[:4]) == 4
    assert (table[4:] == -1).all()


@pytest.mark.parametrize("sigma_px", [3, 5, 8, 13])
def test_a_blob_is_found_at_its_place_and_size(sigma_px):
    regions = regions_px(blob(sigma_px), 50)
    x, y, found_sigma_px, _ = regions[regions[:, 3].argmax()]
    assert (x, y) == pytest.approx((120.3, 90.6), abs=0.1 * sigma_px)
    assert found_sigma_px == pytest.approx(sigma_px, rel=0.15)


@pytest.mark.parametrize("count", [1, 50, 200])
def test_the_quota_is_filled_and_not_passed(grey, count):
    assert len(regions_px(grey, count)) == count


def test_a_busy_area_leaves_regions_for_a_quiet_one(grey):
    half = grey.shape[1] // 2
    uneven = grey.copy()
    uneven[:, half:] = cv2.convertScaleAbs(grey[:, half:], alpha=0.3, beta=90)
    assert (regions_px(uneven, 200)[:, 0] > half).mean() > 0.1


def test_a_dark_picture_keeps_its_regions(grey):
    assert len(regions_px(grey // 8, 100)) == 100


def test_a_flat_picture_has_no_regions():
    assert len(regions_px(np.full((90, 160), 77, np.uint8), 100)) == 0
