import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccdd.features import fsift
from ccdd.features.detector import Quota
from ccdd.features.fsift import CELLS, DIRECTIONS, DX, DY, MAGNITUDE, SIDE, TONE, TURN, extract

QUOTA = Quota(300, size_exponent=1.0)
seeded = pytest.mark.parametrize("seed", range(5))


def texture(seed, side):
    noise = np.random.default_rng(seed).uniform(0, 255, (side, side)).astype(np.float32)
    return cv2.GaussianBlur(noise, (0, 0), 1.5)


def field_of(patch):
    field = np.zeros((5, SIDE * SIDE), np.float32)
    fsift.gradient_field(np.ascontiguousarray(patch, np.float32), field)
    return field


def scratch():
    """Dirty, since kernels get it from the one before."""
    return np.full(4 * SIDE * SIDE * DIRECTIONS, 1e6, np.float32)


def gradients(patch):
    """As complex numbers, row after row."""
    dy, dx = np.gradient(patch.astype(float), 0.5)
    return (dx + 1j * dy)[1:-1, 1:-1].ravel()


def offsets(side):
    steps = np.arange(side) - (side - 1) / 2
    return (steps + 1j * steps[:, None]).ravel()


def tent(distance):
    return np.maximum(0, 1 - abs(distance))


def direction_shares(gradient, bins):
    """[sample, bin]"""
    centres = np.exp(2j * np.pi * np.arange(bins) / bins)
    return tent(np.angle(gradient[:, None] / centres) * bins / (2 * np.pi))


def wrapped(angle):
    return np.angle(np.exp(1j * angle))


@seeded
def test_patches_are_bilinear_samples_of_a_turned_grid(seed):
    rng = np.random.default_rng(seed)
    image = texture(seed, 40)[:30].copy()
    x, y, spacing, angle = rng.uniform((0, 0, 0.5, -4), (40, 30, 3, 4)).tolist()
    patch = np.empty((SIDE, SIDE), np.float32)
    fsift.sample_patch(image, x, y, spacing, angle, patch)

    at = x + 1j * y + offsets(SIDE) * spacing * np.exp(1j * angle)
    across = tent(at.real.clip(0, 39)[:, None] - np.arange(40))
    down = tent(at.imag.clip(0, 29)[:, None] - np.arange(30))
    assert_allclose(patch.ravel(), np.einsum("ny,yx,nx->n", down, image, across), atol=0.05)


@seeded
def test_the_gradient_field_is_that_of_central_differences(seed):
    patch = texture(seed, SIDE + 2)
    field, gradient = field_of(patch), gradients(patch)
    assert_allclose(field[DX] + 1j * field[DY], gradient, atol=1e-3)
    assert_allclose(field[MAGNITUDE], abs(gradient), atol=1e-3)
    assert_allclose(field[TONE], patch[1:-1, 1:-1].ravel())
    assert abs(wrapped(field[TURN] * 2 * np.pi - np.angle(gradient))).max() < np.radians(0.3)


@seeded
def test_the_dominant_angle_tops_the_smoothed_histogram(seed):
    patch, bins = texture(seed, fsift.ORIENTATION_SIDE + 2), fsift.ORIENTATION_BINS
    gradient = gradients(patch)
    counts = (abs(gradient) * fsift._ORIENTATION_WINDOW) @ direction_shares(gradient, bins)
    for _ in range(2):
        counts = sum(np.roll(counts, shift) for shift in range(4))
    counts = np.roll(counts, -3)
    around = counts.argmax() + np.arange(-1, 2)
    peak = np.roots(np.polyder(np.polyfit(around, counts[around % bins], 2)))[0]
    error = fsift.dominant_angle(field_of(patch), scratch()) - peak * 2 * np.pi / bins
    assert abs(wrapped(error)) < np.radians(1)


@pytest.mark.parametrize("degrees", [0, 3, 44, 90, 179, 181, 270, 358])
def test_the_dominant_angle_of_a_ramp_points_up_it(degrees):
    side = fsift.ORIENTATION_SIDE + 2
    ramp = (offsets(side) * np.exp(-1j * np.radians(degrees))).real.reshape(side, side)
    error = fsift.dominant_angle(field_of(ramp), scratch()) - np.radians(degrees)
    assert abs(wrapped(error)) < np.radians(2)


@seeded
def test_curl_sums_tangential_gradients_and_a_mirror_inverts_it(seed):
    patch = texture(seed, SIDE + 2)
    gradient, at = gradients(patch), offsets(SIDE)
    terms = abs(gradient) ** 2 * np.sin(np.angle(gradient / at)) * abs(at) * fsift._CURL_WINDOW
    assert fsift.curl(field_of(patch)) == pytest.approx(terms.sum(), abs=1e-4 * abs(terms).sum())
    assert fsift.curl(field_of(patch[::-1])) == pytest.approx(-terms.sum(), abs=1e-4 * abs(terms).sum())


@seeded
@pytest.mark.parametrize("mirror", [False, True])
def test_the_histogram_is_root_sift_of_the_patch_or_its_mirror_image(seed, mirror):
    patch = texture(seed, SIDE + 2)
    sift = np.empty(fsift.SIFT_SIZE, np.float32)
    fsift.sift_histogram(field_of(patch), mirror, scratch(), sift)

    gradient, in_cells = gradients(patch[::-1] if mirror else patch), offsets(SIDE) * CELLS / SIDE
    centres = np.arange(CELLS) - (CELLS - 1) / 2
    down, across = tent(in_cells.imag[:, None] - centres), tent(in_cells.real[:, None] - centres)
    weights, directions = abs(gradient) * fsift._WINDOW, direction_shares(gradient, DIRECTIONS)
    counts = np.einsum("n,nr,nc,nd->rcd", weights, down, across, directions).ravel()
    clipped = np.minimum(counts / np.linalg.norm(counts), fsift.CLIP)
    assert_allclose(sift**2, clipped / clipped.sum(), atol=5e-4)


@seeded
def test_the_spin_image_counts_tones_ring_by_ring(seed):
    patch = texture(seed, SIDE + 2)
    spin = np.empty(fsift.SPIN_SIZE, np.float32)
    fsift.spin_image(field_of(patch), scratch(), spin)

    tones, centres = patch[1:-1, 1:-1].ravel(), np.arange(fsift.SPIN_TONES) - (fsift.SPIN_TONES - 1) / 2
    standard = (tones - tones.mean()) / tones.std()
    shares = np.column_stack([np.interp(standard, centres, one) for one in np.eye(fsift.SPIN_TONES)])
    rings = np.digitize(abs(offsets(SIDE)), np.linspace(0, SIDE / 2, fsift.SPIN_RINGS + 1)) - 1
    expected = [shares[rings == ring].mean(axis=0) for ring in range(fsift.SPIN_RINGS)]
    assert_allclose(spin, np.ravel(expected), atol=1e-3)


def twins(before, after, moved_xy, zoom=1.0):
    """Regions of both pictures that lie at one place and have one size."""
    apart = np.linalg.norm(moved_xy[:, None] - after.xy_px_n2, axis=2) / after.scale_px_n
    apart += abs(np.log(before.scale_px_n[:, None] * zoom / after.scale_px_n))
    first = np.flatnonzero(apart.min(axis=1) < 0.4)
    assert len(first) > 0.2 * QUOTA.count
    return first, apart.argmin(axis=1)[first]


def recognised_share(before, after, first, second):
    return ((before.sift_nd[first] @ after.sift_nd.T).argmax(axis=1) == second).mean()


def mirror_twins(grey, flip):
    before, after = extract(grey, QUOTA, flip=flip), extract(grey[:, ::-1].copy(), QUOTA, flip=flip)
    return before, after, *twins(before, after, before.xy_px_n2 * (-1, 1) + (grey.shape[1] - 1, 0))


def test_a_mirror_keeps_descriptors_and_inverts_curl(grey):
    before, after, first, second = mirror_twins(grey, flip=True)
    assert recognised_share(before, after, first, second) > 0.85
    assert (before.flipped_n[first] != after.flipped_n[second]).mean() > 0.85
    assert np.median(abs(wrapped(before.angle_rad_n[first] + after.angle_rad_n[second] - np.pi))) < 0.05
    assert np.median(abs(before.spin_nd[first] - after.spin_nd[second])) < 0.02


def test_plain_sift_loses_a_mirror_image(grey):
    before, after, first, second = mirror_twins(grey, flip=False)
    assert not before.flipped_n.any()
    assert recognised_share(before, after, first, second) < 0.5


@pytest.mark.parametrize(("degrees", "zoom"), [(90, 1), (25, 1), (180, 1), (0, 0.6), (0, 1.4), (-40, 0.8)])
def test_turning_and_scaling_keep_descriptors_and_curl(grey, degrees, zoom):
    motion = cv2.getRotationMatrix2D((grey.shape[1] / 2, grey.shape[0] / 2), degrees, zoom)
    motion[:, 2] += (60, 160)
    moved = cv2.warpAffine(grey, motion, (600, 600), flags=cv2.INTER_CUBIC)
    before, after = extract(grey, QUOTA), extract(moved, Quota(2 * QUOTA.count, QUOTA.size_exponent))
    first, second = twins(before, after, before.xy_px_n2 @ motion[:, :2].T + motion[:, 2], zoom)
    assert recognised_share(before, after, first, second) > 0.7
    assert (before.flipped_n[first] == after.flipped_n[second]).mean() > 0.8
    turns = before.angle_rad_n[first] - after.angle_rad_n[second]
    assert np.median(abs(wrapped(turns - np.radians(degrees)))) < 0.1


def test_brightness_and_contrast_do_not_matter(grey):
    before, after = extract(grey, QUOTA), extract(grey // 3 + 100, QUOTA)
    assert recognised_share(before, after, *twins(before, after, before.xy_px_n2)) > 0.95
