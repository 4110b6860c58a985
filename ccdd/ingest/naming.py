"""Ids for files that come without one: the stem, and as much of the path as tells namesakes apart."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from ccdd.index.catalogue import MAX_ID_BYTES, name_bytes

# A film keeps its stem beside its subtitles and its poster.
VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3g2 .3gp .asf .avi .divx .dv .f4v .flv .h264 .h265 .hevc .ivf .m1v .m2t .m2ts .m2v .m4v .mkv "  # noqa: SIM905
    ".mov .mp4 .mpeg .mpg .mts .mxf .nut .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m".split()
)


def candidates(path: Path) -> Iterator[str]:
    """For /tv/s1/ep1.mp4: ep1, ep1@s1, ep1.mp4@s1, ep1@s1@tv, ep1.mp4@s1@tv, and last one with a hash."""
    path = Path(os.path.abspath(path))  # noqa: PTH100
    yield path.stem
    folders = ""
    for folder in reversed(path.parts[1:-1]):
        folders += f"@{folder}"
        if len(name_bytes(path.name + folders)) > MAX_ID_BYTES:
            break
        yield from (path.stem + folders, path.name + folders)
    yield f"{path.stem}@{hashlib.sha256(bytes(path)).hexdigest()[:12]}"


def choose_ids(paths: Sequence[Path], in_use: Callable[[Collection[str]], set[str]]) -> dict[Path, str]:
    """Each file's first candidate that is free and that no other of these files could claim.

    So the order of the files does not matter.
    """
    chosen: dict[Path, str] = {}
    for videos in (True, False):
        waiting = {
            path: list(dict.fromkeys(candidates(path)))
            for path in paths
            if (path.suffix.lower() in VIDEO_SUFFIXES) == videos
        }
        claims = Counter(name for names in waiting.values() for name in names)
        claims.update([*chosen.values(), *(path.stem for path in chosen)])
        while waiting:
            offers = {path: names.pop(0) for path, names in waiting.items()}
            taken = in_use({name for name in offers.values() if claims[name] == 1})
            for path, name in offers.items():
                if not waiting[path] or (claims[name] == 1 and name not in taken):
                    chosen[path] = name
                    del waiting[path]
    return chosen


def fault_of(reference_id: str) -> str | None:
    """Why a given id cannot be used."""
    if not reference_id.strip():
        return "its id is blank"
    if any(letter < " " or "\ud800" <= letter < "\udc80" for letter in reference_id):
        return "its id holds a control character"
    if len(name_bytes(reference_id)) > MAX_ID_BYTES:
        return f"its id is longer than {MAX_ID_BYTES} bytes"
    return None
