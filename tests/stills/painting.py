"""Rendered photos, and the things that happen to them."""

import cv2
import numpy as np
from PIL import Image

from ccdd.demo import footage

PHOTO_COUNT = 26


def photo(number):
    return next(footage.shot(500 + number, 500 + number, 1))


def save(path, rgb, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.ascontiguousarray(rgb)).save(path, **options)
    return path


def thumbnail(rgb):
    return cv2.resize(rgb[50:320, 120:560], (260, 160), interpolation=cv2.INTER_AREA)


def from_the_side(rgb, lean):
    corners = np.float32([[0, 0], [640, 0], [640, 360], [0, 360]])
    seen = np.float32([[40, 20], [600, 20 + 160 * lean], [600, 340 - 160 * lean], [40, 340]])
    return cv2.warpPerspective(rgb, cv2.getPerspectiveTransform(corners, seen), (640, 360))


def with_logo(rgb):
    marked = rgb.copy()
    marked[8:98, 490:630] = photo(99)[100:190, 200:340]
    return marked
