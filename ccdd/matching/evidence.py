"""What a track's frames have shown so far, and the verdict on it."""

from dataclasses import dataclass, field

from ccdd.matching.comparison import SharedChange


@dataclass(slots=True)
class Evidence:
    compared_s: float = 1e-9
    agreed_s: float = 0.0
    trusted_s: float = 0.0
    trusted_change: SharedChange = field(default_factory=SharedChange)
    visible_change: SharedChange = field(default_factory=SharedChange)
    soft_ends: int = 0

    def add(
        self, compared_s: float, agreed_s: float, trusted_share: float, trusted: SharedChange, visible: SharedChange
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
        return (2 * self.trusted_change.correlation + self.visible_change.correlation + self.agreement) / 4

    def proves(self, shaky: bool) -> bool:
        return self.trusted_change.changing_s > 0.8 and self.score > 0.8 and self.trusted_share > 0.5

    def refutes(self) -> bool:
        return self.trusted_change.changing_s > 1.5 and self.score < 0.5 or self.compared_s > 20
