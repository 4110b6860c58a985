"""The small grey pictures that everything after decoding works on."""

import math
from dataclasses import dataclass
from typing import cast

import cv2

from ccdd.arrays import U8

WORKING_AREA_PX = 480 * 270
MAX_ASPECT = 6.0


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """A frame as a player shows it: upright, with square pixels, timed from the video's start."""

    time_s: float
    duration_s: float
    grey: U8

    @property
    def end_s(self) -> float:
        return self.time_s + self.duration_s

    @property
    def middle_s(self) -> float:
        return self.time_s + self.duration_s / 2


def size_for(aspect: float, area_px: int = WORKING_AREA_PX) -> tuple[int, int]:
    """An even width and height of about this area and shape."""
    aspect = min(max(aspect, 1 / MAX_ASPECT), MAX_ASPECT)
    height = math.sqrt(area_px / aspect)
    return 2 * round(height * aspect / 2), 2 * round(height / 2)


def halve(grey: U8) -> U8:
    """At half size, each linear sample is the mean of four pixels."""
    return cast(
        U8, cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    )


def resize(grey: U8, size: tuple[int, int]) -> U8:
    """Scale without aliasing. Halving first is several times faster than one INTER_AREA step."""
    width, height = size
    while grey.shape[1] >= 2 * width and grey.shape[0] >= 2 * height:
        grey = halve(grey)
    far = grey.shape[1] >= 2 * width or grey.shape[0] >= 2 * height
    return cast(U8, cv2.resize(grey, size, interpolation=cv2.INTER_AREA if far else cv2.INTER_LINEAR))


def working_grey(grey: U8, pixel_aspect: float = 1.0) -> U8:
    """Bring a stored picture to the working size, with square pixels."""
    return resize(grey, size_for(grey.shape[1] * pixel_aspect / grey.shape[0]))
