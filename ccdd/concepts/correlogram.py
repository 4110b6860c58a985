"""The colour correlogram: how likely a pixel is to find its own colour again, some way off.

Its 600 values are 100 colours, at two distances, in the top, middle and bottom of the picture.
"""

import math
from typing import cast

import cv2
import numpy as np

from ccdd.arrays import F32, U8
from ccdd.kernels import kernel

HUES, SATURATIONS, BRIGHTNESSES, GREYS = 10, 3, 3, 10
COLOURS = HUES * SATURATIONS * BRIGHTNESSES + GREYS
DISTANCES_PX = (1, 8)
BANDS = 3
CORRELOGRAM_SIZE = BANDS * COLOURS * len(DISTANCES_PX)
# Below this saturation or brightness, out of 255, hue is noise.
GREY_BELOW = 30
# Colours are binned twice, moved this far each way, so that one near a bin's edge counts on both sides.
LEAN = 7
# Added to each colour's count, so that a few stray pixels do not weigh as much as a sky.
DAMPING_PX = 20


def correlogram(rgb: U8) -> F32:
    """Values that sum to 1."""
    hsv = cast(U8, cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL))
    chances: F32 = np.add(*(chances_of_same_colour(_colours(hsv, lean)) for lean in (-LEAN, LEAN))).ravel()
    return chances / np.float32(max(chances.sum(), 1e-12))


@kernel
def _colours(hsv: U8, lean: int) -> U8:
    colour_hw = np.empty(hsv.shape[:2], np.uint8)
    for y in range(hsv.shape[0]):
        for x in range(hsv.shape[1]):
            hue = hsv[y, x, 0] + lean
            saturation, value = min(hsv[y, x, 1] + lean, 255), min(max(hsv[y, x, 2] + lean, 0), 255)
            if min(saturation, value) < GREY_BELOW:
                colour_hw[y, x] = COLOURS - GREYS + value * GREYS // 256
                continue
            # Red is the middle of a bin. Pale colours, being the commonest, get the finest steps.
            hue_bin = (hue * HUES + 128) // 256 % HUES
            saturation_bin = int(math.sqrt((saturation - GREY_BELOW) / (256 - GREY_BELOW)) * SATURATIONS)
            value_bin = (value - GREY_BELOW) * BRIGHTNESSES // (256 - GREY_BELOW)
            colour_hw[y, x] = (hue_bin * SATURATIONS + saturation_bin) * BRIGHTNESSES + value_bin
    return colour_hw


@kernel
def chances_of_same_colour(colour_hw: U8) -> F32:
    """By [band, colour, distance]: the share of such pixels' neighbours, above and left, that are alike."""
    height, width = colour_hw.shape
    pixels = np.zeros((BANDS, COLOURS, 1), np.int32)
    alike = np.zeros((BANDS, COLOURS, len(DISTANCES_PX)), np.int32)
    for y in range(height):
        band = y * BANDS // height
        for x in range(width):
            colour = colour_hw[y, x]
            pixels[band, colour, 0] += 1
            for i, distance in enumerate(DISTANCES_PX):
                above = y >= distance and colour_hw[y - distance, x] == colour
                left = x >= distance and colour_hw[y, x - distance] == colour
                alike[band, colour, i] += int(above) + int(left)
    return (alike / (2 * (pixels + DAMPING_PX))).astype(np.float32)
