"""A run of query pictures, laid over the reference frames that a line pairs them with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import F32, F64, I64
from ccdd.matching.alignment import align
from ccdd.matching.comparison import FLAT_ENERGY, SharedChange, Trust, activity, agreement, energy
from ccdd.matching.line import Line, Rows
from ccdd.matching.maps import Proxy, query_map, visible_mask
from ccdd.matching.placement import is_plausible
from ccdd.video.picture import Picture

# Frame rates are converted by holding frames, so a copy's frames stray this far from its line.
SLACK_S = 0.14
REACH_S = 0.6
MIN_FOLLOWED_CORRELATION = 0.3


@dataclass(frozen=True, slots=True, eq=False)
class Laid:
    """Query pictures in the order of travel, each with its placement and the map that it gives."""

    pictures: Sequence[Picture]
    placements: list[F64]
    maps_khw: F32
    own_change_share: float = 1.0
    """Following a placement can make a frozen picture pan along with the reference.

    That change is not its own.
    """

    @classmethod
    def fixed(cls, proxy: Proxy, pictures: Sequence[Picture], placement: F64) -> "Laid":
        maps = np.array([query_map(picture.grey, placement, proxy.size_px) for picture in pictures])
        return cls(pictures, [placement] * len(pictures), maps)

    @classmethod
    def followed(
        cls, proxy: Proxy, pictures: Sequence[Picture], placement: F64, line: Line, trust: Trust
    ) -> "Laid":
        """Each picture's placement is corrected from the one before, as a hand-held camera needs."""
        weight = visible_mask(placement, proxy.size_px) * (trust.weight_hw + np.float32(0.3))
        placements: list[F64] = []
        maps: list[F32] = []
        own_change = laid_change = 1e-6
        for picture in pictures:
            query = unmoved = query_map(picture.grey, placement, proxy.size_px)
            reference = proxy.map(proxy.frame_at(line.reference_s(picture.middle_s)))
            correction, correlation = align(reference[None], query[None], weight, steps=2)
            if correlation >= MIN_FOLLOWED_CORRELATION and is_plausible(placement @ correction):
                placement = placement @ correction
                query = query_map(picture.grey, placement, proxy.size_px)
            if maps:
                own, laid = energy(np.array([unmoved, query]) - maps[-1], weight)
                own_change, laid_change = own_change + own, laid_change + laid
            placements.append(placement)
            maps.append(query)
        return cls(pictures, placements, np.array(maps), min(1.0, 2 * own_change / laid_change))

    def __getitem__(self, part: slice) -> "Laid":
        return Laid(self.pictures[part], self.placements[part], self.maps_khw[part], self.own_change_share)

    def __add__(self, other: "Laid") -> "Laid":
        maps = np.concatenate([self.maps_khw, other.maps_khw])
        share = min(self.own_change_share, other.own_change_share)
        return Laid([*self.pictures, *other.pictures], self.placements + other.placements, maps, share)

    @property
    def time_s_k(self) -> F64:
        return np.array([picture.middle_s for picture in self.pictures])

    @property
    def duration_s_k(self) -> F64:
        return np.array([picture.duration_s for picture in self.pictures])


class Stretch:
    """Each laid picture's agreement with the reference frames within `reach_s` of a line."""

    def __init__(self, proxy: Proxy, laid: Laid, line: Line, trust: Trust, reach_s: float = REACH_S) -> None:
        self.laid = laid
        self._proxy = proxy
        time_s, reach = laid.time_s_k, proxy.frames_in(reach_s)
        on_line = self._frames(line)
        self._first_frame = int(on_line.min()) - reach
        self._reference_mhw = proxy.maps(range(self._first_frame, int(on_line.max()) + reach + 1))
        self.visible_hw = visible_mask(laid.placements[0], proxy.size_px)
        self._active_hw = self.visible_hw * activity(self._reference_mhw)
        self.weight_hw = self._active_hw * trust.weight_hw
        matrix = agreement(laid.maps_khw, self._reference_mhw, self.weight_hw)
        band = on_line[:, None] - self._first_frame + np.arange(-reach, reach + 1)
        self.rows = Rows(time_s, on_line - reach, np.take_along_axis(matrix, band, axis=1))

    def agreement(self, line: Line) -> F32:
        """Each picture's agreement with the frame that it is paired with."""
        return np.take_along_axis(self.rows.agreement_nb, self._columns(line)[:, None], axis=1)[:, 0]

    def detail(self, line: Line) -> F64:
        """From 0 to 1, how much each pair of frames shows: two flat pictures agree, but prove nothing."""
        most = np.maximum(
            energy(self.laid.maps_khw, self.weight_hw), energy(self.paired(line), self.weight_hw)
        )
        return most / (most + 4 * FLAT_ENERGY)

    def paired(self, line: Line) -> F32:
        """For each picture, the reference's map that it agrees with best, within the slack of the line."""
        return self._reference_mhw[self.rows.first_frame_n + self._columns(line) - self._first_frame]

    def shared_change(self, line: Line, part: slice, trust: Trust) -> tuple[SharedChange, SharedChange]:
        """Over the trusted parts of the picture, and over all that is visible."""
        query, reference, time_s = self.laid.maps_khw[part], self.paired(line)[part], self.rows.time_s_n[part]
        weight = self.visible_hw * activity(reference)
        trusted, visible = (
            SharedChange.measure(query, reference, time_s, w).discounted(self.laid.own_change_share)
            for w in (weight * trust.weight_hw, weight)
        )
        return trusted, visible

    def _columns(self, line: Line) -> I64:
        slack = self._proxy.frames_in(SLACK_S * max(1.0, line.speed))
        strays = np.arange(-slack, slack + 1)
        columns = (self._frames(line) - self.rows.first_frame_n)[:, None] + strays
        columns = columns.clip(0, self.rows.agreement_nb.shape[1] - 1)
        # Where the pictures cannot tell, noise must not choose.
        merits = np.take_along_axis(self.rows.agreement_nb, columns, axis=1) - 1e-3 * np.abs(strays)
        return columns[np.arange(len(columns)), merits.argmax(axis=1)]

    def _frames(self, line: Line) -> I64:
        return np.floor((line.offset_s + line.speed * self.laid.time_s_k) * self._proxy.fps).astype(np.int64)
