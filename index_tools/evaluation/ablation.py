"""The paper's four systems, and the full system without each of its stages in turn."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from ccdd import terminal
from ccdd.features.vocabulary import Vocabulary
from ccdd.index import catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from ccdd.matching.stages import ALL_STAGES, Stages
from index_tools.evaluation.matches import EvaluationError

BORROWED_WORDS = (
    "The SIFT rows reuse the index's own words, which were learnt for F-SIFT. For a fair comparison, give "
    "--sift-vocabulary a file made by `ccdd-index train --plain-sift`."
)
_STAGE_TITLES = {"hamming": "HE", "ewgc": "EWGC", "srpe": "SR-PE", "post_verification": "PV"}


@dataclass(frozen=True, slots=True)
class System:
    name: str
    stages: Stages = ALL_STAGES
    plain_sift: bool = False


FULL_SYSTEM = System("ccdd")
_WITH_PV = Stages(dense_proof=False)
_WITHOUT_PV = replace(_WITH_PV, post_verification=False)
SYSTEMS = (
    System("SIFT", _WITHOUT_PV, plain_sift=True),
    System("F-SIFT", _WITHOUT_PV),
    System("SIFT + PV", _WITH_PV, plain_sift=True),
    System("F-SIFT + PV", _WITH_PV),
    FULL_SYSTEM,
    *(
        System(f"ccdd without {_STAGE_TITLES.get(name, name.replace('_', ' '))}", Stages(**{name: False}))
        for name in (field.name for field in fields(Stages))
    ),
)


def plain_sift_vocabulary(own: Vocabulary, path: Path | None) -> Vocabulary:
    if not own.flip_invariant:
        raise EvaluationError("--ablate needs an F-SIFT index, and this one has a plain SIFT vocabulary.")
    if path is None:
        return replace(own, flip_invariant=np.array(False))
    if (vocabulary := Vocabulary.load(path)).flip_invariant:
        raise EvaluationError(
            f"'{path}' is an F-SIFT vocabulary. Make one with `ccdd-index train --plain-sift`."
        )
    return vocabulary


@contextlib.contextmanager
def twin_index(references: Sequence[Reference], vocabulary: Vocabulary, cores: int) -> Iterator[Path]:
    """A temporary index of the same videos, with another vocabulary."""

    def refusal(source: str | Path, cause: str | None) -> EvaluationError:
        return EvaluationError(
            f"The SIFT rows need the references' files again, and '{source}' fails: {cause}."
        )

    with tempfile.TemporaryDirectory(prefix="ccdd-ablation-") as folder:
        index = Path(folder, "index")
        store = create_store(index, vocabulary)
        # A source is the target of any link, so its name need not be its id.
        reference_at = {Path(folder, f"{r.id}{Path(r.source).suffix or '.video'}"): r for r in references}
        for link, reference in reference_at.items():
            if not Path(reference.source).is_file():
                raise refusal(reference.source, "it is gone. Add it from where it now is")
            link.symlink_to(reference.source)
        additions = add_files(store, list(reference_at), cores)
        for addition in terminal.with_progress(additions, len(references), "Indexing with SIFT"):
            reference = reference_at[addition.path]
            with store.read() as transaction:
                twin = catalogue.by_id(transaction, reference.id)
            if twin is None or twin.sha256 != reference.sha256:
                raise refusal(reference.source, "it has changed. Add it again" if twin else addition.remark)
        yield index
