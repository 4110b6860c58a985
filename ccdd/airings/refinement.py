"""Fits a piece's line anew, to frames from all of its length. The detector fitted it to the first few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ccdd.airings.pieces import line_of, placement_of
from ccdd.matching.comparison import Trust
from ccdd.matching.events import Copy
from ccdd.matching.line import refit
from ccdd.matching.maps import Proxy
from ccdd.matching.stretch import Laid, Stretch
from ccdd.video.picture import Picture

SAMPLES = 64
LINE_DOUBT_S = 0.8
FLOOR = 0.3
# In a pan or a scroll, an error of place hides one of time. Most adverts fill the screen, so that is tried.
NEARLY_FULL_SCREEN = 0.2
# A fit that is poorer says nothing: the placement may not stand still.
MIN_AGREEMENT = 0.7


def refined(proxy: Proxy, piece: Copy, pictures: Sequence[Picture]) -> Copy:
    own = [picture for picture in pictures if piece.query_start <= picture.middle_s < piece.query_end]
    if not own or piece.is_held:
        return piece
    guesses, corners_42 = [piece], np.array(piece.placement)
    full_screen_42 = np.rint(corners_42.clip(0, 1))
    if np.abs(corners_42 - full_screen_42).max() <= NEARLY_FULL_SCREEN:
        guesses.append(replace(piece, placement=tuple(map(tuple, full_screen_42.tolist()))))
    fits = (_fitted(proxy, guess, own[:: 1 + len(own) // SAMPLES]) for guess in guesses)
    agreement, best = max(fits, key=lambda fit: fit[0])
    return best if agreement >= MIN_AGREEMENT else piece


def _fitted(proxy: Proxy, piece: Copy, samples: Sequence[Picture]) -> tuple[float, Copy]:
    laid = Laid.fixed(proxy, samples, placement_of(piece))
    trust_everywhere = Trust(laid.maps_khw[0], laid.maps_khw[0])
    stretch = Stretch(proxy, laid, line_of(piece), trust_everywhere, LINE_DOUBT_S)
    line = refit(stretch.rows, proxy.fps, FLOOR, line_of(piece), LINE_DOUBT_S / 4)
    start_s, end_s = line.reference_s(piece.query_start), line.reference_s(piece.query_end)
    fitted = replace(piece, reference_start=start_s, reference_end=end_s, speed=round(line.speed, 3))
    return float(np.median(stretch.agreement(line))), fitted
