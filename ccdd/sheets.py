"""Named columns of a CSV file, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ccdd.errors import CcddError

DELIMITERS = ",;\t|"


class SheetError(CcddError):
    """A table cannot be read, or one of its rows makes no sense."""


class OtherSheetError(SheetError):
    """A file lacks the columns that were looked for."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]


@dataclass(frozen=True, slots=True)
class Sheet:
    delimiter: str
    rows: list[Row]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SheetError(f"Cannot read '{path}': {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise fault_at(path, line, "it is not UTF-8 text. Save the file as UTF-8 (CSV UTF-8)") from error


def fault_at(path: Path, line: int, cause: str, kind: type[SheetError] = SheetError) -> SheetError:
    return kind(f"'{path}', line {line}: {cause}.")


def read_sheet(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    optional: Collection[str] = (),
    *,
    may_lack_header: bool = False,
) -> Sheet:
    """The rows below the header. `columns` gives each wanted column the other titles that it may have.

    Titles above the header, other columns, empty rows, comments and repeats of the header are passed over.
    Rows have no cell for an optional column that the header lacks.
    With `may_lack_header`, a file that begins with a number or time for each column needs none.
    """
    required = [name for name in columns if name not in optional]
    column_titled = {
        plain_title(title): name for name, others in columns.items() for title in (name, *others)
    }

    def named(cells: list[str]) -> list[str | None]:
        return [column_titled.get(plain_title(cell)) for cell in cells]

    lines = io.StringIO(read_text(path)).readlines()
    nearest: tuple[int, set[str]] = 1, set(required)
    for above, text in enumerate(lines):
        for delimiter in DELIMITERS:
            header = named([cell.strip() for cell in text.split(delimiter)])
            if missing := set(required).difference(header):
                nearest = min(nearest, (above + 1, missing), key=lambda found: len(found[1]))
                continue
            records = _records(path, lines, above, delimiter, len(set(header) - {None}))
            header = named(next(records)[1])
            if unclear := [name for name in columns if header.count(name) not in (1, int(name in required))]:
                raise fault_at(path, above + 1, f"the header must name the column {unclear[0]} once")
            rows = [_row(path, line, header, cells) for line, cells in records if named(cells) != header]
            return Sheet(delimiter, [row for row in rows if any(row.cells.values())])
    if may_lack_header and (sheet := _headless(path, lines, list(columns))):
        return sheet
    lacking = ", ".join(name for name in columns if name in nearest[1])
    raise fault_at(
        path,
        nearest[0],
        f"the header lacks {lacking}. Begin the file with {','.join(columns)}",
        OtherSheetError,
    )


def _headless(path: Path, lines: list[str], names: list[str]) -> Sheet | None:
    filled = (number for number, text in enumerate(lines) if text.strip().strip(DELIMITERS))
    if (above := next(filled, None)) is None:
        return None
    for delimiter in DELIMITERS + " ":
        first = lines[above].strip().rstrip(delimiter)[: csv.field_size_limit()]
        cells = next(csv.reader([first], delimiter=delimiter, skipinitialspace=True))
        if len(cells) == len(names) and all(re.fullmatch(r"\d[\d.,:]* *", cell) for cell in cells):
            records = _records(path, lines, above, delimiter, len(names))
            return Sheet(
                delimiter, [_row(path, line, [*names], cells) for line, cells in records if any(cells)]
            )
    return None


def _records(
    path: Path, lines: list[str], above: int, delimiter: str, column_count: int
) -> Iterator[tuple[int, list[str]]]:
    header, *body = lines[above:]
    kept = [header, *("\n" if line.startswith(("# ", "```")) else line for line in body)]
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    line = above + 1
    try:
        for cells in reader:
            # A cell that holds whole rows would hide them.
            inner_lines = (inner for cell in cells for inner in cell.split("\n")[1:])
            if any(inner.count(delimiter) >= column_count - 1 for inner in inner_lines):
                raise fault_at(path, line, "a quotation mark is not closed")
            yield line, [cell.strip() for cell in cells]
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise fault_at(path, line, f"{error}; is a quotation mark not closed?") from error


def _row(path: Path, line: int, header: list[str | None], cells: list[str]) -> Row:
    if any(cells[len(header) :]):
        raise fault_at(path, line, "it has more cells than the header. Quote those that hold the delimiter")
    padded = cells + [""] * len(header)
    return Row(line, {name: cell for name, cell in zip(header, padded, strict=False) if name})


def plain_title(title: str) -> str:
    """`Query Start`, `queryStart` and `query_start` are one title."""
    return re.sub(r"[\W_]", "", title.casefold())
