"""The very frame that a picture shows. Points name a keyframe nearby, and the proxy has all the frames."""

import contextlib
from dataclasses import replace

import cv2
import numpy as np

from ccdd.errors import UnknownReferenceError
from ccdd.features.signature import Signature
from ccdd.matching.anchor import CERTAIN_CORRELATION, find_anchor, merit
from ccdd.matching.maps import Proxy, ProxyCache
from ccdd.matching.proposer import Candidate, Proposer
from ccdd.matching.searcher import Searcher
from ccdd.matching.stages import ALL_STAGES
from ccdd.matching.still import OTHER_SCENE_AGREEMENT
from ccdd.stills.overlay import Overlay
from ccdd.video.picture import Picture

CERTAIN_MERIT = merit(CERTAIN_CORRELATION, np.eye(3))
DOUBTFUL_MERIT = merit(0.93, np.eye(3))
SURVEY_REACH_S, SURVEY_STEP_S = 30.0, 0.16


def overlays(searcher: Searcher, picture: Picture, signature: Signature) -> dict[str, Overlay]:
    """For each reference whose points line up with the picture's, the frame that fits best."""
    proxies = ProxyCache(searcher)
    best: dict[str, tuple[Overlay, Candidate]] = {}

    def consider(candidate: Candidate) -> None:
        known = best.get(candidate.reference.id)
        if known and known[0].merit >= CERTAIN_MERIT:
            return
        if anchor := find_anchor(Proxy(proxies, candidate.reference), picture, candidate):
            overlay = Overlay.of(anchor)
            if known is None or overlay.merit > known[0].merit:
                best[candidate.reference.id] = overlay, candidate

    for candidate in Proposer(searcher, ALL_STAGES).propose(signature, 0.0, lambda _: []):
        with contextlib.suppress(UnknownReferenceError):
            consider(candidate)
    if best:
        overlay, candidate = max(best.values(), key=lambda pair: pair[0].merit)
        if overlay.agreement >= OTHER_SCENE_AGREEMENT and overlay.merit < DOUBTFUL_MERIT:
            with contextlib.suppress(UnknownReferenceError):
                consider(_surveyed(overlay, candidate))
    return {reference_id: overlay for reference_id, (overlay, _) in best.items()}


def _surveyed(overlay: Overlay, candidate: Candidate) -> Candidate:
    """The time and shift that fit best, far and wide: all keyframes of one scene get much the same votes."""
    anchor, proxy = overlay.anchor, overlay.anchor.proxy
    reach = round(SURVEY_REACH_S / SURVEY_STEP_S)
    frames = anchor.frame + proxy.frames_in(SURVEY_STEP_S) * np.arange(-reach, reach + 1)
    frames = frames[(frames >= 0) & (frames <= proxy.last_frame)].tolist()
    left, top, width, height = cv2.boundingRect(overlay.visible_hw.astype(np.uint8))
    part = (overlay.query_hw * overlay.visible_hw)[top : top + height, left : left + width]
    peaks = [
        cv2.minMaxLoc(cv2.matchTemplate(proxy.map(frame), part, cv2.TM_CCORR_NORMED)) for frame in frames
    ]
    frame, (*_, (x, y)) = max(zip(frames, peaks, strict=True), key=lambda pair: pair[1][1])
    shift = np.eye(3)
    shift[:2, 2] = np.array([left - x, top - y]) / proxy.size_px
    return replace(candidate, reference_s=proxy.middle_s(frame), placement=anchor.placement @ shift)
