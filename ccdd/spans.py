"""Sets of seconds, as lists of (start, end)."""

from collections.abc import Iterable

Span = tuple[float, float]


def union(spans: Iterable[Span]) -> list[Span]:
    """The same seconds in order, with no overlap and no empty span."""
    merged: list[Span] = []
    for start_s, end_s in sorted(span for span in spans if span[0] < span[1]):
        if merged and start_s <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end_s))
        else:
            merged.append((start_s, end_s))
    return merged


def without(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    left, holes = [], union(holes)
    for start_s, end_s in union(spans):
        for hole_start_s, hole_end_s in holes:
            if hole_end_s > start_s and hole_start_s < end_s:
                left.append((start_s, hole_start_s))
                start_s = hole_end_s
        left.append((start_s, end_s))
    return union(left)


def common(first: list[Span], second: list[Span]) -> list[Span]:
    return without(first, without(first, second))


def length_s(spans: Iterable[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in union(spans))
