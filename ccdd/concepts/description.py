"""All that is taken from one picture or keyframe. Nothing in it is learnt."""

from dataclasses import dataclass

from ccdd.arrays import F32, U8, Bool
from ccdd.concepts.correlogram import correlogram
from ccdd.concepts.grid import grid_sift
from ccdd.video.photo import to_grey
from ccdd.video.picture import halve, resize, size_for

AREA_PX = 384 * 256
# Pictures are read larger, to leave enough of them once their bars are gone.
READ_AREA_PX = 640 * 360
BAR_BRIGHTEST = 24
# Upright 9:16 video in a 16:9 frame leaves bars of 34%. Wider ones are a dark scene.
WIDEST_BAR_SHARE = 0.36
# Bars are alike on both sides, to within this share of the picture.
BAR_MISMATCH_SHARE = 0.01


@dataclass(frozen=True, slots=True, eq=False)
class Description:
    sift_nd: U8
    correlogram: F32


def describe(rgb: U8) -> Description:
    rgb = without_bars(rgb)
    rgb = resize(rgb, size_for(rgb.shape[1] / rgb.shape[0], AREA_PX))
    return Description(grid_sift(to_grey(rgb)), correlogram(halve(rgb)))


def without_bars(rgb: U8) -> U8:
    """Letterboxes and pillarboxes say nothing of the scene, and examples seldom have them."""
    grey = to_grey(rgb)
    rows, columns = (_between_bars(grey.max(axis=axis) > BAR_BRIGHTEST) for axis in (1, 0))
    return rgb[rows, columns]


def _between_bars(lit_n: Bool) -> slice:
    before, after = int(lit_n.argmax()), int(lit_n[::-1].argmax())
    even = abs(before - after) <= BAR_MISMATCH_SHARE * len(lit_n)
    return (
        slice(before, len(lit_n) - after) if even and before <= WIDEST_BAR_SHARE * len(lit_n) else slice(None)
    )
