"""The truth file: one row for each true copy, in the columns of the VSC2022 challenge."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ccdd.sheet_times import decimal_mark_of, parse_seconds
from ccdd.sheets import Row, fault_at, read_sheet
from index_tools.evaluation.matches import Match, Span

_TIME_COLUMNS = ("query_start", "query_end", "ref_start", "ref_end")
COLUMNS = {"query_id": ["query"], "ref_id": ["reference_id", "reference"]} | {
    name: [
        title + unit for title in (name, name.replace("ref", "reference")) for unit in ("", "s", "seconds")
    ]
    for name in _TIME_COLUMNS
}
# Times noted from a player are rough. Beyond this they are in another unit, or of another video.
MAX_OVERRUN_S = 2.0


@dataclass(frozen=True, slots=True)
class Truth:
    copies: list[Match]
    skipped_lines: list[int]


class _UnknownIdError(ValueError):
    pass


def read_truth(
    path: Path,
    queries: Collection[str],
    reference_lengths_s: Mapping[str, float],
    *,
    skip_unknown: bool = False,
) -> Truth:
    sheet = read_sheet(path, COLUMNS)
    decimal_mark = decimal_mark_of(sheet, _TIME_COLUMNS)
    query_ids, reference_ids = (
        _Ids(queries, "the queries"),
        _Ids(reference_lengths_s, "the index's references"),
    )
    lines: dict[Match, int] = {}
    skipped_lines = []
    for row in sheet.rows:
        try:
            query = query_ids.find(row, "query_id")
            # A query's name alone says that it holds no copy.
            if not any(row.cells[name] for name in ("ref_id", *_TIME_COLUMNS)):
                continue
            reference = reference_ids.find(row, "ref_id")
            copy = Match(query, reference, _span(row, "query", decimal_mark), _span(row, "ref", decimal_mark))
            if copy.in_reference.end_s > (length_s := reference_lengths_s[reference]) + MAX_OVERRUN_S:
                raise ValueError(
                    f"ref_end is '{row.cells['ref_end']}', but '{reference}' lasts {length_s:g} s. "
                    "Give times in seconds"
                )
            if lines.setdefault(copy, row.line) != row.line:
                raise ValueError(f"it repeats line {lines[copy]}. Delete one of them")
        except ValueError as error:
            if not (skip_unknown and isinstance(error, _UnknownIdError)):
                raise fault_at(path, row.line, str(error)) from error
            skipped_lines.append(row.line)
    return Truth(list(lines), skipped_lines)


class _Ids:
    """Finds a video by its id, or by its file's name or path."""

    def __init__(self, ids: Collection[str], where: str) -> None:
        # Some file systems store an accent apart from its letter, and keyboards do not.
        self._ids = {unicodedata.normalize("NFC", known): known for known in ids}
        self._where = where

    def find(self, row: Row, column: str) -> str:
        if not (text := unicodedata.normalize("NFC", row.cells[column])):
            raise ValueError(f"{column} is empty")
        path = PureWindowsPath(text)
        # In "take.2" the end is part of the name.
        as_file = [path.stem] if re.fullmatch(r"\.(?=.*[a-zA-Z])[a-zA-Z0-9]{2,4}", path.suffix) else []
        for name in (text, *as_file):
            if name in self._ids:
                return self._ids[name]
        raise _UnknownIdError(
            f"{column} '{text}' is not among {self._where}. Correct it, or pass --skip-unknown"
        )


def _span(row: Row, timeline: str, decimal_mark: str | None) -> Span:
    start, end = f"{timeline}_start", f"{timeline}_end"
    span = Span(*(parse_seconds(name, row.cells[name], decimal_mark) for name in (start, end)))
    if span.length_s <= 0:
        raise ValueError(f"{end} '{row.cells[end]}' is not after {start} '{row.cells[start]}'")
    return span
