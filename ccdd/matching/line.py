"""The line that ties the query's clock to the reference's, and how it is fitted to compared frames."""

from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, F64, I64
from ccdd.kernels import kernel

SLOWEST, FASTEST = 0.45, 2.2
MOST_ROWS = 256
# Another speed is believed when it removes this share of the disagreement that speed 1 leaves.
OTHER_SPEED_GAIN = 0.06
# A speed that moves the ends by less than this has to remove more.
SLIGHT_DRIFT_S = 0.16
_GRID = np.linspace(-1, 1, 13)


@dataclass(frozen=True, slots=True)
class Line:
    offset_s: float
    speed: float

    @classmethod
    def through(cls, query_s: float, reference_s: float, speed: float) -> "Line":
        return cls(reference_s - speed * query_s, speed)

    def reference_s(self, query_s: float) -> float:
        return self.offset_s + self.speed * query_s

    def query_s(self, reference_s: float) -> float:
        return (reference_s - self.offset_s) / self.speed


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """For each of some query frames, its agreement with a run of reference frames."""

    time_s_n: F64
    first_frame_n: I64
    agreement_nb: F32

    def __getitem__(self, which: slice | I64) -> "Rows":
        return Rows(self.time_s_n[which], self.first_frame_n[which], self.agreement_nb[which])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(
            np.concatenate([self.time_s_n, other.time_s_n]),
            np.concatenate([self.first_frame_n, other.first_frame_n]),
            np.concatenate([self.agreement_nb, other.agreement_nb]),
        )

    def thinned(self) -> "Rows":
        """At most MOST_ROWS, so that a long copy costs no more to fit. The most crowded go first."""
        if len(self.time_s_n) <= MOST_ROWS:
            return self
        order = np.argsort(self.time_s_n)
        room_s = np.diff(self.time_s_n[order], prepend=-np.inf)
        odd = np.arange(1, len(order) - 1, 2)
        dropped = odd[np.argsort(room_s[odd] + room_s[odd + 1])[: len(order) // 4]]
        return self[np.delete(order, dropped)].thinned()


def search(rows: Rows, fps: float, floor: float, query_s: float, reference_s: float, reach_s: float) -> Line:
    """The best line of any speed that passes within `reach_s` of a point."""
    speeds = np.geomspace(SLOWEST, FASTEST, 64)
    starts_s = reference_s + np.arange(-reach_s, reach_s, 1 / fps)
    lines = np.stack(np.broadcast_arrays(starts_s - speeds[:, None] * query_s, speeds[:, None]), axis=-1)
    best, _ = _best(rows, fps, floor, lines.reshape(-1, 2))
    return refit(rows, fps, floor, best, reach_s=0.2)


def refit(rows: Rows, fps: float, floor: float, line: Line, reach_s: float) -> Line:
    """The best line whose ends lie within `reach_s` of this one's."""
    first_s, last_s = rows.time_s_n.min(), max(rows.time_s_n.max(), rows.time_s_n.min() + 0.5)
    middle_s = (first_s + last_s) / 2
    offsets_s = (
        line.reference_s(middle_s) - middle_s + _by_nearness(np.arange(-4 * reach_s, 4 * reach_s, 0.25 / fps))
    )
    unit, unit_total = _best(rows, fps, floor, np.column_stack([offsets_s, np.ones(len(offsets_s))]))
    while True:
        moves_s = _by_nearness(_GRID * reach_s)
        starts_s, ends_s = np.meshgrid(
            line.reference_s(first_s) + moves_s, line.reference_s(last_s) + moves_s
        )
        speeds = ((ends_s - starts_s).ravel() / (last_s - first_s)).clip(SLOWEST, FASTEST)
        line, total = _best(rows, fps, floor, np.column_stack([starts_s.ravel() - speeds * first_s, speeds]))
        if reach_s * fps < 1:
            break
        reach_s /= 4
    counted = rows.agreement_nb.max(axis=1) > floor
    drift_s = abs(line.speed - 1) * (last_s - first_s)
    needed = OTHER_SPEED_GAIN * max(1.0, SLIGHT_DRIFT_S / (drift_s + 1e-9)) ** 2
    return line if total - unit_total > needed * (counted.sum() * (1 - floor) - unit_total) else unit


def _by_nearness(moves_s: F64) -> F64:
    """Where the pictures cannot tell, the first and so the smallest move wins."""
    return moves_s[np.argsort(np.abs(moves_s), kind="stable")]


def _best(rows: Rows, fps: float, floor: float, lines_k2: F64) -> tuple[Line, float]:
    totals = np.empty(len(lines_k2))
    sum_along(rows.time_s_n, rows.first_frame_n, rows.agreement_nb, fps, floor, lines_k2, totals)
    best = totals.round(4).argmax()
    return Line(*lines_k2[best].tolist()), totals[best]


@kernel
def sum_along(
    time_s_n: F64,
    first_frame_n: I64,
    agreement_nb: F32,
    fps: float,
    floor: float,
    lines_k2: F64,
    total_k: F64,
) -> None:
    """For each (offset, speed), the agreement above the floor, summed along that line."""
    width = agreement_nb.shape[1]
    for k in range(len(lines_k2)):
        total = 0.0
        for i in range(len(time_s_n)):
            position = (lines_k2[k, 0] + lines_k2[k, 1] * time_s_n[i]) * fps - 0.5 - first_frame_n[i]
            if 0 <= position < width - 1:
                left = int(position)
                before, after = agreement_nb[i, left], agreement_nb[i, left + 1]
                total += max(before + (position - left) * (after - before) - floor, 0.0)
        total_k[k] = total
