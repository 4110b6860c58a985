"""The first line and placement of a track, from the frames around its anchor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, F64
from ccdd.matching import line as lines
from ccdd.matching.alignment import IDENTITY, align
from ccdd.matching.anchor import Anchor, merit
from ccdd.matching.line import Line, Rows
from ccdd.matching.maps import Proxy
from ccdd.matching.placement import is_plausible
from ccdd.matching.stretch import REACH_S, Laid, Stretch
from ccdd.video.picture import Picture

# In a scene that hardly changes, the anchor may be this far out.
SEARCH_REACH_S = 4.0
RIDGE_S = 0.12
ANCHOR_DOUBT_S = 0.8
PROBES = 8
LONGEST_POLISH = 12
LEAST_POLISH_GAIN = 3e-4
# Following the placement must remove this share of the disagreement, or the camera is taken to be fixed.
SHAKE_GAIN = 0.3
# Look-alikes too can be bent into some agreement; a filmed screen gives more than this.
MIN_SHAKY_AGREEMENT = 0.72


@dataclass(frozen=True, slots=True, eq=False)
class Opening:
    stretch: Stretch
    line: Line
    shaky: bool


def open_window(anchor: Anchor, pictures: Sequence[Picture], floor: float) -> Opening:
    """`pictures` holds the anchor's own."""
    proxy, trust, middle = anchor.proxy, anchor.trust, pictures.index(anchor.picture)
    query_s, reference_s = anchor.picture.middle_s, proxy.middle_s(anchor.frame)
    unit = Line.through(query_s, reference_s, 1.0)
    laid = Laid.fixed(proxy, pictures, anchor.placement)
    rows = Stretch(proxy, laid, unit, trust, SEARCH_REACH_S).rows
    line = lines.search(rows, proxy.fps, floor, query_s, reference_s, ANCHOR_DOUBT_S)
    stretch = Stretch(proxy, laid, line, trust)
    polished, correction = _polish(
        anchor, stretch, [line, _sharpest_ridge(rows, proxy, unit)], floor, shaky=False
    )
    if polished != line and is_plausible(anchor.placement @ correction):
        stretch = Stretch(proxy, Laid.fixed(proxy, pictures, anchor.placement @ correction), polished, trust)
        line = lines.refit(stretch.rows, proxy.fps, floor, polished, REACH_S / 2)
    if not would_move(stretch, line, floor):
        return Opening(stretch, line, shaky=False)

    def followed(line: Line) -> Opening:
        back = Laid.followed(proxy, pictures[middle::-1], anchor.placement, line, trust)
        ahead = Laid.followed(proxy, pictures[middle:], anchor.placement, line, trust)
        return Opening(Stretch(proxy, back[:0:-1] + ahead, line, trust), line, shaky=True)

    # With a fixed placement, shake may have passed for a change of speed.
    guesses = [followed(guess) for guess in dict.fromkeys([unit, line])]
    best = max(guesses, key=lambda guess: np.maximum(guess.stretch.agreement(guess.line), floor).sum())
    if (polished := _polish(anchor, best.stretch, [best.line], floor, shaky=True)[0]) != best.line:
        best = followed(polished)
    if following_gains(best.stretch.agreement(best.line), stretch.agreement(line), floor):
        return best
    return Opening(stretch, line, shaky=False)


def _sharpest_ridge(rows: Rows, proxy: Proxy, line: Line) -> Line:
    """The parallel line that most exceeds its neighbours.

    Unlike the highest, it forgives a poor placement.
    """
    along, step = rows.agreement_nb.sum(axis=0), proxy.frames_in(RIDGE_S)
    ridge = 2 * along[step:-step] - along[: -2 * step] - along[2 * step :]
    return Line(line.offset_s + (int(ridge.argmax()) + step - len(along) // 2) / proxy.fps, line.speed)


def would_move(stretch: Stretch, line: Line, floor: float) -> bool:
    """Whether some picture fits clearly better once moved: a quick test before following them all."""
    paired = stretch.paired(line)
    for k in range(0, len(paired), 1 + len(paired) // PROBES):
        pair = paired[k][None], stretch.laid.maps_khw[k][None], stretch.visible_hw
        (_, before), (_, after) = align(*pair, steps=0), align(*pair, steps=4)
        if after > floor and after - before > max(0.04, SHAKE_GAIN * (1 - before)):
            return True
    return False


def following_gains(followed_k: F32, fixed_k: F32, floor: float) -> bool:
    shown = np.maximum(followed_k, fixed_k) > floor
    gain, disagreement = (followed_k - fixed_k)[shown].sum(), (1 - fixed_k)[shown].sum()
    return bool(gain > SHAKE_GAIN * disagreement and np.median(followed_k[shown]) >= MIN_SHAKY_AGREEMENT)


def _polish(
    anchor: Anchor, stretch: Stretch, guesses: list[Line], floor: float, *, shaky: bool
) -> tuple[Line, F64]:
    """Move the line and the placement together: in a pan, an error in one hides an error in the other."""
    proxy, laid, line = anchor.proxy, stretch.laid, guesses[0]
    shown = np.flatnonzero(stretch.agreement(line) > floor)
    probes = shown[:: 1 + len(shown) // PROBES]
    if len(probes) < 3:
        return line, IDENTITY
    # A shaky copy aligns each probe by itself.
    groups = np.split(probes, len(probes)) if shaky else [probes]
    time_s, weight = laid.time_s_k, stretch.visible_hw * (anchor.trust.weight_hw + np.float32(0.3))

    def judge(line: Line, starts: list[F64]) -> tuple[float, Line, list[F64]]:
        fits = [
            align(
                proxy.maps(proxy.frame_at(line.reference_s(t)) for t in time_s[group]),
                laid.maps_khw[group],
                weight,
                start,
                steps=3,
            )
            for group, start in zip(groups, starts, strict=True)
        ]
        placements = [laid.placements[group[0]] @ fit[0] for group, fit in zip(groups, fits, strict=True)]
        if not all(map(is_plausible, placements)):
            return -1.0, line, starts
        merits = [merit(fit[1], at) for fit, at in zip(fits, placements, strict=True)]
        return float(np.mean(merits)), line, [fit[0] for fit in fits]

    pivot_s = time_s[probes].mean()

    def at_speed(line: Line, speed: float) -> Line:
        return Line.through(pivot_s, line.reference_s(pivot_s), speed)

    def climb(line: Line) -> tuple[float, Line, list[F64]]:
        best = judge(line, [IDENTITY] * len(groups))
        for _ in range(LONGEST_POLISH):
            best_merit, line, corrections = best
            moves = [Line(line.offset_s + frames / proxy.fps, line.speed) for frames in (-3, -1, 1, 3)]
            if shaky and line.speed != 1:
                moves += [at_speed(line, line.speed * factor) for factor in (0.93, 1.07)]
            rival = max((judge(move, corrections) for move in moves), key=lambda judged: judged[0])
            if rival[0] <= best_merit + LEAST_POLISH_GAIN:
                break
            best = rival
        return best

    # An error in the placement may also have passed for a change of speed.
    starts = [line] if line.speed == 1 else [at_speed(line, 1.0), line]
    starts += [guess for guess in guesses[1:] if abs(guess.offset_s - starts[0].offset_s) > RIDGE_S]
    _, line, corrections = max(map(climb, starts), key=lambda judged: judged[0])
    return line, corrections[0]
