"""Lays every frame of a stretch of the feed over the reference frame that it should show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccdd.airings.pieces import line_of, placement_of
from ccdd.arrays import F32
from ccdd.matching.comparison import Trust
from ccdd.matching.events import Copy
from ccdd.matching.maps import Proxy, visible_mask
from ccdd.matching.stretch import Laid, Stretch
from ccdd.video.picture import Picture

FRAMES_AT_ONCE = 32
TRUST_SAMPLES = 32
REACH_S = 0.35
# If the usual frame of a proved piece agrees less than this, its placement does not stand still.
STEADY_AGREEMENT = 0.7


@dataclass(frozen=True, slots=True, eq=False)
class Pairing:
    laid: Laid
    reference_khw: F32
    agreement_k: F32
    detail_k: F32
    weight_hw: F32
    """The part of the picture that is visible, and not under a logo or a ticker."""
    level: float
    """The usual agreement within the piece."""


def pair(proxy: Proxy, piece: Copy, pictures: Sequence[Picture]) -> Pairing | None:
    """None if no picture lies within the piece, since those teach what agreement to expect."""
    own = [k for k, picture in enumerate(pictures) if piece.query_start <= picture.middle_s < piece.query_end]
    if not own:
        return None
    line, placement = line_of(piece), placement_of(piece)

    def compare(laid: Laid) -> tuple[Pairing, Trust]:
        samples = own[:: 1 + len(own) // TRUST_SAMPLES]
        expected = proxy.maps(proxy.frame_at(line.reference_s(pictures[k].middle_s)) for k in samples)
        trust = Trust(laid.maps_khw[samples[0]], expected[0])
        trust.learn(laid.maps_khw[samples], expected, piece.query_end - piece.query_start)
        parts = []
        for first in range(0, len(pictures), FRAMES_AT_ONCE):
            stretch = Stretch(proxy, laid[first : first + FRAMES_AT_ONCE], line, trust, REACH_S)
            parts.append((stretch.paired(line), stretch.agreement(line), stretch.detail(line)))
        reference_khw, agreement_k, detail_k = map(np.concatenate, zip(*parts, strict=True))
        weight_hw = visible_mask(placement, proxy.size_px) * trust.weight_hw
        level = float(np.median(agreement_k[own]))
        return Pairing(laid, reference_khw, agreement_k, detail_k, weight_hw, level), trust

    fixed, trust = compare(Laid.fixed(proxy, pictures, placement))
    if fixed.level >= STEADY_AGREEMENT:
        return fixed
    # A piece's placement is that of its last frame.
    followed, _ = compare(Laid.followed(proxy, pictures[::-1], placement, line, trust)[::-1])
    return max(fixed, followed, key=lambda pairing: pairing.level)
