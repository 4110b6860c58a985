"""How alike query maps and reference maps are: as pictures, and in how they change."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from ccdd.arrays import F32, F64
from ccdd.matching.maps import blur

TRUST_SIGMA_PX = 2.5
DISTRUSTED_BELOW, TRUSTED_ABOVE = 0.35, 0.75
TRUST_MEMORY_S = 3.0
# Mean squares of maps: a textured area has about 0.5. Below these, there is no picture or no change.
FLAT_ENERGY = 0.01
STILL_ENERGY = 0.03
CHANGE_LAG_S = 0.3
_HALO = np.ones((3, 3), np.uint8)


class Trust:
    """Which parts of the picture have lately agreed. The others are taken to be covered, and left out."""

    def __init__(self, query_hw: F32, reference_hw: F32) -> None:
        self._moments_3hw = _moments(query_hw[None], reference_hw[None])
        self._seen_s = 0.1
        self._refresh()

    def learn(self, query_khw: F32, reference_khw: F32, duration_s: float) -> None:
        self._seen_s = min(self._seen_s, TRUST_MEMORY_S) + duration_s
        self._moments_3hw += (
            duration_s / self._seen_s * (_moments(query_khw, reference_khw) - self._moments_3hw)
        )
        self._refresh()

    def share(self, visible_hw: F32) -> float:
        """The trusted share of the reference's visible detail."""
        detail = visible_hw * self._moments_3hw[2]
        return float((detail * self._agreeing_hw).sum() / (detail.sum() + 1e-6))

    def _refresh(self) -> None:
        shared, query, reference = (
            blur(moment, TRUST_SIGMA_PX) + 3 * FLAT_ENERGY for moment in self._moments_3hw
        )
        correlation = shared / np.sqrt(query * reference)
        # A degraded copy agrees less everywhere, so parts are judged against the best ones.
        best = np.partition(correlation[::3, ::3], -(correlation.size // 45), axis=None)[
            -(correlation.size // 45)
        ]
        relative = correlation / np.float32(max(best, TRUSTED_ABOVE))
        weight = np.clip((relative - DISTRUSTED_BELOW) / (TRUSTED_ABOVE - DISTRUSTED_BELOW), 0, 1)
        self._agreeing_hw: F32 = weight
        # An overlay's edge disturbs the contrast around it too.
        self.weight_hw = cast(F32, cv2.erode(weight, _HALO))


def _moments(query_khw: F32, reference_khw: F32) -> F32:
    pairs = ((query_khw, reference_khw), (query_khw, query_khw), (reference_khw, reference_khw))
    return np.array([np.einsum("khw,khw->hw", first, second) for first, second in pairs]) / len(query_khw)


def activity(reference_khw: F32) -> F32:
    """A weight that is large where the reference changes: a logo or a studio agrees everywhere else."""
    variance = reference_khw[:: 1 + len(reference_khw) // 16].var(axis=0)
    return blur(variance, 1.0) + np.float32(FLAT_ENERGY)


def agreement(query_nhw: F32, reference_mhw: F32, weight_hw: F32) -> F32:
    """The weighted correlation of each query map with each reference map. Two flat pictures agree."""
    weight = weight_hw.ravel() / (weight_hw.sum() + 1e-6)
    query, reference = query_nhw.reshape(len(query_nhw), -1), reference_mhw.reshape(len(reference_mhw), -1)
    energies = np.outer(
        (query * query) @ weight + FLAT_ENERGY, (reference * reference) @ weight + FLAT_ENERGY
    )
    return ((query * weight) @ reference.T + FLAT_ENERGY) / np.sqrt(energies)


def energy(maps_khw: F32, weight_hw: F32) -> F32:
    return _products(maps_khw, maps_khw, weight_hw)


def _products(first_khw: F32, second_khw: F32, weight_hw: F32) -> F32:
    return (
        (first_khw * second_khw).reshape(len(first_khw), weight_hw.size)
        @ weight_hw.ravel()
        / (weight_hw.sum() + 1e-6)
    )


@dataclass(frozen=True, slots=True)
class SharedChange:
    """How far the query repeats the reference's changes.

    Every moment of change counts alike, however large.
    """

    changing_s: float = 0.0
    """For how long the reference changes."""
    correlated_s: float = 0.0
    """The same time, each moment weighted by the correlation of the two sides' changes."""

    @classmethod
    def measure(cls, query_khw: F32, reference_khw: F32, time_s_k: F64, weight_hw: F32) -> Self:
        """From maps that are paired along the line, in order of time."""
        if len(time_s_k) < 2:
            return cls()
        step_s = abs(time_s_k[-1] - time_s_k[0]) / (len(time_s_k) - 1) + 1e-6
        lag = min(max(1, round(CHANGE_LAG_S / step_s)), len(time_s_k) - 1)
        query, reference = (maps[lag:] - maps[:-lag] for maps in (query_khw, reference_khw))
        shared = _products(query, reference, weight_hw)
        query_energy, reference_energy = energy(query, weight_hw) + 1e-6, energy(reference, weight_hw) + 1e-6
        weight_s = min(step_s, CHANGE_LAG_S) * reference_energy**2 / (reference_energy**2 + STILL_ENERGY**2)
        return cls(
            float(weight_s.sum()), float(weight_s @ (shared / np.sqrt(query_energy * reference_energy)))
        )

    def discounted(self, share: float) -> "SharedChange":
        return SharedChange(self.changing_s, share * self.correlated_s)

    def __add__(self, other: "SharedChange") -> "SharedChange":
        return SharedChange(self.changing_s + other.changing_s, self.correlated_s + other.correlated_s)

    @property
    def correlation(self) -> float:
        return self.correlated_s / (self.changing_s + 1e-6)
