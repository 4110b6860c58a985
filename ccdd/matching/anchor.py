"""The reference frame that a query keyframe really shows. Finding it takes no rewinding, and refutes most."""

from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, F64
from ccdd.index.catalogue import Reference
from ccdd.matching.alignment import IDENTITY, align, align_from_afar
from ccdd.matching.comparison import Trust, activity, agreement
from ccdd.matching.maps import Proxy, query_map, visible_mask
from ccdd.matching.placement import (
    corner_shift,
    filling_placement,
    is_mirrored,
    is_plausible,
    nestedness,
    same_place,
    visible_share,
)
from ccdd.matching.proposer import Candidate
from ccdd.video.picture import Picture

MIN_VISIBLE_SHARE = 0.12
MIN_CORRELATION = 0.25
GOOD_AGREEMENT = 0.85
# An anchor challenges a track when it removes this share of the track's disagreement.
CHALLENGE_GAIN = 0.2
WALK_S, LONGEST_WALK_S, WALK_STEP_S = 1.0, 8.0, 0.16
# In a pan or a scroll, many moments fit equally well, each shifted. The least shifted is likeliest.
NESTEDNESS_BONUS = 0.5
REWARP_SHIFT = 0.035
NEARLY_FILLING_SHIFT = 0.35
# A walk that has lost this much correlation is going the wrong way.
WALK_LOSS = 0.12
SWEEP_S, SWEEP_STEP_S, SWEEP_LEG_S = 12.0, 0.12, 2.0
# Below this share of the best correlation, the reference has moved on to another scene.
SAME_SCENE_SHARE = 0.6
# Above this correlation, no other moment could do much better.
CERTAIN_CORRELATION = 0.97
CONTEXT_S = 1.2


@dataclass(frozen=True, slots=True, eq=False)
class Anchor:
    """A query picture, and the reference frame and placement that fit it best."""

    proxy: Proxy
    picture: Picture
    frame: int
    placement: F64
    trust: Trust
    trusted_share: float
    agreement: float
    """Over the trusted parts, counting most where the reference changes."""
    moving_agreement: float
    """The same over all visible parts."""
    at_edge: bool
    """It marks where a still begins or ends."""
    lines_up: bool = False
    """Earlier keyframes' anchors lie on one line with it."""

    @property
    def reference(self) -> Reference:
        return self.proxy.reference

    @property
    def reference_s(self) -> float:
        return self.proxy.middle_s(self.frame)

    def settles(self, candidate: Candidate) -> bool:
        """Whether another candidate of the same keyframe could only lead here, or somewhere worse."""
        if candidate.reference != self.reference or not same_place(candidate.placement, self.placement):
            return False
        swept = abs(candidate.reference_s - self.reference_s) < SWEEP_S / 2
        same_view = corner_shift(candidate.placement, self.placement) < REWARP_SHIFT
        good = min(self.moving_agreement, self.trusted_share) >= GOOD_AGREEMENT
        return good or (swept and same_view) or abs(candidate.reference_s - self.reference_s) < WALK_STEP_S

    def beats(self, frame: int, placement: F64) -> bool:
        """Whether this anchor explains its picture clearly better than another frame and placement do."""
        other = Anchor.at(self.proxy, self.picture, frame, placement).moving_agreement
        gain = merit(self.moving_agreement, self.placement) - merit(other, placement)
        return gain / (1 + NESTEDNESS_BONUS) > CHALLENGE_GAIN * (1 - other) + 0.005

    @classmethod
    def at(
        cls, proxy: Proxy, picture: Picture, frame: int, placement: F64, *, at_edge: bool = False
    ) -> "Anchor":
        query, visible = (
            query_map(picture.grey, placement, proxy.size_px),
            visible_mask(placement, proxy.size_px),
        )
        reference, trust = proxy.map(frame), Trust(query, proxy.map(frame))
        weight = visible * activity_around(proxy, frame)
        trusted, moving = (
            agreement(query[None], reference[None], w).item() for w in (weight * trust.weight_hw, weight)
        )
        return cls(proxy, picture, frame, placement, trust, trust.share(visible), trusted, moving, at_edge)


def activity_around(proxy: Proxy, frame: int) -> F32:
    reach, step = proxy.frames_in(CONTEXT_S), proxy.frames_in(CONTEXT_S / 5)
    return activity(proxy.maps(range(frame - reach, frame + reach + 1, step)))


@dataclass(frozen=True, slots=True, eq=False)
class _Fit:
    """A query map, made with `base`, and the correction that lays it on a reference frame."""

    frame: int
    base: F64
    query: F32
    visible: F32
    correction: F64
    correlation: float
    merit: float

    @property
    def placement(self) -> F64:
        return self.base @ self.correction


def find_anchor(proxy: Proxy, picture: Picture, candidate: Candidate) -> Anchor | None:
    if visible_share(candidate.placement) < MIN_VISIBLE_SHARE:
        return None
    # Points on a moving object give that object's placement. Most copies simply fill the picture.
    filling = filling_placement(
        proxy.size_px, picture.grey.shape[::-1], mirrored=is_mirrored(candidate.placement)
    )
    nearly_fills = REWARP_SHIFT < corner_shift(candidate.placement, filling) < NEARLY_FILLING_SHIFT
    starts = (
        _fit(proxy, picture, proxy.frame_at(candidate.reference_s), placement, None)
        for placement in [candidate.placement, filling][: 1 + nearly_fills]
    )
    walked = (_walk(proxy, picture, start, WALK_S, WALK_STEP_S) for start in starts if start)
    fit = max(walked, key=lambda fit: fit.merit, default=None)
    if fit is None or fit.correlation < MIN_CORRELATION:
        return None
    fit = _fit(proxy, picture, fit.frame, fit.placement, None) or fit
    if fit.correlation < CERTAIN_CORRELATION:
        frame = _sweep(proxy, fit.query, fit.visible, fit.frame)
        if frame != fit.frame and (swept := _fit(proxy, picture, frame, fit.placement, fit)):
            fit = max(fit, swept, key=lambda fit: fit.merit)
    fit = _walk(proxy, picture, fit, WALK_STEP_S / 2, 0.0)
    if visible_share(fit.placement) < MIN_VISIBLE_SHARE:
        return None
    return Anchor.at(proxy, picture, fit.frame, fit.placement)


def _fit(proxy: Proxy, picture: Picture, frame: int, placement: F64, near: _Fit | None) -> _Fit | None:
    """Align with one frame.

    A fit that is `near` lends its query map, unless the placement has left it behind.
    """
    if near and corner_shift(near.correction, IDENTITY) < REWARP_SHIFT:
        base, query, visible, start = near.base, near.query, near.visible, near.correction
    else:
        base, start = placement, IDENTITY
        query, visible = query_map(picture.grey, base, proxy.size_px), visible_mask(base, proxy.size_px)
    if near:
        correction, correlation = align(proxy.map(frame)[None], query[None], visible, start, steps=3)
    else:
        correction, correlation = align_from_afar(proxy.map(frame), query, visible)
    if not is_plausible(base @ correction):
        return None
    return _Fit(frame, base, query, visible, correction, correlation, merit(correlation, base @ correction))


def merit(correlation: float, placement: F64) -> float:
    return correlation * (1 + NESTEDNESS_BONUS * nestedness(placement))


def _walk(proxy: Proxy, picture: Picture, start: _Fit, reach_s: float, step_s: float) -> _Fit:
    """Step through the reference both ways, following its camera, until `reach_s` brings nothing better.

    The two sides' keyframes were taken at different times, so the proposed placement includes camera motion.
    """
    best, step = start, proxy.frames_in(step_s)
    for direction in (-1, 1):
        fit: _Fit | None = start
        last_gain = start.frame
        while fit and fit.correlation >= start.correlation - WALK_LOSS:
            frame = min(max(fit.frame + direction * step, 0), proxy.last_frame)
            too_far = abs(frame - start.frame) > proxy.frames_in(LONGEST_WALK_S)
            if frame == fit.frame or too_far or abs(frame - last_gain) > proxy.frames_in(reach_s):
                break
            fit = _fit(proxy, picture, frame, fit.placement, fit)
            if fit and fit.merit > best.merit:
                best, last_gain = fit, frame
    return best


def _sweep(proxy: Proxy, query: F32, visible: F32, frame: int) -> int:
    """Search as far as the scene lasts: with a fixed camera, all its keyframes get much the same votes."""
    best_frame, best = frame, agreement(query[None], proxy.map(frame)[None], visible).item()
    step, leg = proxy.frames_in(SWEEP_STEP_S), proxy.frames_in(SWEEP_LEG_S)
    for direction in (-1, 1):
        for near in range(0, proxy.frames_in(SWEEP_S), leg):
            frames = (frame + direction * np.arange(near + step, near + leg + 1, step)).clip(
                0, proxy.last_frame
            )
            if agreement(query[None], proxy.map(frames[0])[None], visible).item() < SAME_SCENE_SHARE * best:
                break
            scores = agreement(query[None], proxy.maps(frames.tolist()), visible)[0]
            if scores.max() > best:
                best_frame, best = int(frames[scores.argmax()]), scores.max()
            if frames[-1] in (0, proxy.last_frame):
                break
    return best_frame
