"""Proves a run frame by frame. The detector follows a copy by its keyframes, and would miss a short fault."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ccdd.airings.flaws import Flaw, flaws_of, frame_faults
from ccdd.airings.pairing import Pairing, pair
from ccdd.airings.pieces import EDGE_SLACK_S, LONGEST_DROPOUT_S, line_of
from ccdd.airings.record import FaultKind
from ccdd.airings.refinement import LINE_DOUBT_S, refined
from ccdd.airings.run import Run
from ccdd.matching.events import Copy
from ccdd.matching.evidence import SHORTEST_COPY_S
from ccdd.matching.maps import Proxy
from ccdd.matching.rewinding import Recording
from ccdd.spans import Span
from ccdd.video.picture import Picture

# Beyond a fault, this much sure and detailed picture shows that the airing went on.
SHORTEST_REMNANT_S = 0.4
REACH_S = LONGEST_DROPOUT_S + SHORTEST_COPY_S
# A dropout is compared with this much of the piece before it.
LEAD_IN_S = 1.5
# Below this usual agreement, a fault cannot be told from a poor copy.
MIN_LEVEL = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class _Judged:
    picture: Picture
    fault: FaultKind | None
    is_sure: bool
    detail: float


def audit_span(run: Run) -> Span:
    """The run, and on to an end of the reference if that is near: a remnant may lie beyond a dropout.

    Had the airing gone on towards an end that is farther off, the detector would have found the rest.
    """
    start_s, end_s = run.first.query_start, run.last.query_end
    head_s = start_s - line_of(run.first).query_s(0.0)
    tail_s = line_of(run.last).query_s(run.reference.seconds) - end_s
    head_s, tail_s = (beyond_s if 0 < beyond_s <= REACH_S else 0.0 for beyond_s in (head_s, tail_s))
    return start_s - head_s - LINE_DOUBT_S, end_s + tail_s + LINE_DOUBT_S


def audit(run: Run, proxy: Proxy, rewinder: Recording) -> None:
    """Give the run its exact ends and its flaws, if all of its frames are still within reach."""
    start_s, end_s = audit_span(run)
    borders_s = [start_s, *(piece.query_start for piece in list(run.pieces.values())[1:]), end_s]
    frames: list[_Judged] = []
    for (number, piece), span in zip(run.pieces.items(), itertools.pairwise(borders_s), strict=True):
        pictures = rewinder.between(*span)
        piece = run.pieces[number] = refined(proxy, piece, pictures)
        pairing = pair(proxy, piece, pictures)
        line, length_s = line_of(piece), run.reference.seconds
        due = [one for one in _judge(pairing) if 0 <= line.reference_s(one.picture.middle_s) < length_s]
        if not due:
            return
        frames += due
    if frames[0].picture.time_s > run.first.query_start + EDGE_SLACK_S:
        return
    claimed = [
        k
        for k, frame in enumerate(frames)
        if run.first.query_start <= frame.picture.middle_s < run.last.query_end and frame.fault != "replaced"
    ]
    if not claimed:
        return
    first = claimed[0] - _remnant(frames[: claimed[0]][::-1])
    last = claimed[-1] + _remnant(frames[claimed[-1] + 1 :])
    run.audited = frames[first].picture.time_s, frames[last].picture.end_s
    run.flaws = _flaws(frames)


def dropout_flaws(proxy: Proxy, before: Copy, after: Copy, rewinder: Recording) -> list[Flaw]:
    """What lies between two pieces."""
    if after.query_start <= before.query_end:
        return []
    pictures = rewinder.between(before.query_end - LEAD_IN_S, after.query_start)
    frames = _judge(pair(proxy, before, pictures))
    return _flaws(frames) if frames else [Flaw("unseen", before.query_end, after.query_start)]


def _judge(pairing: Pairing | None) -> list[_Judged]:
    if pairing is None or pairing.level < MIN_LEVEL:
        return []
    pictures = pairing.laid.pictures
    sure_k = pairing.agreement_k >= pairing.level - max(0.1, 1 - pairing.level)
    return list(map(_Judged, pictures, frame_faults(pairing), sure_k.tolist(), pairing.detail_k.tolist()))


def _flaws(frames: Sequence[_Judged]) -> list[Flaw]:
    return flaws_of([frame.picture for frame in frames], [frame.fault for frame in frames])


def _remnant(outward: Sequence[_Judged]) -> int:
    """How many of the frames beyond a run's end belong to it."""
    count, evidence_s = 0, 0.0
    for k, frame in enumerate(outward):
        if frame.fault or not frame.is_sure:
            evidence_s = 0.0
            continue
        evidence_s += frame.picture.duration_s * frame.detail
        if count == k or evidence_s >= SHORTEST_REMNANT_S:
            count = k + 1
    return count
