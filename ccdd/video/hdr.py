"""High dynamic range, brought to an ordinary screen. The curves are those of ITU-R BT.2100."""

import numpy as np
from av.video.reformatter import ColorTrc

from ccdd.arrays import F64, U8

WHITE_NITS = 203
PEAK_NITS = 1000
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def _pq_nits(signal: F64) -> F64:
    root = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_nits(signal: F64) -> F64:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return PEAK_NITS * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2


_LIGHT_BY_TRANSFER = {
    int(transfer): (nits(np.linspace(0, 1, 256)) / WHITE_NITS).astype(np.float32)
    for transfer, nits in [(ColorTrc.SMPTE2084, _pq_nits), (ColorTrc.ARIB_STD_B67, _hlg_nits)]
}


def for_ordinary_screens(rgb: U8, transfer: int) -> U8:
    """Tone-map PQ and HLG, which would look washed out. FFmpeg's own mapping takes seconds to set up."""
    if transfer not in _LIGHT_BY_TRANSFER:
        return rgb
    light = np.maximum(_LIGHT_BY_TRANSFER[transfer][rgb] @ _BT2020_TO_BT709.T, 0)
    # A soft shoulder, which leaves the mid-tones nearly alone.
    return np.rint(255 * (light / np.sqrt(1 + light**2)) ** (1 / 2.4)).astype(np.uint8)
