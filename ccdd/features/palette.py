"""A photo's colours. They tell apart plain objects, which have few points, and survive a change of view."""

import cv2
import numpy as np

from ccdd.arrays import U8
from ccdd.video.picture import resize, size_for

# Of hue, saturation and brightness.
BINS = np.array([16, 8, 4])
PALETTE_SIZE = int(BINS.prod())
AREA_PX = 120 * 68
DETAIL_SIGMA_PX = 2.0
FLAT_DETAIL = 0.003
# Shares are raised to this power, so that a large background does not drown the rest.
SHARE_EXPONENT = 0.3


def palette(rgb: U8) -> U8:
    """A histogram at a standard exposure, in which detailed and central parts count most."""
    image = resize(rgb, size_for(rgb.shape[1] / rgb.shape[0], AREA_PX)).astype(np.float32) / 255
    image = (image * np.float32(0.5 / (image.max(axis=2).mean() + 0.01))).clip(0, 1)
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV).reshape(-1, 3) / (360, 1, 1)
    bin_n = np.ravel_multi_index(tuple((hsv * BINS).astype(np.int64).T), BINS, mode="clip")
    fine = np.abs(image - cv2.GaussianBlur(image, (0, 0), DETAIL_SIGMA_PX)).sum(axis=2)
    detail = cv2.GaussianBlur(fine, (0, 0), DETAIL_SIGMA_PX) + FLAT_DETAIL
    central = np.outer(*(np.exp(-(np.linspace(-1, 1, side) ** 2)) for side in detail.shape))
    shares = np.bincount(bin_n, (detail * central).ravel(), PALETTE_SIZE) ** SHARE_EXPONENT
    return np.rint(shares * (255 / shares.max())).astype(np.uint8)
