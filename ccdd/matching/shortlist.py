"""Which of the voted keyframes go on to be matched.

The rule reads only votes, ids and positions, and a keyframe that it drops from part of an index is dropped
from the whole too. So the shortlist of the shards' shortlists is that of one index, however it is split.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from ccdd.arrays import F32, I64
from ccdd.kernels import kernel

Item = TypeVar("Item")

KEYFRAMES_PER_REFERENCE = 4
SHORTEST = 24
# Past that length, keyframes that rival the best still count: many references may hold the same footage.
RIVAL_SHARE = 0.6
LONGEST = 512


class Rank(NamedTuple):
    """More votes come first. Ties go to the lower id, and then to the earlier keyframe."""

    votes: float
    reference_id: str
    position: int


def shortlist(items: Iterable[Item], rank: Callable[[Item], Rank]) -> list[Item]:
    """Of items in any order, at most KEYFRAMES_PER_REFERENCE of each reference."""
    return list(leading(sorted(items, key=lambda item: -rank(item).votes), rank))


def leading(by_votes: Iterable[Item], rank: Callable[[Item], Rank]) -> Iterator[Item]:
    """The shortlist of items that come with the most votes first. It reads no further than it must."""
    ties = itertools.groupby(by_votes, lambda item: rank(item).votes)
    in_order = itertools.chain.from_iterable(sorted(tied, key=rank) for _, tied in ties)
    most_votes = 0.0
    for count, item in enumerate(itertools.islice(in_order, LONGEST)):
        most_votes = max(most_votes, votes := rank(item).votes)
        if count >= SHORTEST and votes < RIVAL_SHARE * most_votes:
            return
        yield item


@kernel
def best_places(votes_f: F32, count: int) -> I64:
    """The positions of up to `count` keyframes that got votes, in the order of their ranks."""
    places, best = np.empty(count, np.int64), np.zeros(count, np.float32)
    for position, votes in enumerate(votes_f):
        if votes > best[-1]:
            slot = count - 1
            while slot and votes > best[slot - 1]:
                places[slot], best[slot] = places[slot - 1], best[slot - 1]
                slot -= 1
            places[slot], best[slot] = position, votes
    return places[best > 0]
