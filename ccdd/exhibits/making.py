"""Makes the exhibit of a claim. It decodes the query, so run it in a process that can be killed."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ccdd.cluster.library import Library
from ccdd.errors import UnknownReferenceError, UnreadableVideoError
from ccdd.exhibits import sides
from ccdd.exhibits.canvas import FPS, Canvas
from ccdd.exhibits.exhibit import Exhibit, Passage
from ccdd.exhibits.sampling import samples
from ccdd.matching.events import Copy
from ccdd.matching.searcher import Searcher

# No further passage is begun after this, as with 8K video or key frames that are minutes apart.
ENOUGH_CPU_S = 30.0


def make_exhibit(searcher: Searcher, library: Library, query: Path, copies: Sequence[Copy]) -> Exhibit:
    """From the copies of one reference in a file. Raises UnreadableVideoError or UnknownReferenceError."""
    enough_at_s = time.thread_time() + ENOUGH_CPU_S
    if (reference := searcher.reference(copies[0].reference)) is None:
        raise UnknownReferenceError(f"Reference '{copies[0].reference}' has left the index.")
    reference_side = sides.ReferenceSide(searcher, library, reference)
    canvas, passages = None, []
    for place, part in samples(copies):
        frame_count = max(1, int((part.query_end - part.query_start) * FPS + 0.05))
        due_s = part.query_start + (np.arange(frame_count) + 0.5) / float(FPS)
        if not (shown := sides.of_video(query, due_s.tolist(), part.track)):
            continue
        since_s, queried = zip(*shown, strict=True)
        # The reference is taken where the query's frame began, or fast motion would show them apart.
        offsets_s = np.clip(since_s, due_s - 1 / float(FPS), due_s) - part.query_start
        reference_s = part.reference_start + offsets_s.clip(0) * part.speed + 0.5 / reference.proxy_fps
        originals, origin = reference_side.at(reference_s.tolist())
        canvas = canvas or Canvas(queried[0], originals[0])
        times_s = canvas.seconds, float(frame_count / FPS), part.query_start, part.reference_start
        passages.append(Passage(place, *times_s, part.speed, *canvas.boxes(queried[0], originals[0]), origin))
        for pair in zip(queried, originals, strict=True):
            canvas.add(*pair)
        if time.thread_time() > enough_at_s:
            break
    if canvas is None:
        raise UnreadableVideoError("none of the copied frames can be decoded")
    return Exhibit(canvas.finish(), canvas.width, canvas.height, float(FPS), tuple(passages))
