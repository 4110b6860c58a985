"""What the index keeps of a photo: one keyframe, one proxy frame, a preview and its colours."""

from pathlib import Path

from ccdd.features.palette import palette
from ccdd.features.signature import MIN_POINTS, PHOTO_QUOTA, reference_points
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import previews
from ccdd.index.entry import Recorder
from ccdd.index.keyframes import Keyframe
from ccdd.index.proxies import ProxyEncoder, proxy_size
from ccdd.ingest.entries import Measures
from ccdd.video.photo import read_photo, to_grey
from ccdd.video.picture import resize
from ccdd.video.source import FALLBACK_FPS

PALETTE_ATTACHMENT = "palette"
# A photo is proved by its details alone, and one frame costs little.
PROXY_CRF = 8


def record_photo(path: Path, vocabulary: Vocabulary, recorder: Recorder) -> Measures:
    rgb = read_photo(path)
    grey = to_grey(rgb)
    width, height = size_px = (grey.shape[1], grey.shape[0])
    if len(points := reference_points(grey, vocabulary, quota=PHOTO_QUOTA)) >= MIN_POINTS:
        recorder.keyframe(Keyframe(0.0, points))
    encoder = ProxyEncoder(proxy_size(size_px), FALLBACK_FPS, recorder.proxy_chunk, PROXY_CRF)
    encoder.add(0.0, resize(grey, proxy_size(size_px)))
    encoder.finish(0.0)
    scale = previews.LONGEST_SIDE_PX / max(size_px)
    recorder.preview(0.0, previews.encode(resize(rgb, (round(width * scale), round(height * scale)))))
    recorder.attachment(PALETTE_ATTACHMENT, palette(rgb).tobytes())
    return Measures(0.0, size_px, encoder.fps, encoder.frame_count)
