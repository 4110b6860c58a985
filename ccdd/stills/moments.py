"""The very frame that a picture shows. Points name a keyframe nearby, and the proxy has all the frames."""

import contextlib
from collections.abc import Sequence

import numpy as np

from ccdd.arrays import F64
from ccdd.errors import UnknownReferenceError
from ccdd.features.signature import Signature
from ccdd.index.catalogue import Reference
from ccdd.matching.anchor import CERTAIN_CORRELATION, find_anchor, merit
from ccdd.matching.maps import Proxy, ProxyCache
from ccdd.matching.proposer import Candidate, Proposer
from ccdd.matching.searcher import Hit, Searcher
from ccdd.matching.stages import ALL_STAGES
from ccdd.stills.overlay import Overlay
from ccdd.stills.survey import likeliest_crops
from ccdd.video.picture import Picture

CERTAIN_MERIT = merit(CERTAIN_CORRELATION, np.eye(3))
DOUBTFUL_MERIT = merit(0.93, np.eye(3))
_NO_MATCHES = np.empty((0, 2), np.float32)


def overlays(
    searcher: Searcher, picture: Picture, signature: Signature, hits: Sequence[Hit]
) -> dict[str, Overlay]:
    """For each reference that the picture can be laid over, the frame that fits best."""
    proxies = ProxyCache(searcher)
    best: dict[str, Overlay] = {}

    def consider(reference: Reference, time_s: float, placement: F64) -> None:
        known, candidate = (
            best.get(reference.id),
            Candidate(reference, time_s, 1.0, placement, _NO_MATCHES, 0.0),
        )
        if known and known.merit >= CERTAIN_MERIT:
            return
        if anchor := find_anchor(Proxy(proxies, reference), picture, candidate):
            overlay = Overlay.of(anchor)
            if known is None or overlay.merit > known.merit:
                best[reference.id] = overlay

    for found in Proposer(searcher, ALL_STAGES).propose(signature, 0.0, lambda _: []):
        with contextlib.suppress(UnknownReferenceError):
            consider(found.reference, found.reference_s, found.placement)
    with contextlib.suppress(UnknownReferenceError):
        video = next((hit.reference for hit in hits if not hit.reference.is_photo), None)
        if video and all(overlay.merit < DOUBTFUL_MERIT for overlay in best.values()):
            proxy, times_s = (
                Proxy(proxies, video),
                [hit.keyframe.time_s for hit in hits if hit.reference == video],
            )
            for crop in likeliest_crops(proxy, picture.grey, times_s):
                consider(video, proxy.middle_s(crop.frame), crop.placement)
    return best
