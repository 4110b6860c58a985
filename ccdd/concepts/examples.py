"""A folder of example pictures, with one folder inside it for each concept."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ccdd.arrays import I64, Bool
from ccdd.concepts.description import READ_AREA_PX, Description, describe
from ccdd.concepts.errors import ConceptError
from ccdd.concepts.names import NEGATIVES_FOLDER, concept_name
from ccdd.paths import expand
from ccdd.video.photo import UnreadablePhotoError, read_photo

FEW_EXAMPLES = 10
# Archivers and file servers keep metadata and thumbnails in these.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir"}


@dataclass(frozen=True, slots=True, eq=False)
class Examples:
    concepts: tuple[str, ...]
    pictures: Sequence[Description]
    shows_nc: Bool

    def part(self, rows: I64) -> Self:
        return type(self)(self.concepts, [self.pictures[row] for row in rows], self.shows_nc[rows])


def read_examples(
    folder: Path, warn: Callable[[str], None], steps: Callable[[list[Path]], Iterable[Path]] = iter
) -> Examples:
    """A picture counts once, and shows every concept whose folder holds it. `steps` may show progress."""
    if not folder.is_dir():
        raise ConceptError(
            f"'{folder}' is not a folder. Give one that holds a folder of pictures for each concept."
        )
    label_of = _labelled_files(folder, warn)
    pictures: dict[bytes, Description] = {}
    labels: dict[bytes, set[str]] = {}
    for path in steps(list(label_of)):
        try:
            if not path.is_file():
                raise UnreadablePhotoError("it is not a file that can be read")
            rgb = read_photo(path, READ_AREA_PX)
        except UnreadablePhotoError as error:
            warn(f"Skipped '{path}': {error}.")
            continue
        # A copy on the other side of a fold would flatter every cross-validation.
        if (digest := hashlib.sha1(rgb.data, usedforsecurity=False).digest()) not in pictures:
            pictures[digest] = describe(rgb)
        labels.setdefault(digest, set()).add(label_of[path])
    concepts = sorted(set().union(*labels.values()) - {NEGATIVES_FOLDER})
    if not concepts:
        raise ConceptError(
            f"'{folder}' holds no examples. Put JPEG, PNG or WebP pictures in a folder for each concept, "
            f"such as '{folder / 'studio'}'."
        )
    shows_nc = np.array([[concept in names for concept in concepts] for names in labels.values()])
    for concept, count in zip(concepts, shows_nc.sum(axis=0), strict=True):
        if count == len(pictures):
            raise ConceptError(
                f"Every picture in '{folder}' shows '{concept}', so there is nothing to tell it from. "
                f"Put pictures that do not show it in '{folder / NEGATIVES_FOLDER}'."
            )
        if count < FEW_EXAMPLES:
            warn(
                f"'{concept}' has fewer than {FEW_EXAMPLES} examples ({count}), so its scores will be rough."
            )
    return Examples(tuple(concepts), list(pictures.values()), shows_nc)


def _labelled_files(folder: Path, warn: Callable[[str], None]) -> dict[Path, str]:
    try:
        children = sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    except OSError as error:
        raise ConceptError(f"Cannot read '{folder}': {error.strerror}.") from error
    label_of: dict[Path, str] = {}
    for child in children:
        if child.name in _SYSTEM_FOLDERS:
            continue
        if not child.is_dir():
            warn(f"Skipped '{child}': it is in no concept's folder.")
            continue
        files = [
            path for path in expand([child]) if _SYSTEM_FOLDERS.isdisjoint(path.relative_to(child).parts)
        ]
        if not files:
            warn(f"Skipped '{child}': it is empty.")
        label_of |= dict.fromkeys(files, concept_name(child.name))
    return label_of
