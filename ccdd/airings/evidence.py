"""The evidence picture: a frame of the feed with the copy outlined, beside the reference's frame."""

import cv2
import numpy as np

from ccdd.airings.pieces import line_of
from ccdd.index.proxies import FRAMES_PER_CHUNK
from ccdd.matching.events import Copy
from ccdd.matching.maps import Proxy
from ccdd.matching.rewinding import Recording
from ccdd.matching.searcher import Searcher

CHOICE_S = 1.5
OUTLINE_BGR = (60, 220, 60)
JPEG_QUALITY = 80


def evidence_jpeg(piece: Copy, proxy: Proxy, searcher: Searcher, rewinder: Recording) -> bytes | None:
    """From the last frames of a piece that has just been proved, which are decoded already."""
    pictures = rewinder.between(max(piece.query_start, piece.query_end - CHOICE_S), piece.query_end - 0.01)
    if not pictures:
        return None
    picture = max(pictures[::4], key=lambda picture: float(picture.grey[::4, ::4].std()))
    height, width = picture.grey.shape
    aired = cv2.cvtColor(picture.grey, cv2.COLOR_GRAY2BGR)
    corners_px = np.rint(np.array(piece.placement) * (width - 1, height - 1)).astype(np.int32)
    cv2.polylines(aired, [corners_px], True, OUTLINE_BGR, 2, cv2.LINE_AA)
    chunk, offset = divmod(proxy.frame_at(line_of(piece).reference_s(picture.middle_s)), FRAMES_PER_CHUNK)
    original = searcher.proxy_chunk(proxy.reference, chunk)[offset]
    size_px = round(height * original.shape[1] / original.shape[0]), height
    enlarged = cv2.cvtColor(cv2.resize(original, size_px, interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2BGR)
    _, jpeg = cv2.imencode(".jpg", np.hstack([aired, enlarged]), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return jpeg.tobytes()
