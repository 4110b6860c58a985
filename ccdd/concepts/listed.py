"""Shots where a list says that they are."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from ccdd.concepts.keyframes import Candidates, Shot
from ccdd.concepts.shot_list import ListedShot
from ccdd.concepts.thumbnails import Thumbnail


def listed_shots(thumbnails: Iterable[Thumbnail], listed: Sequence[ListedShot]) -> Iterator[Shot]:
    """Each listed shot that the video reaches, as it ends. Reading stops after the last."""
    coming = deque(listed)
    running: dict[ListedShot, Candidates] = {}
    for thumbnail, until_s in _with_ends(thumbnails):
        while coming and coming[0].start_s < until_s:
            running[coming.popleft()] = Candidates()
        middle_s = (thumbnail.frame.time_s + until_s) / 2
        for shot, candidates in list(running.items()):
            ends = shot.end_s <= until_s
            # Rounded times cut into the neighbours' frames. Only a shot that has no other gets such a frame.
            if shot.start_s <= middle_s < shot.end_s or (ends and not candidates.kept):
                candidates.offer(thumbnail)
            if ends:
                yield running.pop(shot).shot(shot.start_s, shot.end_s)
        if not (coming or running):
            return
    yield from (
        candidates.shot(shot.start_s, shot.end_s) for shot, candidates in running.items() if candidates.kept
    )


def _with_ends(thumbnails: Iterable[Thumbnail]) -> Iterator[tuple[Thumbnail, float]]:
    """A frame stays on screen until the next, whatever its duration is said to be."""
    last = None
    for thumbnail in thumbnails:
        if last:
            yield last, thumbnail.frame.time_s
        last = thumbnail
    if last:
        yield last, last.frame.time_s + last.frame.duration_s
