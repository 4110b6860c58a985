"""Two proved tracks that read the same frames as different moments of one reference.

In a pan, a later moment is an earlier one shifted aside. Where the query shows more of the shot than the
reference holds, such a misreading reaches beyond the true copy, and must not win by its length.
"""

from ccdd.matching.anchor import merit
from ccdd.matching.still import StillTrack
from ccdd.matching.track import Track

SAME_START_S = 0.5
AT_EDGE_S = 0.1

AnyTrack = Track | StillTrack


def adds_nothing(new: AnyTrack, old: AnyTrack) -> bool:
    """Whether the new track fits no better, and has no frames of its own that could be the reference's."""
    start_s, end_s = new.start_s, new.end_s
    if _is_mostly_reread(new, old):
        start_s = old.start_s if _begins_reference(old) else start_s
        end_s = old.end_s if _ends_reference(old) else end_s
    is_within = old.start_s - SAME_START_S <= start_s and end_s <= old.end_s + 0.01
    return is_within and _merit(new) <= _merit(old)


def refutes_start(new: AnyTrack, old: AnyTrack) -> bool:
    """Whether by the new and better track, the old one began before the reference does."""
    return _is_mostly_reread(old, new) and _begins_reference(new) and _merit(new) > _merit(old)


def _is_mostly_reread(track: AnyTrack, other: AnyTrack) -> bool:
    """By the other, unless that is a still: it may be held for longer than its reference lasts."""
    shared_s = min(track.end_s, other.end_s) - max(track.start_s, other.start_s)
    own_s = track.end_s - track.start_s - shared_s
    return isinstance(other, Track) and own_s <= shared_s + SAME_START_S


def _begins_reference(track: AnyTrack) -> bool:
    return track.line.reference_s(track.start_s) <= AT_EDGE_S


def _ends_reference(track: AnyTrack) -> bool:
    return track.line.reference_s(track.end_s) >= track.reference.seconds - AT_EDGE_S


def _merit(track: AnyTrack) -> float:
    return merit(track.score, track.placement)
