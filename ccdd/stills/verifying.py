"""Lays a picture over the frames that it may show, and says whether the two agree as a whole."""

import contextlib
from dataclasses import dataclass, replace

import numpy as np

from ccdd.errors import UnknownReferenceError
from ccdd.features.signature import Signature
from ccdd.matching import placement
from ccdd.matching.anchor import CERTAIN_CORRELATION, Anchor, find_anchor, merit
from ccdd.matching.comparison import agreement
from ccdd.matching.maps import Proxy, ProxyCache, query_map, visible_mask
from ccdd.matching.proposer import Candidate, Proposer
from ccdd.matching.searcher import Searcher
from ccdd.matching.stages import ALL_STAGES
from ccdd.matching.still import MIN_TEXTURED_SHARE, textured
from ccdd.video.picture import Picture

MIN_AGREEMENT = 0.75
MIN_TRUSTED_SHARE = 0.8
MIN_NESTEDNESS = 0.6
# Of the whole reference. Less detail than this may be a logo's.
MIN_SHARED_DETAIL = 0.15
# A photo that is framed the same and agrees this well is the same photo, however plain it is.
TWIN_AGREEMENT, TWIN_SHIFT = 0.95, 0.05
# All keyframes of a fixed camera get much the same votes, so the true moment may lie far from the voted ones.
SURVEY_REACH_S, SURVEY_STEP_S = 30.0, 0.16
SAME_SCENE_AGREEMENT = 0.45


@dataclass(frozen=True, slots=True, eq=False)
class Overlay:
    anchor: Anchor
    agreement: float
    verified: bool

    @classmethod
    def of(cls, anchor: Anchor) -> "Overlay":
        size_px, place = anchor.proxy.size_px, anchor.placement
        query, model = query_map(anchor.picture.grey, place, size_px), anchor.proxy.map(anchor.frame)
        visible = visible_mask(place, size_px)
        agreed = agreement(query[None], model[None], visible).item()
        detail = (visible * textured(model)).mean()
        is_detailed = detail >= max(MIN_SHARED_DETAIL, MIN_TEXTURED_SHARE * visible.mean())
        is_twin = (
            anchor.reference.is_photo
            and agreed >= TWIN_AGREEMENT
            and placement.corner_shift(place, np.eye(3)) <= TWIN_SHIFT
        )
        verified = (
            (is_detailed or is_twin)
            and agreed >= MIN_AGREEMENT
            and anchor.trusted_share >= MIN_TRUSTED_SHARE
            and placement.nestedness(place) >= MIN_NESTEDNESS
            and not any(
                start <= anchor.reference_s < end for start, end in anchor.reference.labels.excluded_s
            )
        )
        return cls(anchor, agreed, bool(verified))

    @property
    def merit(self) -> float:
        return merit(self.agreement, self.anchor.placement)


def overlays(searcher: Searcher, picture: Picture, signature: Signature) -> dict[str, Overlay]:
    """For each reference whose points line up with the picture's, the frame that fits best."""
    proxies = ProxyCache(searcher)
    best: dict[str, tuple[Overlay, Candidate]] = {}

    def consider(candidate: Candidate) -> None:
        known = best.get(candidate.reference.id)
        if anchor := find_anchor(Proxy(proxies, candidate.reference), picture, candidate):
            overlay = Overlay.of(anchor)
            if known is None or overlay.merit > known[0].merit:
                best[candidate.reference.id] = overlay, candidate

    for candidate in Proposer(searcher, ALL_STAGES).propose(signature, 0.0, lambda _: []):
        known = best.get(candidate.reference.id)
        if known is None or known[0].merit < merit(CERTAIN_CORRELATION, np.eye(3)):
            with contextlib.suppress(UnknownReferenceError):
                consider(candidate)
    for overlay, candidate in list(best.values()):
        anchor = overlay.anchor
        if SAME_SCENE_AGREEMENT <= overlay.agreement < CERTAIN_CORRELATION:
            with contextlib.suppress(UnknownReferenceError):
                if (frame := _survey(anchor)) != anchor.frame:
                    time_s = anchor.proxy.middle_s(frame)
                    consider(replace(candidate, reference_s=time_s, placement=anchor.placement))
    return {reference_id: overlay for reference_id, (overlay, _) in best.items()}


def _survey(anchor: Anchor) -> int:
    """The frame that fits the anchor's placement best, far and wide."""
    proxy, place = anchor.proxy, anchor.placement
    step = proxy.frames_in(SURVEY_STEP_S)
    reach = round(SURVEY_REACH_S / SURVEY_STEP_S)
    frames = anchor.frame + step * np.arange(-reach, reach + 1)
    frames = frames[(frames >= 0) & (frames <= proxy.last_frame)]
    query, visible = query_map(anchor.picture.grey, place, proxy.size_px), visible_mask(place, proxy.size_px)
    return int(frames[agreement(query[None], proxy.maps(frames.tolist()), visible).argmax()])
