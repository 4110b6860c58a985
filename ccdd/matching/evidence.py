"""What a track's frames have shown so far, and the verdict on it.

A logo or a studio shares only what stands still, so the verdict rests on shared change. Another take of a
scene can mimic a copy's change for a moment; the longer it would have to, the lower the score may be.
"""

import math
from dataclasses import dataclass, field

from ccdd.index.catalogue import Reference
from ccdd.matching.comparison import SharedChange

SHORTEST_COPY_S = 1.8
# The score needed is LEAST_SCORE + BRIEF_CHANGE_TOLL / √(seconds of change), and never above SURE_SCORE.
LEAST_SCORE = 0.62
BRIEF_CHANGE_TOLL = 0.2
SURE_SCORE = 0.92
MIN_CHANGING_S = 0.2
# Each freedom that was taken to make the frames fit is paid for.
SHAKE_TOLL = 0.05
SHAKE_AND_COVER_TOLL = 0.4
SPEED_TOLL = 0.04
MIN_TRUSTED_SHARE = 0.42
HOPELESS_SCORE, HOPELESS_AFTER_S = 0.61, 0.8
ENCOURAGING_SCORE, ENCOURAGING_AGREEMENT = 0.67, 0.9
SHARED_CORRELATION = 0.72
MOTIONLESS_SHARE = 0.15
LONGEST_TRIAL_S = 16.0


def shortest_copy_s(reference: Reference) -> float:
    """A reference that is shorter still must be shown nearly whole."""
    return min(SHORTEST_COPY_S, 0.9 * reference.seconds)


@dataclass(slots=True)
class Evidence:
    compared_s: float = 1e-9
    agreed_s: float = 0.0
    trusted_s: float = 0.0
    trusted_change: SharedChange = field(default_factory=SharedChange)
    visible_change: SharedChange = field(default_factory=SharedChange)

    def add(
        self,
        compared_s: float,
        agreed_s: float,
        trusted_share: float,
        trusted: SharedChange,
        visible: SharedChange,
    ) -> None:
        self.compared_s += compared_s
        self.agreed_s += agreed_s
        self.trusted_s += trusted_share * compared_s
        self.trusted_change += trusted
        self.visible_change += visible

    @property
    def agreement(self) -> float:
        return self.agreed_s / self.compared_s

    @property
    def trusted_share(self) -> float:
        return self.trusted_s / self.compared_s

    @property
    def score(self) -> float:
        """Mostly the change in the uncovered parts; also that in all parts, and the pictures' own
        agreement.
        """
        return (
            0.45 * self.trusted_change.correlation
            + 0.1 * self.visible_change.correlation
            + 0.45 * self.agreement
        )

    def margin(self, *, shaky: bool, speed: float) -> float:
        """By how much the score exceeds the one needed. A copy is proved from zero up."""
        changing_s = self.trusted_change.changing_s
        if changing_s < MIN_CHANGING_S or self.trusted_share < MIN_TRUSTED_SHARE:
            return -1.0
        # Another object on the same set can be bent to fit, if it may also pass for an overlay.
        shake_toll = shaky * (SHAKE_TOLL + SHAKE_AND_COVER_TOLL * (1 - self.trusted_share))
        tolls = BRIEF_CHANGE_TOLL / math.sqrt(changing_s) + shake_toll + SPEED_TOLL * (speed != 1)
        return self.score - min(LEAST_SCORE + tolls, SURE_SCORE)

    def shares_change(self) -> bool:
        change = self.trusted_change
        return change.changing_s >= MIN_CHANGING_S / 2 and change.correlation >= SHARED_CORRELATION

    def is_encouraging(self) -> bool:
        """Whether a fraction of a second looks like a copy.

        In its change, or, lacking any, in its pictures.
        """
        changes = self.trusted_change.changing_s >= MIN_CHANGING_S / 2
        return (changes and self.score >= ENCOURAGING_SCORE) or self.agreement >= ENCOURAGING_AGREEMENT

    def is_motionless(self) -> bool:
        return (
            self.trusted_change.changing_s < MOTIONLESS_SHARE * self.compared_s
            and self.agreement >= ENCOURAGING_AGREEMENT
        )

    def refutes(self) -> bool:
        hopeless = self.trusted_change.changing_s >= HOPELESS_AFTER_S and self.score < HOPELESS_SCORE
        return hopeless or self.compared_s > LONGEST_TRIAL_S
