"""Manifests: lists of files with their ids and labels, in CSV or JSON Lines."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccdd.index.folder import DATA_FILE, LOCK_FILE
from ccdd.ingest import naming
from ccdd.ingest.jobs import Request
from ccdd.paths import files_in
from ccdd.sheets import OtherSheetError, Row, SheetError, fault_at, plain_title, read_sheet, read_text

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
LABELS = ("title", "owner", "collection")
COLUMNS = {
    "path": ["file", "file path", "file name"],
    "id": ["reference", "reference id"],
    "title": [],
    "owner": ["rights holder"],
    "collection": [],
}
_COLUMN_TITLED = {plain_title(title): name for name, others in COLUMNS.items() for title in (name, *others)}
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_INVISIBLE = "\0\u200b\ufeff"
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]]+|(?:#|//|```).*)*+")
# Numbers stay as they were written.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str)


def requests_for(paths: Sequence[Path], index: Path | None = None) -> list[Request]:
    """What files, folders and manifests ask for. A manifest has the last word on the files that it lists."""
    manifests = {}
    for path in paths:
        if path.suffix.lower() in SUFFIXES and not os.path.isdir(path):  # noqa: PTH112
            try:
                manifests[path] = read_manifest(path)
            except OtherSheetError:
                # Among the files that a wildcard names, it is just one more that is no video.
                if all(other.suffix.lower() in SUFFIXES for other in paths):
                    raise
    listed = [request for requests in manifests.values() for request in requests]
    if not (others := [path for path in paths if path not in manifests]):
        return listed
    left_out = {*map(os.path.abspath, [*manifests, *(request.path for request in listed)])}
    if index:
        left_out |= {os.path.abspath(index / name) for name in (DATA_FILE, LOCK_FILE)}  # noqa: PTH100
    files = {os.path.abspath(file): file for file in files_in(others)}  # noqa: PTH100
    return listed + [Request(file) for absolute, file in files.items() if absolute not in left_out]


def read_manifest(path: Path) -> list[Request]:
    """The whole file is checked before anything is added. Paths are relative to its folder."""
    is_json = path.suffix.lower() in JSON_SUFFIXES
    rows = _json_rows(path) if is_json else read_sheet(path, COLUMNS, optional=("id", *LABELS)).rows
    requests = []
    lines: dict[tuple[str, str], int] = {}
    for row in rows:
        try:
            request = _request(path.parent, row.cells)
            keys = [("path", os.path.abspath(request.path))]  # noqa: PTH100
            for key in [*keys, ("id", request.id)] if request.id else keys:
                if lines.setdefault(key, row.line) != row.line:
                    raise ValueError(
                        f"its {key[0]} is that of line {lines[key]}. Change or delete one of them"
                    )
        except ValueError as error:
            raise fault_at(path, row.line, str(error)) from error
        requests.append(request)
    if not requests:
        raise SheetError(f"'{path}' lists no files.")
    return requests


def _request(folder: Path, cells: dict[str, str]) -> Request:
    if not cells.get("path"):
        raise ValueError("its path is empty")
    labels = {name: text for name in ("id", *LABELS) if (text := _tidy(name, cells.get(name, "")))}
    if reference_id := labels.pop("id", None):
        if fault := naming.fault_of(reference_id):
            raise ValueError(fault)
        if _ROUNDED_NUMBER.fullmatch(reference_id):
            raise ValueError(
                f"a spreadsheet has rounded its id to '{reference_id}'. Format the column as text"
            )
    return Request(_locate(folder, cells["path"]), reference_id, labels)


def _tidy(column: str, text: str) -> str:
    """Texts that look the same become the same, since rules and searches compare them."""
    # Spreadsheets are told in this way to keep leading zeros.
    text = text[2:-1] if _TEXT_FORMULA.fullmatch(text) else text
    text = " ".join(unicodedata.normalize("NFC", text).strip(_INVISIBLE).split())
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise ValueError(f"its {column} holds a control character")
    return text


def _locate(folder: Path, text: str) -> Path:
    """The spelling that exists. Windows has other slashes, and macOS keeps accents apart from letters."""
    local = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111
    spellings = [text, local, *(unicodedata.normalize(form, local) for form in ("NFC", "NFD"))]
    # Whatever the locale says, names on disk are UTF-8.
    paths = [folder / os.fsdecode(name.encode(errors="surrogateescape")) for name in spellings]
    return next(filter(os.path.lexists, paths), paths[0])


def _json_rows(path: Path) -> Iterator[Row]:
    """The objects may also span lines, or stand in an array."""
    text, line, start, end = read_text(path), 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        is_first = not end
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            fields, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise fault_at(path, line, "it is not JSON. Write one object on each line") from error
        if not isinstance(fields, tuple):
            raise fault_at(path, line, 'it is not an object. Write one on each line, like {"path": "a.mp4"}')
        cells: dict[str, str] = {}
        for title, value in fields:
            if (name := _COLUMN_TITLED.get(plain_title(title))) and value is not None:
                if name in cells:
                    raise fault_at(path, line, f"it gives the {name} twice")
                if not isinstance(value, str):
                    raise fault_at(path, line, f"its {name} is not text")
                cells[name] = value.strip()
        if "path" not in cells:
            raise fault_at(path, line, "it has no path", OtherSheetError if is_first else SheetError)
        yield Row(line, cells)
