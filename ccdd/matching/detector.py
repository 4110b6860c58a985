"""The one streaming detector: keyframes in, copy events out. Its memory does not grow with its input."""

import math

from ccdd.features.signature import MIN_POINTS, Signature, query_signature
from ccdd.matching.events import Copy, CopyEvent
from ccdd.matching.exclusions import Exclusions
from ccdd.matching.proposer import Proposer
from ccdd.matching.prover import Prover
from ccdd.matching.rewinding import Rewinder
from ccdd.matching.searcher import Searcher
from ccdd.matching.stages import ALL_STAGES, Stages
from ccdd.matching.unproved import PeakClaimer
from ccdd.video.picture import Picture


class Detector:
    """Watches one video track. Every copy gives a `started` event, and later an `ended` one."""

    def __init__(self, searcher: Searcher, rewinder: Rewinder, stages: Stages = ALL_STAGES) -> None:
        self._searcher = searcher
        self._proposer = Proposer(searcher, stages)
        self._prover = Prover(searcher, rewinder) if stages.dense_proof else PeakClaimer()
        self._exclusions = Exclusions()
        self.keyframes = 0
        self.detailed_keyframes = 0
        self.last_signature: Signature | None = None
        """That of the last keyframe, unless it showed too little."""

    def push(self, keyframe: Picture, signature: Signature | None = None) -> list[CopyEvent]:
        """Give the keyframe's signature only where it is at hand."""
        events = self._prover.advance(keyframe)
        signature = signature or query_signature(keyframe.grey, self._searcher.vocabulary)
        self.keyframes += 1
        self.last_signature = None
        if len(signature.mark_n) >= MIN_POINTS:
            self.detailed_keyframes += 1
            self.last_signature = signature
            candidates = self._proposer.propose(signature, keyframe.time_s, self._prover.places)
            self._exclusions.learn(candidate.reference for candidate in candidates)
            self._prover.consider(keyframe, candidates)
        return self._release(events, keyframe.time_s)

    def open_copies(self) -> dict[int, Copy]:
        """The copies that have started and not ended, by number, as far as they are proved."""
        return self._exclusions.open_copies()

    def finish(self) -> list[CopyEvent]:
        """The video has ended: settle what is still open."""
        return self._release(self._prover.advance(None), math.inf)

    def _release(self, events: list[CopyEvent], now_s: float) -> list[CopyEvent]:
        ended = self._prover.release(now_s)
        return self._exclusions.apply(events + ended, self._prover.open_copies())
