import numpy as np
import pytest

from ccdd.index import proxies
from ccdd.index.proxies import FRAMES_PER_CHUNK, ProxyEncoder, decode_chunk, proxy_fps, proxy_size


def chunks_of(timed_pictures, end_s, fps=25):
    encoder = ProxyEncoder(timed_pictures[0][1].shape[::-1], fps)
    for time_s, picture in timed_pictures:
        encoder.add(time_s, picture)
    return encoder.finish(end_s)


@pytest.mark.parametrize("count", [1, FRAMES_PER_CHUNK, 2 * FRAMES_PER_CHUNK + 7])
@pytest.mark.parametrize("working_size_px", [(480, 270), (270, 480), (880, 146)])
def test_each_chunk_decodes_alone_to_its_own_frames(count, working_size_px):
    width, height = proxy_size(working_size_px)
    rows, columns = np.indices((height, width))
    frames = [
        (128 + 100 * np.sin(columns / 5 + n / 2) * np.cos(rows / 7)).astype(np.uint8) for n in range(count)
    ]
    chunks = chunks_of([(n / 25, frame) for n, frame in enumerate(frames)], count / 25)
    decoded = [decode_chunk(chunk) for chunk in chunks]
    assert all(len(part) == FRAMES_PER_CHUNK for part in decoded[:-1])
    errors = abs(np.concatenate(decoded).astype(int) - frames).mean(axis=(1, 2))
    # A frame out of place would be wrong by about 20.
    assert errors.max() < 8


def test_uneven_pictures_are_held_until_the_next():
    tones = {0.08: 40, 0.2: 120, 0.205: 250, 0.21: 200, 0.32: 80}
    (chunk,) = chunks_of([(time_s, np.full((54, 96), tone, np.uint8)) for time_s, tone in tones.items()], 0.4)
    assert decode_chunk(chunk).mean(axis=(1, 2)) == pytest.approx([40] * 5 + [200] * 3 + [80] * 2, abs=4)


@pytest.mark.parametrize("source_fps", [1, 5, 12.5, 15, 24000 / 1001, 25, 30, 50, 60, 100, 120, 240])
def test_the_rate_is_a_whole_multiple_or_fraction_within_bounds(source_fps):
    fps = proxy_fps(source_fps)
    assert proxies.SLOWEST_FPS <= fps <= proxies.FASTEST_FPS
    ratio = max(fps / source_fps, source_fps / fps)
    assert ratio == pytest.approx(round(ratio))
