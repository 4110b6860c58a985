"""Immutable pieces of the inverted file. They hold only what voting needs, so that they stay in memory."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ccdd.arrays import F32, U32
from ccdd.features.signature import Points
from ccdd.index.keyframes import Keyframe

MARK_BITS = 8
MERGE_FACTOR = 4
SMALLEST_TIER_POSTINGS = 1 << 16
# Segments this large are left alone, which bounds a merge's time and memory. At MIN_POINTS
# postings a keyframe, the largest merge still numbers its keyframes within a tag's 24 bits.
FULL_POSTINGS = 1 << 24
KEYFRAMES_PER_PIECE = 512
# Sparse keyframes would otherwise win the vote with one chance match.
MIN_NORM = 8.0


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    """Word w's postings are those from `starts_w[w]` up to `starts_w[w + 1]`, in the order of their frames.

    A posting's tag is its frame's place in this segment, above the point's mark.
    Reference `reference_r[i]` owns the frames from `first_frame_r[i]` on.
    """

    starts_w: U32
    code_n: U32
    tag_n: U32
    reference_r: U32
    first_frame_r: U32
    inverse_norm_f: F32

    @classmethod
    def of_reference(cls, number: int, keyframes: Sequence[Keyframe], idf_w: F32) -> Self:
        points = np.concatenate([keyframe.points for keyframe in keyframes])
        frames = np.repeat(np.arange(len(keyframes), dtype=np.uint32), [len(k.points) for k in keyframes])
        order = np.argsort(points["word"], kind="stable")
        order = order[idf_w[points["word"][order]] > 0]
        return cls(
            starts_w=np.searchsorted(points["word"][order], np.arange(len(idf_w) + 1)).astype(np.uint32),
            code_n=points["code"][order],
            tag_n=(frames << MARK_BITS | points["mark"])[order],
            reference_r=np.array([number], np.uint32),
            first_frame_r=np.zeros(1, np.uint32),
            inverse_norm_f=np.array([1 / bag_norm(k.points["word"], idf_w) for k in keyframes], np.float32),
        )

    @classmethod
    def from_buffer(cls, buffer: memoryview) -> Self:
        """Views, not copies: they last as long as the buffer."""
        words = np.frombuffer(buffer, "<u4")
        count = len(fields(cls))
        starts, codes, tags, references, first_frames, norms = np.split(
            words[count:], words[: count - 1].cumsum()
        )
        return cls(starts, codes, tags, references, first_frames, norms.view("<f4"))

    def to_bytes(self) -> bytearray:
        """The columns' lengths, then the columns."""
        columns = [getattr(self, field.name) for field in fields(self)]
        return bytearray().join([np.array([len(column) for column in columns], "<u4").tobytes(), *columns])

    @property
    def frame_count_r(self) -> U32:
        return np.diff(self.first_frame_r, append=np.uint32(len(self.inverse_norm_f)))

    def keeping(self, is_live: Callable[[int], bool]) -> "Segment":
        """This segment without the postings of removed references."""
        live_r = np.array([is_live(number) for number in self.reference_r.tolist()], bool)
        if live_r.all():
            return self
        live_f = np.repeat(live_r, self.frame_count_r)
        kept = np.flatnonzero(live_f[self.tag_n >> MARK_BITS])
        tags = self.tag_n[kept]
        removed_before_f = np.cumsum(~live_f, dtype=np.uint32)
        counts = self.frame_count_r[live_r]
        return Segment(
            starts_w=np.searchsorted(kept, self.starts_w).astype(np.uint32),
            code_n=self.code_n[kept],
            tag_n=tags - (removed_before_f[tags >> MARK_BITS] << MARK_BITS),
            reference_r=self.reference_r[live_r],
            first_frame_r=counts.cumsum(dtype=np.uint32) - counts,
            inverse_norm_f=self.inverse_norm_f[live_f],
        )


def bag_norm(word_n: Points, idf_w: F32) -> float:
    """The length of a keyframe's weighted bag of words, in which a burst of n counts as √n."""
    return max(MIN_NORM, float(np.linalg.norm(idf_w[word_n])))


def merge(segments: Iterable[Segment]) -> Segment:
    """The segments are gone through twice, so they may be made afresh each time instead of being held."""
    starts = sum(segment.starts_w for segment in segments)
    assert isinstance(starts, np.ndarray)
    codes, tags = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint32)
    next_free_w = starts[:-1].astype(np.int64)
    references, first_frames, norms, frame_count = [], [], [], 0
    for segment in segments:
        lengths = np.diff(segment.starts_w)
        places = np.repeat(next_free_w - segment.starts_w[:-1], lengths) + np.arange(len(segment.code_n))
        codes[places] = segment.code_n
        tags[places] = segment.tag_n + np.uint32(frame_count << MARK_BITS)
        references.append(segment.reference_r)
        first_frames.append(segment.first_frame_r + np.uint32(frame_count))
        norms.append(segment.inverse_norm_f)
        next_free_w += lengths
        frame_count += len(segment.inverse_norm_f)
    # Successive pieces of one reference become one.
    reference_r = np.concatenate(references)
    begins = np.diff(reference_r.astype(np.int64), prepend=-1) != 0
    first_frame_r = np.concatenate(first_frames)[begins]
    return Segment(starts, codes, tags, reference_r[begins], first_frame_r, np.concatenate(norms))


@dataclass(frozen=True, slots=True)
class Pieces:
    """A reference's postings, a few minutes at a time. Merging these takes little more than the result."""

    number: int
    keyframes: Callable[[], Iterable[Keyframe]]
    idf_w: F32

    def __iter__(self) -> Iterator[Segment]:
        keyframes = iter(self.keyframes())
        while piece := list(itertools.islice(keyframes, KEYFRAMES_PER_PIECE)):
            yield Segment.of_reference(self.number, piece, self.idf_w)


def due_for_merging(segments: Mapping[bytes, Segment]) -> list[bytes]:
    """The keys of MERGE_FACTOR segments of one size tier, if there are as many."""
    tiers = defaultdict(list)
    for key, segment in segments.items():
        if (postings := len(segment.code_n)) < FULL_POSTINGS:
            tiers[int(math.log(max(1, postings / SMALLEST_TIER_POSTINGS), MERGE_FACTOR))].append(key)
    return next((keys[:MERGE_FACTOR] for keys in tiers.values() if len(keys) >= MERGE_FACTOR), [])
