"""A list of shots that the user gives: PySceneDetect's CSV, or any table of starts and ends."""

from pathlib import Path
from typing import NamedTuple

from ccdd.sheet_times import decimal_mark_of, parse_seconds
from ccdd.sheets import SheetError, fault_at, plain_title, read_sheet, read_text

_NAMES = {
    "start": ("start", "shot start", "in", "from", "begin"),
    "end": ("end", "shot end", "out", "to", "stop"),
}
_UNITS = ("", "s", "sec", "seconds", "time", "time s", "time seconds")


class ListedShot(NamedTuple):
    start_s: float
    end_s: float
    line: int


def read_shot_list(path: Path) -> list[ListedShot]:
    """In order of their starts. They may overlap, or leave gaps."""
    # PySceneDetect gives both. Its seconds are the safer, since spreadsheets round time codes.
    has_seconds = "starttimeseconds" in plain_title(read_text(path))
    units = _UNITS if has_seconds else (*_UNITS, "timecode")
    columns = {
        column: [f"{name} {unit}" for name in names for unit in units] for column, names in _NAMES.items()
    }
    sheet = read_sheet(path, columns, may_lack_header=True)
    decimal_mark = decimal_mark_of(sheet, list(columns))
    shots = []
    for row in sheet.rows:
        try:
            start_s, end_s = (parse_seconds(column, row.cells[column], decimal_mark) for column in columns)
            if end_s <= start_s:
                raise ValueError(f"end '{row.cells['end']}' is not after start '{row.cells['start']}'")
        except ValueError as error:
            raise fault_at(path, row.line, str(error)) from error
        shots.append(ListedShot(start_s, end_s, row.line))
    if not shots:
        raise SheetError(f"'{path}' lists no shots.")
    return sorted(shots)
