"""Tells from a feed's keyframes when its picture is black or frozen."""

import cv2
import numpy as np

from ccdd.airings.record import PictureState
from ccdd.arrays import U8
from ccdd.video.picture import Picture, resize

# Broadcast black is 16.
BLACK_LEVEL = 26
# A channel's logo may stay on.
LIT_SHARE = 0.03
THUMBNAIL_PX = (60, 34)
# Coding noise averages out in a thumbnail. A ticking clock or a moving mouth does not.
FROZEN_LEVELS = 5
# A fade through black or a title card is no fault.
STATE_AFTER_S: dict[PictureState, float] = {"normal": 0.0, "black": 3.0, "frozen": 7.0}


def is_black(grey: U8) -> bool:
    return bool(np.count_nonzero(grey > BLACK_LEVEL) <= LIT_SHARE * grey.size)


class PictureWatch:
    def __init__(self) -> None:
        self.state: PictureState = "normal"
        self.since_s = 0.0
        self._looks: PictureState = "normal"
        self._looks_since_s = self._held_since_s = 0.0
        self._held: U8 | None = None

    def changes_at(self, keyframe: Picture) -> bool:
        """Whether this keyframe changes `state`."""
        thumbnail = resize(keyframe.grey, THUMBNAIL_PX)
        is_held = self._held is not None and cv2.absdiff(thumbnail, self._held).max() <= FROZEN_LEVELS
        if not is_held:
            self._held, self._held_since_s = thumbnail, keyframe.time_s
        looks: PictureState = "black" if is_black(thumbnail) else "frozen" if is_held else "normal"
        if looks != self._looks:
            self._looks = looks
            self._looks_since_s = self._held_since_s if looks == "frozen" else keyframe.time_s
        state = looks if keyframe.time_s - self._looks_since_s >= STATE_AFTER_S[looks] else "normal"
        if state == self.state:
            return False
        self.state, self.since_s = state, self._looks_since_s
        return True
