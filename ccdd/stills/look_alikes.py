"""The photos that look most like a picture, even when they show its subject from another side."""

import functools
from collections.abc import Callable
from typing import Protocol, TypeVar

from ccdd.features.vocabulary import Vocabulary
from ccdd.index.store import Store
from ccdd.stills.album import Neighbour, nearest_photos
from ccdd.stills.probe import Probe

Answer = TypeVar("Answer")

CIRCLE = 21
FRIENDS = 3
# A twin would only repeat the question.
TWIN_LIKENESS = 5.5


class Stores(Protocol):
    """The parts of an index."""

    def read_all(self, function: Callable[[Store], Answer]) -> list[Answer]: ...


def look_alikes(stores: Stores, probe: Probe, vocabulary: Vocabulary, count: int) -> dict[str, float]:
    """The likeness of at least `count` photos, by id.

    The likest few are asked in turn. A photo that one of them is close to moves halfway up to it.
    """
    (neighbours,) = _nearest(stores, [probe], max(count, 2 * CIRCLE))
    direct = {neighbour.reference.id: neighbour.likeness for neighbour in neighbours}
    if len(neighbours) < CIRCLE:
        return direct
    friends = [neighbour for neighbour in neighbours if neighbour.likeness < TWIN_LIKENESS][:FRIENDS]
    probes = [Probe.of_stored(friend.points, friend.palette, vocabulary) for friend in friends]
    likeness = dict(direct)
    for friend, circle in zip(friends, _nearest(stores, probes, CIRCLE), strict=True):
        for other in circle:
            # Some photos are close to many, so each likeness counts from the edge of its own circle.
            relayed = other.likeness - circle[-1].likeness + neighbours[CIRCLE - 1].likeness
            own = direct.get(other.reference.id, neighbours[-1].likeness)
            raised = (own + min(relayed, friend.likeness)) / 2
            likeness[other.reference.id] = max(likeness.get(other.reference.id, own), raised)
    return likeness


def _nearest(stores: Stores, probes: list[Probe], count: int) -> list[list[Neighbour]]:
    parts = stores.read_all(functools.partial(nearest_photos, probes, count))
    joined = ([neighbour for part in answers for neighbour in part] for answers in zip(*parts, strict=True))
    return [sorted(found, key=lambda n: (-n.likeness, n.reference.id))[:count] for found in joined]
