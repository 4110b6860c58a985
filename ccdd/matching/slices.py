"""Cutting a long video into slices that can be scanned apart, and joining what they find."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from ccdd.matching.events import Copy
from ccdd.matching.placement import from_corners, same_place
from ccdd.video.source import Packet

# Each slice reads the file from its start and proves its seam again, which short ones would not repay.
SHORTEST_SLICE_S = 240.0
# A copy across a seam is whole in one slice, or at least this long in both.
OVERLAP_S = 8.0
LEAST_SHARED_S = 0.5


@dataclass(frozen=True, slots=True)
class Slice:
    start_s: float = -math.inf
    end_s: float = math.inf

    def of(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        """From the first key frame after its start, until well past the first one after its end."""
        started, stop_s = self.start_s == -math.inf, math.inf
        for packet in packets:
            if packet.is_key and packet.time_s >= self.end_s:
                if not started:
                    return
                stop_s = min(stop_s, packet.time_s + OVERLAP_S)
            if packet.time_s > stop_s:
                return
            started |= packet.is_key and packet.time_s >= self.start_s
            if started:
                yield packet


def cut(seconds: float, most: int) -> list[Slice]:
    """Slices that cover a video even if it is not as long as it says."""
    count = max(1, min(most, int(seconds / SHORTEST_SLICE_S)))
    seams_s = [seconds * position / count for position in range(1, count)]
    return list(map(Slice, [-math.inf, *seams_s], [*seams_s, math.inf]))


def share_a_place(first: Copy, second: Copy) -> bool:
    return first.reference == second.reference and same_place(
        from_corners(first.placement), from_corners(second.placement)
    )


def _overlap(first: Copy, second: Copy) -> bool:
    shared_s = min(first.query_end, second.query_end) - max(first.query_start, second.query_start)
    return shared_s > LEAST_SHARED_S and share_a_place(first, second)


def join(
    copies_by_slice: Iterable[list[Copy]], are_one: Callable[[Copy, Copy], bool] = _overlap
) -> list[Copy]:
    """One report for each copy, although two slices saw it."""
    joined: list[Copy] = []
    for copies in copies_by_slice:
        earlier = len(joined)
        for copy in copies:
            twin = next((i for i in range(earlier) if are_one(joined[i], copy)), None)
            if twin is None:
                joined.append(copy)
            else:
                joined[twin] = _continued(joined[twin], copy)
    return joined


def _continued(first: Copy, second: Copy) -> Copy:
    if second.query_end <= first.query_end:
        return first
    lengths_s = [copy.query_end - copy.query_start for copy in (first, second)]
    score = (first.score * lengths_s[0] + second.score * lengths_s[1]) / sum(lengths_s)
    return replace(
        first, query_end=second.query_end, reference_end=second.reference_end, score=round(score, 3)
    )
