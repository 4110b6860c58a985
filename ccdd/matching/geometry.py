"""Whether point matches tell one story: the curl check, EWGC, and SR-PE with its reciprocal weight."""

import math
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, F64, Bool
from ccdd.kernels import kernel
from ccdd.matching.stages import Stages

# How far two matches of one copy may differ. Slanted and stretched copies need this much.
SCALE_TOLERANCE = 0.4
ROTATION_TOLERANCE_RAD = 0.45
POSITION_TOLERANCE_PX = 4.0
POSITION_TOLERANCE_SHARE = 0.3
EWGC_SEEDS = 48
SRPE_PARTNERS = 24
SHORTEST_SEGMENT_PX = 6.0
PATTERN_BIN = 0.15
PATTERN_BINS = 15
ALPHA = 0.9
MIN_DELTA = 0.01

# The columns of a table of matches: both points, and what their scales and angles alone imply.
QUERY_X, QUERY_Y, REFERENCE_X, REFERENCE_Y, LOG_SCALE, ROTATION = range(6)


@dataclass(frozen=True, slots=True, eq=False)
class Consensus:
    """The matches that agree on one placement."""

    mirrored: bool
    member_m: Bool
    weight: float
    """The sum of the members' reciprocal weights."""
    entropy: float
    """0 when all pairs of members imply one scale and rotation, 1 when no two do."""


def consensus(
    query_m4: F32, reference_m4: F32, opposite_curl_m: Bool, weight_m: F32, stages: Stages
) -> Consensus:
    """The heaviest consistent group among matches, given as the geometry of their two points."""
    best = Consensus(False, np.zeros(len(weight_m), bool), 0.0, 1.0)
    for mirrored in (False, True):
        member_m = opposite_curl_m == mirrored if stages.curl else np.ones(len(weight_m), bool)
        weight, entropy = _weigh(
            query_m4, reference_m4, weight_m, mirrored, stages.ewgc, stages.srpe, member_m
        )
        if weight > best.weight:
            best = Consensus(mirrored, member_m, weight, entropy)
    return best


@kernel
def _weigh(
    query_m4: F32, reference_m4: F32, weight_m: F32, mirrored: bool, ewgc: bool, srpe: bool, member_m: Bool
) -> tuple[float, float]:
    table = np.empty((len(weight_m), 6))
    for i in range(len(table)):
        table[i, QUERY_X], table[i, QUERY_Y] = query_m4[i, 0], query_m4[i, 1]
        table[i, REFERENCE_X] = -reference_m4[i, 0] if mirrored else reference_m4[i, 0]
        table[i, REFERENCE_Y] = reference_m4[i, 1]
        table[i, LOG_SCALE] = query_m4[i, 2] - reference_m4[i, 2]
        table[i, ROTATION] = query_m4[i, 3] - (
            math.pi - reference_m4[i, 3] if mirrored else reference_m4[i, 3]
        )
    if ewgc:
        keep_heaviest_cell(table, weight_m, member_m)
    if srpe:
        return pattern_weight(table, weight_m, member_m)
    total = 0.0
    for i in range(len(table)):
        total += weight_m[i] * member_m[i]
    return total, 0.0


@kernel
def _wrapped(angle_rad: float) -> float:
    return angle_rad - 2 * math.pi * math.floor(angle_rad / (2 * math.pi) + 0.5)


@kernel
def _shares_cell(table: F64, seed: int, cos: float, sin: float, other: int) -> bool:
    if abs(table[other, LOG_SCALE] - table[seed, LOG_SCALE]) > SCALE_TOLERANCE:
        return False
    if abs(_wrapped(table[other, ROTATION] - table[seed, ROTATION])) > ROTATION_TOLERANCE_RAD:
        return False
    x, y = (
        table[other, REFERENCE_X] - table[seed, REFERENCE_X],
        table[other, REFERENCE_Y] - table[seed, REFERENCE_Y],
    )
    seen_x, seen_y = (
        table[other, QUERY_X] - table[seed, QUERY_X],
        table[other, QUERY_Y] - table[seed, QUERY_Y],
    )
    error = math.sqrt((seen_x - cos * x + sin * y) ** 2 + (seen_y - sin * x - cos * y) ** 2)
    return error <= POSITION_TOLERANCE_PX + POSITION_TOLERANCE_SHARE * math.sqrt(seen_x**2 + seen_y**2)


@kernel
def keep_heaviest_cell(table: F64, weight_m: F32, member_m: Bool) -> None:
    """EWGC: keep the members that imply the same scale, rotation and translation.

    Cells are centred on the matches themselves, so that no grid line splits a pile.
    """
    best_total, best_seed, best_cos, best_sin = 0.0, 0, 0.0, 0.0
    stride = 1 + len(table) // (2 * EWGC_SEEDS)
    for seed in range(0, len(table), stride):
        if member_m[seed]:
            scale = math.exp(table[seed, LOG_SCALE])
            cos, sin = scale * math.cos(table[seed, ROTATION]), scale * math.sin(table[seed, ROTATION])
            total = 0.0
            for other in range(len(table)):
                if member_m[other] and _shares_cell(table, seed, cos, sin, other):
                    total += weight_m[other]
            if total > best_total:
                best_total, best_seed, best_cos, best_sin = total, seed, cos, sin
    for other in range(len(table)):
        member_m[other] &= best_total > 0 and _shares_cell(table, best_seed, best_cos, best_sin, other)


@kernel
def reciprocal_weight(delta: float) -> float:
    """(α − Δ) log_α Δ, where Δ is how far a match's own scale and rotation are from its pairs'."""
    delta = max(delta, MIN_DELTA)
    return (ALPHA - delta) * math.log(delta) / math.log(ALPHA) if delta < ALPHA else 0.0


@kernel
def pattern_weight(table: F64, weight_m: F32, member_m: Bool) -> tuple[float, float]:
    """SR-PE: pairs of members give a scale and rotation by position alone. Returns Σ H and their entropy."""
    members, count = np.empty(len(table), np.int64), 0
    for i in range(len(table)):
        members[count] = i
        count += member_m[i]
    pattern = np.zeros(PATTERN_BINS * PATTERN_BINS)
    total, pair_count = 0.0, 0
    for own in members[:count]:
        scale_gap = rotation_gap = 0.0
        partners = 0
        for position in range(0, count, 1 + count // SRPE_PARTNERS):
            other = members[position]
            seen_x, seen_y = (
                table[other, QUERY_X] - table[own, QUERY_X],
                table[other, QUERY_Y] - table[own, QUERY_Y],
            )
            x, y = (
                table[other, REFERENCE_X] - table[own, REFERENCE_X],
                table[other, REFERENCE_Y] - table[own, REFERENCE_Y],
            )
            if min(seen_x**2 + seen_y**2, x**2 + y**2) < SHORTEST_SEGMENT_PX**2:
                continue
            log_scale = 0.5 * math.log((seen_x**2 + seen_y**2) / (x**2 + y**2))
            rotation = math.atan2(x * seen_y - y * seen_x, x * seen_x + y * seen_y)
            scale_gap += log_scale - table[own, LOG_SCALE]
            rotation_gap += _wrapped(rotation - table[own, ROTATION])
            partners += 1
            # The histogram wraps around, so that it needs no centre.
            row = math.floor(log_scale / PATTERN_BIN + 0.5) % PATTERN_BINS
            column = math.floor(rotation / (2 * math.pi) * 3 * PATTERN_BINS + 0.5) % PATTERN_BINS
            pattern[row * PATTERN_BINS + column] += 1
        weight = reciprocal_weight(max(abs(scale_gap), abs(rotation_gap)) / partners) if partners else 0.0
        member_m[own] = weight > 0
        total += weight * weight_m[own]
        pair_count += partners
    entropy = 0.0
    for pairs in pattern:
        if pairs:
            entropy -= pairs / pair_count * math.log(pairs / pair_count)
    # Each pair was met from both of its ends.
    return total, entropy / math.log(min(max(pair_count / 2, 2), len(pattern)))
