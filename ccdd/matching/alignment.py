"""Lucas-Kanade: the small homography that lays query maps exactly over reference maps."""

import numpy as np

from ccdd.arrays import F32, F64
from ccdd.kernels import kernel
from ccdd.matching.maps import blur

IDENTITY = np.eye(3)
COARSE_SIGMA_PX = 1.5
SETTLED_STEP = 3e-4
# Parameters that the pictures say little about stay put; perspective is the least likely to be real.
_DAMPING = np.array([1.0, 1.0, 0.2, 1.0, 1.0, 0.2, 2.0, 2.0]) * 2e-3
_CENTRED = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
_UNCENTRED = np.linalg.inv(_CENTRED)
# Where little of the pictures is shared the steps come out short; they are lengthened, up to a point.
_LEAST_GAIN = 0.4


def align(
    reference_khw: F32, query_khw: F32, weight_hw: F32, start: F64 = IDENTITY, steps: int = 8
) -> tuple[F64, float]:
    """One correction for all pairs of maps, to put on the right of their placement, and their correlation."""
    warp = _CENTRED @ start @ _UNCENTRED
    correlation = _descend(reference_khw, query_khw, weight_hw, warp, steps)
    return _UNCENTRED @ warp @ _CENTRED, correlation


def align_from_afar(reference_hw: F32, query_hw: F32, weight_hw: F32) -> tuple[F64, float]:
    """As `align`, for one pair that may be several pixels apart."""
    blurred = (2 * blur(image, COARSE_SIGMA_PX)[None] for image in (reference_hw, query_hw))
    rough, _ = align(next(blurred), next(blurred), weight_hw)
    return align(reference_hw[None], query_hw[None], weight_hw, rough)


@kernel
def _descend(reference_khw: F32, query_khw: F32, weight_hw: F32, best: F64, steps: int) -> float:
    """Gauss-Newton steps from the warp in `best`, which ends up holding the best one met."""
    warp, best_correlation = best.copy(), -1.0
    for _ in range(steps + 1):
        sums = np.zeros((10, 10))
        _accumulate(reference_khw, query_khw, weight_hw, warp, sums)
        shared, reference_energy, query_energy = sums[8, 9], sums[8, 8] + 1, sums[9, 9] + 1
        correlation = shared / np.sqrt(reference_energy * query_energy)
        if correlation > best_correlation:
            best_correlation = correlation
            for i in range(9):
                best[i // 3, i % 3] = warp[i // 3, i % 3]
        gain, stiffness = shared / reference_energy, sums[2, 2] + sums[5, 5] + 1
        for i in range(8):
            sums[i, i] += _DAMPING[i] * stiffness
            sums[i, 8] = (gain * sums[i, 8] - sums[i, 9]) / max(gain, _LEAST_GAIN)
        if _solve(sums) < SETTLED_STEP:
            break
        sums[8, 8] = 0
        before = warp.copy()
        for i in range(9):
            for k in range(3):
                warp[i // 3, i % 3] += before[i // 3, k] * sums[3 * k + i % 3, 8]
    return best_correlation


@kernel
def _solve(system: F64) -> float:
    """Solve eight positive definite equations in place, and return the largest unknown.

    Numba's own needs SciPy.
    """
    for pivot in range(8):
        for row in range(8):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, 9):
                    system[row, column] -= factor * system[pivot, column]
    largest = 0.0
    for row in range(8):
        system[row, 8] /= system[row, row]
        largest = max(largest, abs(system[row, 8]))
    return largest


@kernel
def _accumulate(reference_khw: F32, query_khw: F32, weight_hw: F32, warp: F64, sums: F64) -> None:
    """The weighted products of ten terms: the reference's eight derivatives, itself, and the warped query."""
    count, height, width = reference_khw.shape
    terms = np.empty((10, (height // 2) * (width // 2)), np.float32)
    for k in range(count):
        reference, query = reference_khw[k], query_khw[k]
        used = 0
        # The maps are smooth, so every other pixel tells nearly all.
        for row in range(1, height - 1, 2):
            y = (row + 0.5) / height - 0.5
            for column in range(1, width - 1, 2):
                x = (column + 0.5) / width - 0.5
                depth = warp[2, 0] * x + warp[2, 1] * y + warp[2, 2]
                at_x = ((warp[0, 0] * x + warp[0, 1] * y + warp[0, 2]) / depth + 0.5) * width - 0.5
                at_y = ((warp[1, 0] * x + warp[1, 1] * y + warp[1, 2]) / depth + 0.5) * height - 0.5
                if not (weight_hw[row, column] > 0 and 0 <= at_x < width - 1 and 0 <= at_y < height - 1):
                    continue
                left, top = int(at_x), int(at_y)
                upper = query[top, left] + (at_x - left) * (query[top, left + 1] - query[top, left])
                lower = query[top + 1, left] + (at_x - left) * (
                    query[top + 1, left + 1] - query[top + 1, left]
                )
                root = np.sqrt(weight_hw[row, column])
                dx = root * (reference[row, column + 1] - reference[row, column - 1]) * width / 2
                dy = root * (reference[row + 1, column] - reference[row - 1, column]) * height / 2
                terms[0, used], terms[1, used], terms[2, used] = dx * x, dx * y, dx
                terms[3, used], terms[4, used], terms[5, used] = dy * x, dy * y, dy
                terms[6, used], terms[7, used] = -x * (dx * x + dy * y), -y * (dx * x + dy * y)
                terms[8, used] = root * reference[row, column]
                terms[9, used] = root * (upper + (at_y - top) * (lower - upper))
                used += 1
        for a in range(10):
            for b in range(a, 10):
                total = np.float32(0)
                for i in range(used):
                    total += terms[a, i] * terms[b, i]
                sums[a, b] += total
                sums[b, a] = sums[a, b]
