"""Tells two versions of an advert apart, on the pixels in which they differ."""

import numpy as np

from ccdd import spans
from ccdd.airings.pairing import pair
from ccdd.airings.run import Run
from ccdd.matching.maps import Proxy, ProxyCache, blur, visible_mask
from ccdd.matching.rewinding import Recording

SIGMA_PX = 1.5
# A local mean square of maps that two encodes of the same picture do not reach.
DIFFERENT = 0.2
SHORTEST_DIFFERENCE_S = 0.4
# On those pixels, the feed must be this many times further from the loser. A third version is near neither.
DECISIVE_RATIO = 3.0
SAME_CORNER = 0.03


def aired_version(first: Run, second: Run, proxies: ProxyCache, rewinder: Recording) -> Run | None:
    """The one that the feed shows, or None if the pictures cannot tell."""
    first_proxy, second_proxy = Proxy(proxies, first.reference), Proxy(proxies, second.reference)
    apart = np.abs(np.subtract(first.last.placement, second.last.placement)).max()
    if first_proxy.size_px != second_proxy.size_px or apart > SAME_CORNER:
        return None
    different_s, first_error, second_error = 0.0, 0.0, 0.0
    for start_s, end_s in spans.common(first.shown, second.shown):
        pictures, middle_s = rewinder.between(start_s, end_s), (start_s + end_s) / 2
        one = pair(first_proxy, first.piece_at(middle_s), pictures)
        other = pair(second_proxy, second.piece_at(middle_s), pictures)
        if not (one and other):
            continue
        visible_hw = visible_mask(one.laid.placements[0], first_proxy.size_px)
        for k, picture in enumerate(pictures):
            differs_hw = (
                blur(visible_hw * (one.reference_khw[k] - other.reference_khw[k]) ** 2, SIGMA_PX) > DIFFERENT
            )
            if differs_hw.any():
                different_s += picture.duration_s
                first_error += float(((one.laid.maps_khw[k] - one.reference_khw[k])[differs_hw] ** 2).sum())
                second_error += float(
                    ((other.laid.maps_khw[k] - other.reference_khw[k])[differs_hw] ** 2).sum()
                )
    if different_s < SHORTEST_DIFFERENCE_S:
        return None
    if second_error > DECISIVE_RATIO * first_error:
        return first
    return second if first_error > DECISIVE_RATIO * second_error else None
