"""A model on disk: a NumPy .npz archive of plain arrays. Nothing in it is ever unpickled or run."""

import hashlib
import io
import zipfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from ccdd.concepts.aggregation import WORDS, Aggregator
from ccdd.concepts.correlogram import CORRELOGRAM_SIZE
from ccdd.concepts.errors import ConceptError
from ccdd.concepts.model import Classifiers, Model
from ccdd.features.fsift import EXTRACTOR_VERSION, SIFT_SIZE

# Raise this with any change to the arrays, or to the features that a picture gets.
FORMAT = 1
_FORMAT_KEY = "ccdd_concepts_format"
_FOREIGN = "it is not a model made by `ccdd-index concepts train`"
_DAMAGED = "it is damaged or cut short. Copy or train it again"
_ZIP_MAGIC = b"PK"


def to_bytes(model: Model) -> bytes:
    buffer = io.BytesIO()
    header = {_FORMAT_KEY: FORMAT, "extractor_version": EXTRACTOR_VERSION, "concepts_c": model.concepts}
    arrays: dict[str, Any] = header | asdict(model.aggregator) | asdict(model.classifiers)
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def fingerprint(model: Model) -> str:
    return hashlib.sha256(to_bytes(model)).hexdigest()[:16]


def load(path: Path) -> Model:
    try:
        return _checked(_arrays(path))
    except ConceptError as error:
        raise ConceptError(f"Cannot use the model '{path}': {error}.") from error


def _arrays(path: Path) -> dict[str, Any]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise ConceptError(str(error.strerror).lower()) from error
    with file:
        if file.read(len(_ZIP_MAGIC)) != _ZIP_MAGIC:
            raise ConceptError(_FOREIGN)
        try:
            with zipfile.ZipFile(file) as archive:
                members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
                # Being uncompressed, a model takes no more memory than its file does.
                if _FORMAT_KEY not in members or any(member.compress_type for member in members.values()):
                    raise ConceptError(_FOREIGN)
                # Reading a member whole checks its sum before NumPy sees any of it.
                return {
                    name: np.lib.format.read_array(io.BytesIO(archive.read(member)), allow_pickle=False)
                    for name, member in members.items()
                }
        except (zipfile.BadZipFile, OSError, ValueError, EOFError, RuntimeError, MemoryError) as error:
            raise ConceptError(_DAMAGED) from error


def _checked(arrays: dict[str, Any]) -> Model:
    for key, ours in {_FORMAT_KEY: FORMAT, "extractor_version": EXTRACTOR_VERSION}.items():
        if key not in arrays:
            raise ConceptError(_DAMAGED)
        if (theirs := arrays.pop(key).tolist()) != ours:
            raise ConceptError(f"its {key} is {theirs}, and this ccdd reads {ours}. Train it again")
    parts = [[field.name for field in fields(part)] for part in (Aggregator, Classifiers)]
    if arrays.keys() != {"concepts_c", *parts[0], *parts[1]} or not _fit_together(arrays):
        raise ConceptError(_DAMAGED)
    aggregator, classifiers = ({name: arrays[name] for name in names} for names in parts)
    return Model(tuple(arrays["concepts_c"].tolist()), Aggregator(**aggregator), Classifiers(**classifiers))


def _fit_together(arrays: dict[str, Any]) -> bool:
    """Kernels check no bounds. Each letter at the end of an array's name stands for one size throughout."""
    sizes = {"w": WORDS, "d": SIFT_SIZE, "r": WORDS * SIFT_SIZE, "k": CORRELOGRAM_SIZE, "f": 2}
    for name, array in arrays.items():
        letters = name.rpartition("_")[2]
        if array.shape != tuple(map(sizes.setdefault, letters, array.shape)) or array.ndim != len(letters):
            return False
        if name in ("concepts_c", "shows_cs"):
            if array.dtype.kind != ("U" if name == "concepts_c" else "b"):
                return False
        elif array.dtype != np.float32 or not np.isfinite(array).all():
            return False
    return bool(
        all(sizes.values())
        and sizes["v"] == sizes["a"] + 1
        and all((arrays[name] > 0).all() for name in ("unit_distance_f", "gamma_fc"))
        and arrays["shows_cs"].any(axis=1).all()
    )
