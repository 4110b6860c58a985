"""The systems that the paper compares. Each turns a picture's regions into one sparse histogram."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ccdd.arrays import I64
from ccdd.stills.phrases.inverted_file import Histogram
from ccdd.stills.phrases.regions import Description, Descriptor
from ccdd.stills.phrases.tree import Tree

# A histogram's parts, its levels or its features, are told apart by the last digit of a term in this base.
MOST_PARTS = 8


@dataclass(frozen=True, slots=True)
class System:
    """Each descriptor has a vocabulary of its own, of `branching ** depth` words."""

    name: str
    descriptors: tuple[Descriptor, ...]
    branching: int
    depth: int = 1
    coherent: bool = True
    """Whether a region's words form one phrase. If not, each goes to a histogram of its own."""

    def histogram(self, description: Description, trees: Sequence[Tree]) -> Histogram:
        words = [tree.words(description[kind]) for kind, tree in zip(self.descriptors, trees, strict=True)]
        terms, shares = [], []
        for part, (term_n, weight) in enumerate(self._parts(words)):
            term_t, count_t = np.unique(term_n, return_counts=True)
            terms.append(term_t * MOST_PARTS + part)
            shares.append(weight * count_t / max(1, len(term_n)))
        return Histogram(np.concatenate(terms), np.concatenate(shares).astype(np.float32))

    def _parts(self, words: list[I64]) -> Iterator[tuple[I64, float]]:
        if not self.coherent:
            yield from ((word_ln[-1], 1 / len(words)) for word_ln in words)
            return
        for level, weight in enumerate(pyramid_weights(self.depth)):
            sizes = [self.branching ** (level + 1)] * len(words)
            yield np.ravel_multi_index([word_ln[level] for word_ln in words], sizes), weight


def pyramid_weights(depth: int) -> list[float]:
    """The pyramid match kernel, as a weight for the intersection at each level, coarsest first.

    A match that is new at a level counts half as much as one of the level below. Since an intersection holds
    all finer matches too, each level gets the difference. The root, where all regions match, is left out.
    """
    worth = [0.5 ** (depth - 1 - level) for level in range(depth)]
    return np.diff(worth, prepend=0).tolist()


_SIFT, _WIDER, _WIDEST, _SPIN = Descriptor
SYSTEMS = (
    System("Plain words", (_SIFT,), 500),
    System("Fusion", (_SIFT, _SPIN), 500, coherent=False),
    System("FCP", (_SIFT, _SPIN), 500),
    System("SCP, order 2", (_SIFT, _WIDER), 500),
    System("SCP, order 3", (_SIFT, _WIDER, _WIDEST), 50),
    System("Hierarchical words", (_SIFT,), 10, depth=5),
    System("H-SCP", (_SIFT, _WIDER), 10, depth=5),
)
