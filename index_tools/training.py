"""Learns a vocabulary from pictures, seen at several scales and through video compression."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import av
import cv2
import faiss
import numpy as np

from ccdd.arrays import F32, U8, U16
from ccdd.errors import UnreadableVideoError, VocabularyError
from ccdd.features.clustering import k_means, members
from ccdd.features.detector import Quota
from ccdd.features.fsift import Regions, extract
from ccdd.features.vocabulary import CODE_BITS, PHRASE_WORDS, Vocabulary, word_finder
from ccdd.video.picture import resize, size_for, working_grey
from ccdd.video.source import open_file
from ccdd.video.tape import Tape

MAX_WORDS = 65_536
REDUCED_SIZE = 64
WORDS_PER_CELL = 64
MIN_REGIONS_PER_WORD = 10
MAX_REGIONS_PER_WORD = 100
REFINEMENTS = 4
TRAINING_QUOTA = Quota(count=400, size_exponent=1.0)
# A word this many times commoner than the average costs more to look up than it tells.
STOP_WORD_EXCESS = 12


def views(path: Path, per_picture: int, rng: np.random.Generator) -> Iterator[U8]:
    """Training pictures from one file: several views of a still, or one of each keyframe of a video."""
    if cv2.haveImageReader(str(path)) and (still := cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) is not None:
        yield from (_view(cast(U8, still), rng) for _ in range(per_picture))
        return
    with open_file(path) as source:
        yield from (_view(picture.grey, rng) for picture in Tape(source).keyframes())
        if not source.end_s:
            raise UnreadableVideoError("it holds no picture")


def _view(grey: U8, rng: np.random.Generator) -> U8:
    """A random part of the picture, as a video of random size and quality would show it."""
    height, width = (max(1, round(side * rng.uniform(0.4, 1.0))) for side in grey.shape)
    top, left = rng.integers(grey.shape[0] - height + 1), rng.integers(grey.shape[1] - width + 1)
    size = size_for(width / height, int(rng.uniform(240, 720) ** 2 * 9 / 16))
    encoder = av.CodecContext.create("libx264", "w")
    (encoder.width, encoder.height), encoder.pix_fmt = size, "yuv420p"
    encoder.options = {"qp": str(rng.integers(22, 40)), "preset": "veryfast", "threads": "1"}
    frame = av.VideoFrame.from_ndarray(resize(grey[top : top + height, left : left + width], size), "gray")
    (packet,) = encoder.encode(frame) + encoder.encode(None)
    decoder = av.CodecContext.create("h264", "r")
    (decoded,) = decoder.decode(packet) + decoder.decode(None)
    return working_grey(cast(U8, decoded.to_ndarray(format="gray")))


class Trainer:
    """Collects a bounded, even sample of the pictures' regions, and clusters it."""

    def __init__(self, word_count: int, seed: int, *, flip_invariant: bool = True) -> None:
        self._word_count = word_count
        self._seed = seed
        self._flip_invariant = flip_invariant
        self._rng = np.random.default_rng(seed)
        self._pictures: list[Regions] = []
        self._seen = 0

    def add(self, grey: U8) -> None:
        regions = extract(grey, TRAINING_QUOTA, flip=self._flip_invariant)
        self._seen += 1
        if len(self._pictures) * TRAINING_QUOTA.count < self._word_count * MAX_REGIONS_PER_WORD:
            self._pictures.append(regions)
        elif (slot := self._rng.integers(self._seen)) < len(self._pictures):
            self._pictures[slot] = regions

    def train(self) -> Vocabulary:
        found = sum(len(regions.sift_nd) for regions in self._pictures)
        needed = max(self._word_count, PHRASE_WORDS) * MIN_REGIONS_PER_WORD
        if found < needed:
            raise VocabularyError(
                f"Cannot train {self._word_count} words on {found} regions: that takes {needed}. "
                "Give more pictures, or ask for fewer words."
            )
        sift = np.concatenate([regions.sift_nd for regions in self._pictures])
        mean = sift.mean(axis=0)
        sift -= mean
        projection = self._projection(sift)
        reduced = sift @ projection
        cell_centres, centres, cell_of_word = self._words(reduced)
        spin = np.concatenate([regions.spin_nd for regions in self._pictures])
        draft = Vocabulary(
            flip_invariant=np.array(self._flip_invariant),
            sift_mean=mean,
            projection=projection,
            cell_centres_cd=cell_centres,
            cell_w=cell_of_word,
            centres_wd=centres,
            medians_w32=centres[:, :CODE_BITS].copy(),
            spread_32=np.zeros(CODE_BITS, np.float32),
            idf_w=np.zeros(len(centres), np.float32),
            spin_centres_ps=k_means(spin, PHRASE_WORDS, self._seed),
        )
        # Storing rounds the numbers; the result must equal what a later load gives.
        return Vocabulary.from_bytes(_with_statistics(draft, reduced).to_bytes())

    def _projection(self, centred_nd: F32) -> F32:
        """The principal axes. The leading ones are mixed at random, so that all bits tell equally much."""
        axes = np.linalg.eigh(centred_nd.T @ centred_nd)[1][:, ::-1][:, :REDUCED_SIZE].copy()
        axes[:, :CODE_BITS] @= np.linalg.qr(self._rng.normal(size=(CODE_BITS, CODE_BITS)))[0]
        return axes.astype(np.float32)

    def _words(self, reduced_nd: F32) -> tuple[F32, F32, U16]:
        """K-means in two levels, each cell getting words by its population; then over all cells at once."""
        cell_centres = k_means(reduced_nd, max(1, self._word_count // WORDS_PER_CELL), self._seed)
        cell_n = faiss.knn(reduced_nd, cell_centres, 1)[1][:, 0]
        population = np.bincount(cell_n, minlength=len(cell_centres))
        shares = np.diff(population.cumsum() * self._word_count // len(cell_n), prepend=0)
        centres = np.concatenate(
            [
                k_means(reduced_nd[cell_n == cell], int(shares[cell]), self._seed)
                for cell in np.flatnonzero(shares)
            ]
        )
        cell_of_word = np.repeat(np.arange(len(shares)), shares).astype(np.uint16)
        for _ in range(REFINEMENTS):
            word_n = word_finder(cell_centres, centres, cell_of_word).search(reduced_nd, 1)[1][:, 0]
            for word, rows in members(word_n):
                centres[word] = reduced_nd[rows].mean(axis=0)
            cell_of_word = faiss.knn(centres, cell_centres, 1)[1][:, 0].astype(np.uint16)
        occupied, renumbered_w = np.unique(cell_of_word, return_inverse=True)
        return cell_centres[occupied], centres, renumbered_w.astype(np.uint16)


def _with_statistics(draft: Vocabulary, reduced_nd: F32) -> Vocabulary:
    """Fill in the Hamming medians and the words' weights, which are 1 for a word of average frequency."""
    word_n = draft.nearest_words(reduced_nd, 1)[:, 0]
    medians = draft.medians_w32.copy()
    for word, rows in members(word_n):
        medians[word] = np.median(reduced_nd[rows, :CODE_BITS], axis=0)
    spread = np.abs(reduced_nd[:, :CODE_BITS] - medians[word_n]).mean(axis=0)
    excess = (np.bincount(word_n, minlength=draft.word_count) + 1) * draft.word_count / len(word_n)
    rarity = 1 + draft.word_count / TRAINING_QUOTA.count / np.append(excess, 1)
    idf = np.where(excess > STOP_WORD_EXCESS, 0, np.log(rarity[:-1]) / np.log(rarity[-1]))
    return replace(draft, medians_w32=medians, spread_32=spread, idf_w=idf.astype(np.float32))
