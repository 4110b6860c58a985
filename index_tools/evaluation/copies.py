"""One evaluation of copy detection: an index, a set of queries and their truth."""

from collections.abc import Sequence
from pathlib import Path

from ccdd.index import catalogue
from ccdd.index.store import open_store
from ccdd.matching.stages import Stages
from index_tools.arguments import counted
from index_tools.evaluation import ablation, runs
from index_tools.evaluation.ablation import FULL_SYSTEM, System
from index_tools.evaluation.matches import EvaluationError
from index_tools.evaluation.scoring import Scored, score
from index_tools.evaluation.truth import MAX_OVERRUN_S, read_truth

_LISTED_LINES = 10


class Evaluation:
    """Reads the truth at once, so that a fault in it shows before any scanning.

    `notes` gathers what a reader of the figures must know.
    """

    def __init__(self, index: Path, query_files: Sequence[Path], truth: Path, *, skip_unknown: bool) -> None:
        self._store = open_store(index)
        with self._store.read() as transaction:
            self._references = catalogue.references(transaction)
        if not self._references:
            raise EvaluationError(f"Index '{index}' is empty. Fill it with `ccdd-index add`.")
        self._lengths_s = {reference.id: reference.seconds for reference in self._references}
        self._queries = runs.queries_by_id(query_files)
        self._truth = read_truth(truth, self._queries, self._lengths_s, skip_unknown=skip_unknown)
        self.notes: list[str] = []
        if lines := self._truth.skipped_lines:
            listed = ", ".join(map(str, lines[:_LISTED_LINES])) + (", ..." if lines[_LISTED_LINES:] else "")
            self._note(f"Left out {counted(len(lines), 'truth row')} with an unknown id (line {listed}).")
        if not self._truth.copies:
            self._note("The truth holds no copy, so only false alarms are measured.")

    def of_saved_scans(self, path: Path) -> Scored:
        return self._score(path.name, runs.read_scans(path, self._queries, self._lengths_s))

    def of_full_system(self, cores: int) -> Scored:
        return self._score(FULL_SYSTEM.name, self._scan(self._store.path, FULL_SYSTEM, cores))

    def of_all_systems(self, cores: int, sift_vocabulary: Path | None) -> list[Scored]:
        vocabulary = ablation.plain_sift_vocabulary(self._store.vocabulary, sift_vocabulary)
        if sift_vocabulary is None:
            self._note(ablation.BORROWED_WORDS)
        # The paper's best system is also ours without the dense proof; it is run once.
        done: dict[tuple[Stages, bool], runs.Run] = {}
        with ablation.twin_index(self._references, vocabulary, cores) as sift_index:
            for system in ablation.SYSTEMS:
                if (setting := (system.stages, system.plain_sift)) not in done:
                    done[setting] = self._scan(
                        sift_index if system.plain_sift else self._store.path, system, cores
                    )
        return [
            self._score(system.name, done[system.stages, system.plain_sift]) for system in ablation.SYSTEMS
        ]

    def _scan(self, index: Path, system: System, cores: int) -> runs.Run:
        return runs.scan_queries(index, self._queries, cores, system.stages, f"Scanning with {system.name}")

    def _score(self, system: str, run: runs.Run) -> Scored:
        for query, cause in sorted(run.unread.items()):
            self._note(f"Query '{query}' was not examined in full: {cause}. Its copies still count.")
        for copy in self._truth.copies:
            length_s = run.query_lengths_s[copy.query]
            if copy.query not in run.unread and copy.in_query.end_s > length_s + MAX_OVERRUN_S:
                self._note(
                    f"Query '{copy.query}' lasts {length_s:g} s, but the truth has a copy that ends later."
                )
        return score(system, self._truth.copies, run, sum(self._lengths_s.values()))

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
