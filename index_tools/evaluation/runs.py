"""What a detector reported on a set of queries: scanned now, or read from the lines of `ccdd scan --json`."""

import json
import math
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from ccdd import terminal
from ccdd.cluster.batch import scan_files
from ccdd.errors import UnreadableVideoError
from ccdd.matching.stages import Stages
from ccdd.sheets import fault_at, read_text
from ccdd.video.source import open_file
from index_tools.evaluation.matches import EvaluationError, Match, Span


@dataclass(slots=True)
class Run:
    """`unread` says of each query that was not examined in full why not. Its true copies still count."""

    reports: list[Match] = field(default_factory=list)
    query_lengths_s: dict[str, float] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)
    cpu_s: float | None = None

    def enter(self, scan: Mapping[str, Any]) -> None:
        query = _query_id(scan)
        self.query_lengths_s[query] = _finite(scan["seconds"])
        if scan.get("outcome") == "unreadable":
            self.unread[query] = str(scan.get("error", "unreadable"))
        elif not scan.get("complete", True):
            self.unread[query] = "only part of it could be read"
        for copy in scan["copies"]:
            spans = (
                Span(_finite(copy[f"{timeline}_start"]), _finite(copy[f"{timeline}_end"]))
                for timeline in ("query", "reference")
            )
            self.reports.append(
                Match(query, copy["reference"], next(spans), next(spans), _finite(copy["score"]))
            )


def queries_by_id(files: Iterable[Path]) -> dict[str, Path]:
    queries: dict[str, Path] = {}
    for path in files:
        if (other := queries.setdefault(path.stem, path)) != path:
            raise EvaluationError(
                f"'{other}' and '{path}' share the query id '{path.stem}'. Rename or move one."
            )
    return queries


def scan_queries(index: Path, queries: Mapping[str, Path], cores: int, stages: Stages, title: str) -> Run:
    run, before_s = Run(), _cpu_s()
    scans = scan_files(index, list(queries.values()), cores, stages)
    for scan in terminal.with_progress(scans, len(queries), title):
        run.enter(scan.as_json())
    run.cpu_s = _cpu_s() - before_s
    return run


def read_scans(path: Path, queries: Mapping[str, Path], references: Collection[str]) -> Run:
    run = Run()
    for line, text in enumerate(read_text(path).split("\n"), 1):
        try:
            if text.strip():
                _enter_line(run, json.loads(text), queries, references)
        except json.JSONDecodeError as error:
            raise fault_at(path, line, "it is not JSON. Give the output of `ccdd scan --json`") from error
        except KeyError as error:
            raise fault_at(path, line, f"it lacks the field {error}") from error
        except TypeError as error:
            raise fault_at(path, line, "it is not a line of `ccdd scan --json`") from error
        except ValueError as error:
            raise fault_at(path, line, str(error)) from error
    for query in queries.keys() - run.query_lengths_s.keys():
        run.query_lengths_s[query], run.unread[query] = 0.0, f"'{path}' has no line for it"
    return run


def _enter_line(
    run: Run, scan: dict[str, Any], queries: Mapping[str, Path], references: Collection[str]
) -> None:
    if (query := _query_id(scan)) not in queries:
        raise ValueError(f"'{query}' is not among the queries")
    if query in run.query_lengths_s:
        raise ValueError(f"'{query}' has an earlier line too")
    for copy in scan["copies"]:
        if copy["reference"] not in references:
            raise ValueError(f"'{copy['reference']}' is not among the index's references")
    run.enter(scan if "seconds" in scan else scan | _measured(queries[query]))


def _measured(path: Path) -> dict[str, Any]:
    """Other detectors' lines may lack the query's length."""
    try:
        with open_file(path) as source:
            for _ in source.packets():
                pass
            return {"seconds": source.end_s}
    except UnreadableVideoError as error:
        return {"seconds": 0.0, "outcome": "unreadable", "error": str(error)}


def _query_id(scan: Mapping[str, Any]) -> str:
    return PurePath(scan["query"]).stem


def _finite(value: Any) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{value!r} stands where a number belongs")
    return float(value)


def _cpu_s() -> float:
    """Of this process, and of the workers that have ended."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system
