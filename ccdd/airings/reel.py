"""Every frame of the adverts that are on air, kept until they are settled: the tape is too short for that."""

from ccdd import spans
from ccdd.matching.rewinding import Recording
from ccdd.spans import Span
from ccdd.video.picture import Picture, halve


class Reel:
    def __init__(self, rewinder: Recording) -> None:
        self._rewinder = rewinder
        self._held: list[Span] = []
        self._pictures: list[Picture] = []

    def hold(self, wanted: list[Span]) -> None:
        """Keep these seconds, and let all others go."""
        kept = [picture for span in spans.common(self._held, wanted) for picture in self.between(*span)]
        for span in spans.without(wanted, self._held):
            # Half the working size is still finer than a proxy.
            kept += (Picture(p.time_s, p.duration_s, halve(p.grey)) for p in self._rewinder.between(*span))
        self._held, self._pictures = spans.union(wanted), sorted(kept, key=lambda picture: picture.time_s)

    def between(self, start_s: float, end_s: float) -> list[Picture]:
        return [picture for picture in self._pictures if start_s <= picture.time_s < end_s]
