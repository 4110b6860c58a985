"""Descriptors to visual words, Hamming codes and phrase words."""

import hashlib
import io
import zipfile
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np

from ccdd.arrays import F32, I64, U8, U16, U32, Bool
from ccdd.errors import VocabularyError
from ccdd.features.clustering import nearest_centres
from ccdd.features.fsift import EXTRACTOR_VERSION

DEFAULT_PATH = Path(__file__).with_name("default_vocabulary.npz")
CODE_BITS = 32
PHRASE_WORDS = 128
PROBED_CELLS = 4


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """All that turns descriptors into postings; frozen, so that a score never depends on the index.

    `d` is the length of a reduced descriptor, whose first CODE_BITS axes are the Hamming directions.
    `w` counts words, `c` the cells that group them for quick look-up, and `p` phrase words.
    """

    flip_invariant: Bool
    sift_mean: F32
    projection: F32
    cell_centres_cd: F32
    cell_w: U16
    centres_wd: F32
    medians_w32: F32
    spread_32: F32
    idf_w: F32
    spin_centres_ps: F32

    @classmethod
    def load(cls, path: Path = DEFAULT_PATH) -> Self:
        try:
            return cls.from_bytes(path.read_bytes())
        except OSError as error:
            raise VocabularyError(f"Cannot read vocabulary '{path}': {error.strerror}.") from error
        except VocabularyError as error:
            raise VocabularyError(f"Cannot use '{path}': {error}") from error

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            stored = np.load(io.BytesIO(data))
            version = int(stored["extractor_version"])
            arrays = {field.name: stored[field.name] for field in fields(cls)}
        except (ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
            raise VocabularyError("it is not a vocabulary made by `ccdd-index train`.") from error
        if version != EXTRACTOR_VERSION:
            raise VocabularyError(
                f"its vocabulary is for extractor version {version}, and this ccdd has {EXTRACTOR_VERSION}."
            )
        return cls(**{name: _floats_as(np.float32, array) for name, array in arrays.items()})

    def to_bytes(self) -> bytes:
        arrays = {field.name: _floats_as(np.float16, getattr(self, field.name)) for field in fields(self)}
        buffer = io.BytesIO()
        np.savez(buffer, extractor_version=EXTRACTOR_VERSION, **arrays)
        return buffer.getvalue()

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for field in fields(self):
            digest.update(_floats_as(np.float16, getattr(self, field.name)).tobytes())
        return digest.hexdigest()[:16]

    @property
    def word_count(self) -> int:
        return len(self.centres_wd)

    def reduce(self, sift_nd: F32) -> F32:
        return (sift_nd - self.sift_mean) @ self.projection

    def nearest_words(self, reduced_nd: F32, count: int) -> I64:
        """Each descriptor's `count` nearest words, nearest first."""
        words_nk = self._word_finder.search(reduced_nd, count)[1]
        # FAISS pads with -1 when the probed cells hold too few words.
        return np.where(words_nk < 0, words_nk[:, :1], words_nk)

    def codes(self, reduced_nd: F32, word_nk: I64) -> U32:
        """Bit b says whether the descriptor lies above its word's median along direction b."""
        above = reduced_nd[:, None, :CODE_BITS] > self.medians_w32[word_nk]
        return np.packbits(above, axis=-1, bitorder="little").view("<u4")[..., 0]

    def phrase_words(self, spin_nd: F32) -> U8:
        return nearest_centres(spin_nd, self.spin_centres_ps).astype(np.uint8)

    def reconstruct(self, word_n: U16, code_n: U32) -> F32:
        """The reduced descriptors that these words and codes stand for, as nearly as they tell."""
        bits = np.unpackbits(np.ascontiguousarray(code_n).view(np.uint8), bitorder="little")
        signs = bits.reshape(-1, CODE_BITS).astype(np.float32) * 2 - 1
        reduced = self.centres_wd[word_n]
        reduced[:, :CODE_BITS] = self.medians_w32[word_n] + signs * self.spread_32
        return reduced

    @cached_property
    def _word_finder(self) -> Any:
        return word_finder(self.cell_centres_cd, self.centres_wd, self.cell_w)


def word_finder(cell_centres_cd: F32, centres_wd: F32, cell_w: U16) -> Any:
    """A FAISS index that compares a descriptor only with the words of its nearest cells."""
    cell_count, length = cell_centres_cd.shape
    cells = faiss.IndexFlatL2(length)
    cells.add(cell_centres_cd)
    # A vocabulary is stored in half precision, so this loses nothing, and halves what a search must read.
    half = faiss.ScalarQuantizer.QT_fp16
    finder = faiss.IndexIVFScalarQuantizer(cells, length, cell_count, half, faiss.METRIC_L2, False)
    finder.is_trained, finder.nprobe = True, PROBED_CELLS
    centres, cell_of_word = np.ascontiguousarray(centres_wd), cell_w.astype(np.int64)
    finder.add_core(len(centres), faiss.swig_ptr(centres), None, faiss.swig_ptr(cell_of_word))
    return finder


def _floats_as(dtype: type, array: Any) -> Any:
    return array.astype(dtype) if array.dtype.kind == "f" else array
