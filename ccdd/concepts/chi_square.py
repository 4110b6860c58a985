"""The χ² distance, which the SVMs' kernel exp(−gamma χ²) rests on."""

import numpy as np

from ccdd.arrays import F32
from ccdd.kernels import kernel

# So many rows stay in the cache while all of the other side passes by.
_BLOCK_ROWS = 64


@kernel
def chi_square_distances(left_nd: F32, right_md: F32) -> F32:
    """Σ (a − b)² / (a + b), for values that are not negative."""
    distances_nm = np.empty((len(left_nd), len(right_md)), np.float32)
    for first in range(0, len(left_nd), _BLOCK_ROWS):
        for j in range(len(right_md)):
            for i in range(first, min(first + _BLOCK_ROWS, len(left_nd))):
                total = np.float32(0)
                for k in range(left_nd.shape[1]):
                    a, b = left_nd[i, k], right_md[j, k]
                    total += (a - b) * (a - b) / (a + b + np.float32(1e-12))
                distances_nm[i, j] = total
    return distances_nm
