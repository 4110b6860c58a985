"""The systems of the Coherent Phrase Model beside `ccdd find`, on groups of near-duplicate photos."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ccdd.arrays import I64, U8
from ccdd.cluster.finding import find_files
from ccdd.cluster.opening import open_library, open_searcher
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from ccdd.ingest.jobs import Request
from ccdd.paths import files_in
from ccdd.stills.finding import find_picture
from ccdd.stills.phrases.inverted_file import Histogram, InvertedFile
from ccdd.stills.phrases.regions import AREA_PX, Describer, Descriptor
from ccdd.stills.phrases.systems import SYSTEMS, System
from ccdd.stills.phrases.tree import Tree
from ccdd.terminal import with_progress
from ccdd.video.photo import UnreadablePhotoError, is_photo, read_photo, to_grey
from index_tools.evaluation.matches import EvaluationError

TIMED_QUERIES = 20
_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


@dataclass(frozen=True, slots=True)
class Row:
    system: str
    recall: float
    """The share of a query's group, itself included, among as many first results."""
    top_1: float
    """How often the first result other than the query is of its group."""
    ms_per_query: float
    """CPU time from the file to the ranking."""


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    paths: list[Path]
    group_p: I64

    @classmethod
    def in_folder(cls, folder: Path, run_length: int) -> "Groups":
        """Each subfolder is a group. Without any, each run of pictures is, in the order of their names."""
        # A damaged picture must be refused, not skipped: that would shift all later runs.
        paths = [
            path for path in files_in([folder]) if path.suffix.lower() in _PHOTO_SUFFIXES or is_photo(path)
        ]
        parents = [str(path.parent) for path in paths]
        if len(set(parents)) > 1:
            group_p = np.unique(parents, return_inverse=True)[1]
        elif len(paths) % run_length:
            raise EvaluationError(
                f"The {len(paths)} pictures in '{folder}' do not make runs of {run_length}. "
                "Give --group, or put each group in a subfolder."
            )
        else:
            group_p = np.arange(len(paths)) // run_length
        if len(sizes := np.bincount(group_p)) < 2 or sizes.max() < 2:
            raise EvaluationError(f"'{folder}' needs two groups of pictures, and two pictures in a group.")
        return cls(paths, group_p)

    @property
    def sizes(self) -> I64:
        return np.bincount(self.group_p)

    @property
    def largest(self) -> int:
        return int(self.sizes.max())

    def row(self, system: str, rankings: Iterable[Sequence[int]], ask: Callable[[Path], object]) -> Row:
        """A picture that is alone in its group only distracts."""
        sizes, recalls, firsts = self.sizes, [], []
        for query, (group, ranking) in enumerate(zip(self.group_p, rankings, strict=True)):
            if sizes[group] > 1:
                recalls.append(
                    sum(self.group_p[found] == group for found in ranking[: sizes[group]]) / sizes[group]
                )
                firsts.append(
                    next((self.group_p[found] == group for found in ranking if found != query), False)
                )
        timed = self.paths[:: 1 + (len(self.paths) - 1) // TIMED_QUERIES]
        ask(timed[0])
        start_s = time.process_time()
        for path in timed:
            ask(path)
        ms_per_query = 1000 * (time.process_time() - start_s) / len(timed)
        return Row(
            system,
            round(float(np.mean(recalls)), 4),
            round(float(np.mean(firsts)), 4),
            round(ms_per_query, 1),
        )


class Comparison:
    """As in the paper, the vocabularies are trained on the pictures themselves."""

    def __init__(self, groups: Groups, describer: Describer, seed: int) -> None:
        self._groups, self._describer, self._seed = groups, describer, seed
        paths = with_progress(groups.paths, len(groups.paths), "Describing")
        self._descriptions = [describer(_grey(path)) for path in paths]
        if not any(len(description[Descriptor.SIFT]) for description in self._descriptions):
            raise EvaluationError("The pictures show too little to be compared.")
        self._trees: dict[tuple[Descriptor, int, int], Tree] = {}

    def rows(self) -> Iterator[Row]:
        return map(self._row, with_progress(SYSTEMS, len(SYSTEMS), "Comparing"))

    def _row(self, system: System) -> Row:
        trees = [self._tree(kind, system.branching, system.depth) for kind in system.descriptors]
        histograms = [system.histogram(description, trees) for description in self._descriptions]
        inverted, count = InvertedFile(histograms), self._groups.largest
        # Ties go by chance, not to the earlier file.
        shuffled = np.random.default_rng(self._seed).permutation(len(histograms))

        def ranking(query: Histogram) -> list[int]:
            shared = inverted.intersections(query)
            return shuffled[np.argsort(-shared[shuffled], kind="stable")[:count]].tolist()

        def ask(path: Path) -> list[int]:
            return ranking(system.histogram(self._describer(_grey(path), system.descriptors), trees))

        return self._groups.row(system.name, map(ranking, histograms), ask)

    def _tree(self, kind: Descriptor, branching: int, depth: int) -> Tree:
        if (key := (kind, branching, depth)) not in self._trees:
            descriptors = [description[kind] for description in self._descriptions]
            self._trees[key] = Tree.train(descriptors, branching, depth, self._seed)
        return self._trees[key]


def find_row(groups: Groups, cores: int) -> Row:
    """`ccdd find` as users run it, with the default vocabulary, on an index that is made for the purpose."""
    with tempfile.TemporaryDirectory() as folder:
        index, top = Path(folder), groups.largest
        requests = [Request(path, str(number)) for number, path in enumerate(groups.paths)]
        for addition in with_progress(
            add_files(create_store(index), requests, cores), len(requests), "Indexing"
        ):
            if addition.outcome == "failed":
                raise EvaluationError(f"Cannot index '{addition.path}': {addition.remark}.")
        findings = with_progress(find_files(index, groups.paths, top, cores), len(requests), "Searching")
        rankings = [[int(result.reference) for result in finding.results] for finding in findings]
        library = open_library(index)
        with open_searcher(index) as searcher:
            return groups.row(
                "ccdd find", rankings, lambda path: find_picture(searcher, library, path, "", top)
            )


def _grey(path: Path) -> U8:
    try:
        return to_grey(read_photo(path, AREA_PX))
    except UnreadablePhotoError as error:
        raise EvaluationError(f"Cannot read '{path}': {error}.") from error
