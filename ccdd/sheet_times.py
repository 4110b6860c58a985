"""Times in a table's cells: seconds or a clock's reading, in any country's spelling."""

import re
from collections.abc import Sequence

from ccdd.sheets import Sheet

_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_NUMBER = re.compile(r"\+?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark_of(sheet: Sheet, columns: Sequence[str]) -> str | None:
    """The mark that the file's times show to be decimal; None if they disagree or cannot tell."""
    times = [row.cells.get(name, "") for row in sheet.rows for name in columns]
    marks = [(found[1], time) for time in times if (found := re.search(r"([.,])[^.,]*$", time))]
    if sure := {mark for mark, time in marks if not _EITHER_MARK.fullmatch(time)}:
        return sure.pop() if len(sure) == 1 else None
    seen = {mark for mark, _ in marks}
    # Spreadsheets separate by semicolons where the comma is the decimal mark.
    return "," if seen == {","} and sheet.delimiter == ";" else None if "," in seen else "."


def parse_seconds(column: str, text: str, decimal_mark: str | None) -> float:
    """Raises ValueError, with a cause that names the column."""
    if not text:
        raise ValueError(f"{column} is empty")
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    number = text.removesuffix("s").rstrip()
    if _EITHER_MARK.fullmatch(number) and decimal_mark is None:
        raise ValueError(
            f"in {column} '{text}', '{number[-4]}' may mark decimals or thousands. Write times like 1234.5"
        )
    thousands = r"\s'\u2019" + {".": ",", ",": ".", None: ""}[decimal_mark]
    if grouped := re.fullmatch(rf"([1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+)([.,]\d*)?", number):
        number = re.sub(r"\D", "", grouped[1]) + (grouped[2] or "")
    if not _NUMBER.fullmatch(number := number.replace(",", ".")):
        raise ValueError(f"{column} '{text}' is not a time. Write seconds, like 83.5, or 1:23.5")
    return float(number)
