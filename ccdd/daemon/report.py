"""`ccdd report`: the as-run log and the coverage log of a period."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime, time, tzinfo
from sqlite3 import Connection
from typing import Any, TextIO
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ccdd.daemon.events import iso_time
from ccdd.daemon.journal import alerts, coverage, spans
from ccdd.daemon.journal.alerts import Selection
from ccdd.errors import CcddError
from ccdd.terminal import printable

Row = dict[str, Any]

AIRING_COLUMNS = (
    *("feed", "reference", "start", "end", "seconds", "status", "clock"),
    *("reference_start", "reference_end", "reference_seconds", "share", "faults", "every_frame_proved"),
    *("ambiguous_with", "speed", "mirrored", "score", "back_search", "review", "alert", "revision"),
)
COVERAGE_COLUMNS = ("feed", "start", "end", "seconds", "watched", "state", "detail")
_FORMULA_SIGNS = ("=", "+", "-", "@")


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CcddError(f"There is no time zone '{name}'. Use a name such as Europe/Paris or UTC.") from None


def parse_time(option: str, text: str | None, zone: tzinfo) -> float | None:
    """Unix seconds. A time without an offset is local to the zone, and a date is the start of that day."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return moment.timestamp()
        first, second = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    except (ValueError, OverflowError):
        raise CcddError(f"{option} '{text}' is not a time such as 2026-03-29 or 2026-03-29T06:00.") from None
    # Where clocks change at midnight, the day still has one beginning.
    if first == second or moment.time() == time.min:
        return first
    if first > second:
        raise CcddError(f"{option} '{text}' never occurs in {zone}: the clocks skip it.")
    choices = f"{iso_time(first, zone)} or {iso_time(second, zone)}"
    raise CcddError(f"{option} '{text}' occurs twice in {zone}. Write {choices}.")


def check_selection(database: Connection, selection: Selection) -> None:
    """An empty report must mean that nothing aired, not that the question was mistyped."""
    from_utc, to_utc = selection.from_utc, selection.to_utc
    if from_utc is not None and to_utc is not None and to_utc <= from_utc:
        raise CcddError("--to must be later than --from. A date means the start of that day.")
    if selection.feed is not None and selection.feed not in (feeds := spans.first_known_utc(database)):
        raise CcddError(f"The journal has no feed '{selection.feed}'. It has: {', '.join(feeds) or 'none'}.")


def airing_rows(database: Connection, selection: Selection, zone: tzinfo) -> Iterator[Row]:
    for alert in alerts.oldest_first(database, selection):
        yield alert.as_json(zone) | {"seconds": round(alert.airing.end_utc - alert.airing.start_utc, 3)}


def coverage_rows(database: Connection, selection: Selection, zone: tzinfo) -> Iterator[Row]:
    for interval in coverage.intervals(database, selection):
        yield {
            "feed": interval.feed,
            "start": iso_time(interval.start_utc, zone),
            "end": iso_time(interval.end_utc, zone),
            "seconds": round(interval.end_utc - interval.start_utc, 3),
            "watched": interval.watched,
            "state": interval.state,
            "detail": interval.detail,
        }


LOGS = {"airings": (airing_rows, AIRING_COLUMNS), "coverage": (coverage_rows, COVERAGE_COLUMNS)}


def write_json_lines(rows: Iterable[Row], output: TextIO) -> None:
    output.writelines(f"{json.dumps(row)}\n" for row in rows)


def write_csv(rows: Iterable[Row], columns: tuple[str, ...], output: TextIO) -> None:
    if isinstance(output, io.TextIOWrapper):
        output.reconfigure(encoding="utf-8", newline="")
    # Text is always quoted: a spreadsheet that splits at ';' must not find a formula inside a cell.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def _cell(value: Any) -> str | float:
    match value:
        case bool():
            return "true" if value else "false"
        case int() | float():
            return value
        case tuple():
            return "; ".join(str(_cell(item)) for item in value)
        case {"kind": kind, "reference_start": start_s, "reference_end": end_s}:
            return f"{kind} {start_s:.2f}-{end_s:.2f}"
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text
