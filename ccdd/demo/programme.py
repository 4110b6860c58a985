"""The demo's references, the stream that copies two of them, and the truth about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ccdd.arrays import U8
from ccdd.daemon.events import Event
from ccdd.demo import footage

REFERENCE_SEEDS = {"trailer": 11, "advert": 12, "never-aired": 13}
REFERENCE_S = 8
STREAM_S = 26
TOLERANCE_S = 0.5
_FILLER_SEED = 20


@dataclass(frozen=True, slots=True)
class Airing:
    reference: str
    mirrored: bool
    inset: bool
    stream_start_s: int
    reference_start_s: int
    length_s: int

    @property
    def times_s(self) -> tuple[float, ...]:
        """Start and end in the stream, then in the reference."""
        starts_s = self.stream_start_s, self.reference_start_s
        return tuple(start_s + into_s for start_s in starts_s for into_s in (0, self.length_s))

    def agrees_with(self, ended: Event) -> bool:
        errors_s = (abs(true - told) for true, told in zip(self.times_s, alert_times_s(ended), strict=True))
        same = (ended["reference"], ended["mirrored"]) == (self.reference, self.mirrored)
        return same and max(errors_s) <= TOLERANCE_S


AIRINGS = (
    Airing("trailer", mirrored=True, inset=False, stream_start_s=3, reference_start_s=1, length_s=6),
    Airing("advert", mirrored=False, inset=True, stream_start_s=12, reference_start_s=0, length_s=8),
)


def alert_times_s(ended: Event) -> tuple[float, ...]:
    return tuple(ended[name] for name in ("query_start", "query_end", "reference_start", "reference_end"))


def all_agree(ended: Sequence[Event]) -> bool:
    """Whether there is one right alert for each airing, and no other."""
    return len(ended) == len(AIRINGS) and all(any(map(airing.agrees_with, ended)) for airing in AIRINGS)


def reference_frames(name: str) -> Iterator[U8]:
    return footage.clip(REFERENCE_SEEDS[name], REFERENCE_S)


def stream_frames() -> Iterator[U8]:
    filler, now_s = footage.clip(_FILLER_SEED, STREAM_S), 0
    for airing in AIRINGS:
        yield from islice(filler, (airing.stream_start_s - now_s) * footage.FPS)
        first, count = airing.reference_start_s * footage.FPS, airing.length_s * footage.FPS
        copied: Iterator[U8] = islice(reference_frames(airing.reference), first, first + count)
        if airing.mirrored:
            copied = footage.mirrored(copied)
        # A copy that is not inset covers the filler.
        yield from footage.inset(copied, filler, scale=0.5 if airing.inset else 1.0)
        now_s = airing.stream_start_s + airing.length_s
    yield from filler
