"""The one streaming detector: keyframes in, copy events out. Its memory does not grow with its input."""

import itertools
import logging
import math
from dataclasses import dataclass

from ccdd.arrays import F64
from ccdd.features.signature import MIN_POINTS, query_signature
from ccdd.index.catalogue import Reference
from ccdd.matching.anchor import Anchor, find_anchor
from ccdd.matching.events import CopyEvent
from ccdd.matching.maps import Proxy, ProxyCache
from ccdd.matching.placement import same_place
from ccdd.matching.proposer import Proposer
from ccdd.matching.searcher import Searcher
from ccdd.matching.stages import ALL_STAGES, Stages
from ccdd.matching.track import Rewinder, Track
from ccdd.video.picture import Picture

log = logging.getLogger(__name__)
DBG = []


def proved(t):
    c = t.change
    return c.changing_s > 0.8 and c.correlation > 0.6 and t.trusted_share > 0.4


def refuted(t):
    c = t.change
    return c.changing_s > 1.5 and c.correlation < 0.25 or t.end_s - t.start_s > 20


class Detector:
    def __init__(self, searcher: Searcher, rewinder: Rewinder, stages: Stages = ALL_STAGES) -> None:
        self._searcher = searcher
        self._rewinder = rewinder
        self._proposer = Proposer(searcher, stages)
        self._proxies = ProxyCache(searcher)
        self._anchors: list[Anchor] = []
        self._tracks: dict[Track, int | None] = {}
        self._ended: list[Track] = []
        self._numbers = itertools.count()
        self.keyframes = self.detailed_keyframes = 0

    def push(self, keyframe: Picture) -> list[CopyEvent]:
        events = self._advance(keyframe, math.nextafter(keyframe.time_s, math.inf))
        signature = query_signature(keyframe.grey, self._searcher.vocabulary)
        self.keyframes += 1
        self.detailed_keyframes += len(signature.mark_n) >= MIN_POINTS
        for candidate in self._proposer.propose(signature, keyframe.time_s, self._places):
            if any(
                a.proxy.reference == candidate.reference
                and same_place(a.placement, candidate.placement)
                and a.moving_agreement > 0.8
                for a in self._anchors
            ):
                continue
            anchor = find_anchor(Proxy(self._proxies, candidate.reference), keyframe, candidate)
            if anchor:
                DBG.append(
                    dict(
                        k="anchor",
                        ref=candidate.reference.id,
                        t=keyframe.time_s,
                        rt=anchor.proxy.middle_s(anchor.frame),
                        share=anchor.trusted_share,
                        a=anchor.agreement,
                        ma=anchor.moving_agreement,
                        m=candidate.matches,
                    )
                )
                log.debug("%s", DBG[-1])
            if anchor and anchor.trusted_share > 0.35 and anchor.moving_agreement > 0.3:
                self._anchors.append(anchor)
        return events

    def finish(self) -> list[CopyEvent]:
        return self._advance(None, math.inf)

    def _places(self, reference: Reference) -> list[F64]:
        return [
            t.head.placement
            for t, n in self._tracks.items()
            if t.proxy.reference == reference and n is not None and not t._gap_pending
        ]

    def _advance(self, keyframe, now_s):
        events = []
        for track in list(self._tracks):
            events += self._update(track, keyframe, now_s)
        anchors, self._anchors = sorted(self._anchors, key=lambda a: -a.moving_agreement), []
        tried = []
        for anchor in anchors:
            rivals = [
                t
                for t in [*self._tracks, *self._ended, *tried]
                if t.proxy.reference == anchor.proxy.reference and same_place(t.placement, anchor.placement)
            ]
            sure = [t for t in rivals if t in self._ended or self._tracks.get(t) is not None]
            at = anchor.picture.middle_s
            if any(t.end_s > at for t in sure) or any(
                t.end_s > at and abs(t.line.reference_s(at) - anchor.proxy.middle_s(anchor.frame)) < 0.3
                for t in rivals
            ):
                continue
            track = Track(anchor, self._rewinder, max([t.end_s - 1e-3 for t in sure], default=0.0), now_s)
            tried.append(track)
            if not refuted(track):
                track.extend_back()
            self._tracks[track] = None
            events += self._update(track, keyframe, now_s)
        return events

    def _update(self, track, keyframe, now_s):
        events = []
        if self._tracks[track] is None and not proved(track) and not refuted(track):
            track.extend(now_s)
        if self._tracks[track] is None and proved(track):
            self._tracks[track] = next(self._numbers)
            events.append(CopyEvent("started", self._tracks[track], track.copy()))
            for t, n in list(self._tracks.items()):
                if (
                    n is None
                    and t.proxy.reference == track.proxy.reference
                    and same_place(t.placement, track.placement)
                ):
                    t.head.closed = True
                    t.change = type(t.change)()
        number = self._tracks[track]
        if number is not None and not (keyframe and track.follow(keyframe)):
            track.extend(now_s)
        if track.head.closed or keyframe is None or (number is None and refuted(track)):
            del self._tracks[track]
            c = track.change
            DBG.append(
                dict(
                    k="track",
                    ref=track.proxy.reference.id,
                    t=track.anchor.picture.time_s,
                    s=track.start_s,
                    e=track.end_s,
                    rt=track.line.reference_s(track.anchor.picture.time_s),
                    speed=track.line.speed,
                    ok=number is not None,
                    cs=c.changing_s,
                    c=c.correlation,
                    g=c.repeated_s / (c.changing_s + 1e-6),
                    raw=track.raw.correlation,
                    a=track.agreement,
                    share=track.trusted_share,
                    shaky=track._shaky,
                    soft=int(track.head.scene_goes_on) + int(track.tail.scene_goes_on),
                    ma=track.anchor.moving_agreement,
                )
            )
            log.debug("%s", DBG[-1])
            if number is not None:
                self._ended.append(track)
                events.append(CopyEvent("ended", number, track.copy()))
        return events
