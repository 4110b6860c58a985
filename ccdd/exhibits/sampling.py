"""Which stretches of a claim's copies to show: all of a short one, and samples of a long one."""

from collections.abc import Iterator, Sequence

import numpy as np

from ccdd.matching.events import Copy

LONGEST_CLIP_S = 12.0
# Each passage costs a run-up from a key frame on both sides.
MOST_PASSAGES = 6
MOST_PASSAGES_OF_A_COPY = 3


def samples(copies: Sequence[Copy]) -> Iterator[tuple[int, Copy]]:
    """Parts of the copies in the query's order, each with its copy's place in the list."""
    in_order = sorted(range(len(copies)), key=lambda place: copies[place].query_start)
    steps = np.linspace(0, len(copies) - 1, min(len(copies), MOST_PASSAGES))
    chosen = [in_order[round(step)] for step in steps]
    share_s = _fair_share_s(sorted(copies[place].query_end - copies[place].query_start for place in chosen))
    count = min(MOST_PASSAGES // len(chosen), MOST_PASSAGES_OF_A_COPY)
    for place in chosen:
        copy, length_s = copies[place], share_s / count
        if copy.query_end - copy.query_start <= share_s:
            yield place, copy
            continue
        last_s = copy.query_end - length_s
        starts_s = np.linspace(copy.query_start, last_s, count) if count > 1 else [copy.query_start]
        yield from ((place, copy.spanning(float(start_s), float(start_s) + length_s)) for start_s in starts_s)


def _fair_share_s(rising_lengths_s: list[float]) -> float:
    """The most that one copy gets, once the shorter ones have left what they do not need."""
    left_s = LONGEST_CLIP_S
    for done, length_s in enumerate(rising_lengths_s):
        if length_s > (share_s := left_s / (len(rising_lengths_s) - done)):
            return share_s
        left_s -= length_s
    return LONGEST_CLIP_S
