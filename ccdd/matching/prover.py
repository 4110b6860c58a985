"""The costly half of matching.

Candidates to claims. It opens tracks, and settles which of them are copies.
"""

import itertools
import logging
import math
from dataclasses import dataclass

from ccdd.arrays import F64
from ccdd.errors import UnknownReferenceError
from ccdd.index.catalogue import Reference
from ccdd.matching.anchor import Anchor, find_anchor
from ccdd.matching.cadence import open_cadenced
from ccdd.matching.events import Copy, CopyEvent
from ccdd.matching.maps import Proxy, ProxyCache
from ccdd.matching.photo_track import PhotoTrack
from ccdd.matching.placement import same_place
from ccdd.matching.proposer import Candidate
from ccdd.matching.rewinding import Rewinder
from ccdd.matching.rivalry import SAME_START_S, AnyTrack, adds_nothing, refutes_start
from ccdd.matching.screening import Screen
from ccdd.matching.searcher import Searcher
from ccdd.matching.still import StillTrack, stands_still
from ccdd.matching.track import Track, passes_a_glance
from ccdd.video.picture import Picture
from ccdd.video.tape import HISTORY_S

log = logging.getLogger(__name__)

SAME_LINE_S = 0.2
# An ended copy waits this long at most for a track that may turn out to be its continuation.
LONGEST_WAIT_S = 6.0


@dataclass(slots=True, eq=False)
class _Claim:
    """A proved track. Another track may take over its number and start, or cut its end short."""

    number: int
    track: AnyTrack
    start_s: float
    end_s: float = math.inf

    def copy(self) -> Copy:
        copy = self.track.copy()
        return copy.spanning(self.start_s, min(self.end_s, copy.query_end))


class Prover:
    def __init__(self, searcher: Searcher, rewinder: Rewinder) -> None:
        self._rewinder = rewinder
        self._proxies = ProxyCache(searcher)
        self._screen = Screen()
        self._numbers = itertools.count()
        # An anchor waits for the next keyframe, so that there are frames on both sides of it.
        self._anchors: list[Anchor] = []
        self._trials: list[AnyTrack] = []
        self._claims: list[_Claim] = []
        self._ended: list[AnyTrack] = []

    def places(self, reference: Reference) -> list[F64]:
        """Where this reference is being followed beyond doubt."""
        tracks = (claim.track for claim in self._claims)
        return [t.placement for t in tracks if t.reference == reference and t.is_beyond_doubt]

    def open_copies(self) -> dict[int, Copy]:
        return {claim.number: claim.copy() for claim in self._claims}

    def advance(self, keyframe: Picture | None) -> list[CopyEvent]:
        """Bring all tracks up to this keyframe, or to the end of the video."""
        for claim in self._claims:
            try:
                claim.track.advance(keyframe, dense=False)
            except UnknownReferenceError:
                claim.track.abandon()
        events = []
        trials, self._trials = self._trials, []
        self._anchors.sort(key=lambda anchor: -anchor.moving_agreement)
        while trials or self._anchors:
            try:
                track = trials.pop(0) if trials else self._open(self._anchors.pop(0), keyframe)
                events += self._try(track, keyframe) if track else []
            except UnknownReferenceError as error:
                log.debug("%s", error)
        return events

    def consider(self, keyframe: Picture, candidates: list[Candidate]) -> None:
        self._screen.move_to(keyframe.time_s)
        found: list[Anchor] = []
        for candidate in candidates:
            if any(anchor.settles(candidate) for anchor in found) or not self._screen.is_worth_anchoring(
                candidate
            ):
                continue
            try:
                anchor = find_anchor(Proxy(self._proxies, candidate.reference), keyframe, candidate)
                found += filter(None, [anchor])
                anchor = self._screen.worth_rewinding(candidate, anchor, keyframe.time_s)
                if anchor and not self._is_explained(anchor):
                    self._anchors.append(anchor)
            except UnknownReferenceError as error:
                log.debug("%s", error)

    def release(self, now_s: float) -> list[CopyEvent]:
        """End the claims that nothing may continue any more."""
        events = []
        for claim in list(self._claims):
            track = claim.track
            awaited = track.may_resume or any(
                _compete(track, other) for other in [*self._anchors, *self._trials]
            )
            if now_s == math.inf or (track.closed and (not awaited or now_s > track.end_s + LONGEST_WAIT_S)):
                self._claims.remove(claim)
                self._ended = [old for old in self._ended if old.end_s > now_s - HISTORY_S] + [track]
                events.append(CopyEvent("ended", claim.number, claim.copy()))
                _log_verdict(track, True)
        return events

    def _is_explained(self, anchor: Anchor) -> bool:
        """Whether a track or anchor already accounts for this picture.

        A track whose line is wrong can be beaten.
        """
        at_s = anchor.picture.middle_s
        for other in self._anchors:
            if _compete(other, anchor) and abs(other.reference_s - anchor.reference_s) <= SAME_LINE_S:
                return True
        for track in [*(claim.track for claim in self._claims), *self._trials]:
            if _compete(track, anchor) and track.end_s > at_s:
                on_line_s = track.line.reference_s(at_s)
                if isinstance(track, StillTrack) and stands_still(anchor):
                    return True
                if abs(on_line_s - anchor.reference_s) <= SAME_LINE_S / 2:
                    return True
                if not anchor.beats(anchor.proxy.frame_at(on_line_s), track.placement):
                    return True
        return False

    def _open(self, anchor: Anchor, keyframe: Picture | None) -> AnyTrack | None:
        # A better anchor of the same keyframe may have been proved meanwhile.
        for track in (claim.track for claim in self._claims):
            if track.anchor.picture is anchor.picture and _compete(track, anchor) and not anchor.at_edge:
                return None
        now_s = keyframe.time_s if keyframe else math.inf
        if cadenced := open_cadenced(anchor, self._rewinder, now_s):
            cadenced.extend_back(while_unrefuted=True)
            return cadenced
        if not anchor.at_edge and stands_still(anchor):
            return self._open_still(anchor)
        if not passes_a_glance(anchor, self._rewinder):
            self._screen.note_refuted(anchor)
            return None
        track = Track.around(anchor, self._rewinder, now_s)
        track.extend_back(while_unrefuted=True)
        return track

    def _open_still(self, anchor: Anchor) -> StillTrack | None:
        still = (PhotoTrack if anchor.reference.is_photo else StillTrack)(anchor, self._rewinder)
        if still.refuted:
            return None
        still.extend_back(while_unrefuted=True)
        self._anchors += filter(None, [still.edge_anchor(at_head=False)])
        return still

    def _try(self, track: AnyTrack, keyframe: Picture | None) -> list[CopyEvent]:
        if isinstance(track, StillTrack) or not (track.proved or track.refuted):
            track.advance(keyframe, dense=True)
        events = []
        if track.proved:
            track.extend_back(while_unrefuted=False)
            track.advance(keyframe, dense=False)
            events = self._claim(track)
        elif track.closed or track.refuted or keyframe is None:
            self._screen.note_refuted(track.anchor)
            _log_verdict(track, False)
            # Footage may move too much to seem still at first, and too little to be proved by its change.
            motionless = (
                isinstance(track, Track) and track.evidence.is_motionless() and not track.anchor.at_edge
            )
            if motionless and (still := self._open_still(track.anchor)):
                events = self._try(still, keyframe)
        else:
            self._trials.append(track)
        if isinstance(track, StillTrack) and track.closed:
            self._anchors += filter(None, [track.edge_anchor(at_head=True)])
        return events

    def _claim(self, track: AnyTrack) -> list[CopyEvent]:
        """One place shows one copy of a reference at a time.

        A new track replaces, continues or follows the old.
        """
        self._screen.note_proved(track.reference)
        self._trials = [
            trial for trial in self._trials if not _compete(trial, track) or trial.end_s > track.end_s
        ]
        reported = [old for old in self._ended if _compete(old, track)]
        if any(adds_nothing(track, old) for old in reported):
            return []
        reported_s = max((old.end_s for old in reported), default=0.0)
        for claim in self._claims:
            old = claim.track
            if not _compete(old, track) or track.start_s > old.end_s + SAME_START_S:
                continue
            if adds_nothing(track, old):
                return []
            same_line = (
                abs(old.line.reference_s(old.end_s) - track.line.reference_s(old.end_s)) <= SAME_LINE_S
            )
            is_refuted = refutes_start(track, old)
            if same_line or is_refuted or track.start_s <= old.start_s + SAME_START_S:
                start_s = track.start_s if is_refuted else min(claim.start_s, track.start_s)
                claim.track, claim.start_s, claim.end_s = track, max(start_s, reported_s), math.inf
                return []
            claim.end_s = track.start_s
            old.abandon()
        if track.closed and track.end_s < reported_s + SAME_START_S:
            return []
        claim = _Claim(next(self._numbers), track, max(track.start_s, reported_s))
        self._claims.append(claim)
        return [CopyEvent("started", claim.number, claim.copy())]


def _log_verdict(track: AnyTrack, proved: bool) -> None:
    if log.isEnabledFor(logging.DEBUG):
        log.debug("%s %s", "Proved" if proved else "Refuted", track.copy())


def _compete(first: AnyTrack | Anchor, second: AnyTrack | Anchor | Candidate) -> bool:
    return first.reference == second.reference and same_place(first.placement, second.placement)
