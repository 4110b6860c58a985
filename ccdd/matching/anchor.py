"""The reference frame that a query keyframe really shows. Finding it takes no rewinding, and refutes most."""

from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, F64
from ccdd.matching.alignment import align, align_from_afar
from ccdd.matching.comparison import Trust, activity, agreement
from ccdd.matching.maps import Proxy, query_map, visible_mask
from ccdd.matching.placement import is_plausible
from ccdd.matching.proposer import Candidate
from ccdd.video.picture import Picture

MIN_VISIBLE_SHARE = 0.12
MIN_CORRELATION = 0.2
WALK_S, WALK_STEP_S = 1.0, 0.12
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

    @classmethod
    def at(cls, proxy: Proxy, picture: Picture, frame: int, placement: F64) -> "Anchor":
        query, visible = (
            query_map(picture.grey, placement, proxy.size_px),
            visible_mask(placement, proxy.size_px),
        )
        reference, trust = proxy.map(frame), Trust(query, proxy.map(frame))
        reach, step = proxy.frames_in(CONTEXT_S), proxy.frames_in(CONTEXT_S / 5)
        weight = visible * activity(proxy.maps(range(frame - reach, frame + reach + 1, step)))
        trusted, moving = (
            agreement(query[None], reference[None], w).item() for w in (weight * trust.weight_hw, weight)
        )
        return cls(proxy, picture, frame, placement, trust, trust.share(visible), trusted, moving)


def find_anchor(proxy: Proxy, picture: Picture, candidate: Candidate) -> Anchor | None:
    placement, frame = candidate.placement, proxy.frame_at(candidate.reference_s)
    visible = visible_mask(placement, proxy.size_px)
    if visible.mean() < MIN_VISIBLE_SHARE:
        return None
    query = query_map(picture.grey, placement, proxy.size_px)
    correction, correlation = align_from_afar(proxy.map(frame), query, visible)
    frame, correction, correlation = _walk(
        proxy, query, visible, frame, correction, correlation, WALK_S, WALK_STEP_S
    )
    placement = placement @ correction
    if correlation < MIN_CORRELATION or not is_plausible(placement):
        return None
    query, visible = query_map(picture.grey, placement, proxy.size_px), visible_mask(placement, proxy.size_px)
    if correlation < CERTAIN_CORRELATION:
        frame = _sweep(proxy, query, visible, frame)
    correction, correlation = align(proxy.map(frame)[None], query[None], visible)
    frame, correction, _ = _walk(proxy, query, visible, frame, correction, correlation, WALK_STEP_S, 0.0)
    placement = placement @ correction
    return Anchor.at(proxy, picture, frame, placement) if is_plausible(placement) else None


def _walk(
    proxy: Proxy,
    query: F32,
    visible: F32,
    frame: int,
    start: F64,
    correlation: float,
    reach_s: float,
    step_s: float,
) -> tuple[int, F64, float]:
    """Step through the reference both ways, following its camera: the keyframes were taken at different times."""
    best = (frame, start, correlation)
    step = proxy.frames_in(step_s)
    for direction in (-1, 1):
        correction = start
        for distance in range(step, proxy.frames_in(reach_s) + 1, step):
            if not 0 <= (at := frame + direction * distance) <= proxy.last_frame:
                break
            correction, correlation = align(proxy.map(at)[None], query[None], visible, correction, steps=3)
            if correlation > best[2]:
                best = (at, correction, correlation)
            elif correlation < SAME_SCENE_SHARE * best[2]:
                break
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
