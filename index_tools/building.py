"""The commands that put references into an index."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccdd import terminal
from ccdd.terminal import JobsOption, RayOption, clock
from ccdd.workers import core_count
from index_tools.arguments import IndexArgument, counted
from index_tools.progress import progress

if TYPE_CHECKING:
    from ccdd.ingest.jobs import Addition, Request

LinesOption = Annotated[
    bool, typer.Option("--json", help="Print a JSON line for each, instead of the summary.")
]


def add(
    index: IndexArgument,
    paths: Annotated[
        list[Path],
        typer.Argument(help="Files, folders of them, or manifests (.csv, .tsv, .jsonl).", readable=False),
    ],
    jobs: JobsOption = None,
    ray: RayOption = None,
    vocabulary: Annotated[
        Path | None, typer.Option(help="For a new index: a file made by `train`.", show_default="built in")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--replace", help="Let a manifest give a reference's id to another file.")
    ] = False,
    as_json: LinesOption = False,
) -> None:
    """Index videos and pictures. Makes the index if need be, and skips what is done."""
    from ccdd.cluster.opening import create_library
    from ccdd.cluster.running import runner_for
    from ccdd.features.vocabulary import Vocabulary
    from ccdd.ingest.manifest import requests_for

    with terminal.plain_errors():
        requests = [
            replace(request, overwrite=overwrite and bool(request.id))
            for request in requests_for(paths, index)
        ]
        run = runner_for(ray, jobs)
        library = create_library(index, Vocabulary.load(vocabulary) if vocabulary else None)
        additions = library.add_files(requests, jobs or core_count(), run)
        _tell(_with_time_left(additions, requests), as_json)


def merge(
    index: IndexArgument,
    others: Annotated[list[Path], typer.Argument(help="The indexes to take references from.")],
    as_json: LinesOption = False,
) -> None:
    """Copy other indexes' references into this one. Makes it if need be."""
    from ccdd.ingest.merging import merge_indexes

    with terminal.plain_errors(), progress("Merging") as report:
        _tell(merge_indexes(index, others, report), as_json)


def _with_time_left(additions: Iterable["Addition"], requests: list["Request"]) -> Iterator["Addition"]:
    """The work goes by the size of the files that are decoded, not by their number."""
    sizes_bytes = {request.path: _size_bytes(request.path) for request in requests}
    done_bytes, left_bytes = 0, sum(sizes_bytes.values())
    with progress("Indexing") as report:
        for done, addition in enumerate(additions, 1):
            left_bytes -= (size_bytes := sizes_bytes.pop(addition.path, 0))
            done_bytes += size_bytes if addition.outcome in ("added", "replaced") else 0
            report(
                done_bytes / max(1, done_bytes + left_bytes), f"({done:,} of {len(requests):,} files done)"
            )
            yield addition


def _size_bytes(path: Path) -> int:
    try:
        return path.stat().st_size
    except (OSError, ValueError):
        return 0


def _tell(additions: Iterable["Addition"], as_json: bool) -> None:
    counts: Counter[str] = Counter()
    added_s = 0.0
    for addition in additions:
        counts[addition.outcome] += 1
        added_s += addition.seconds
        if as_json:
            terminal.print_json(asdict(addition) | {"path": str(addition.path)})
        if addition.outcome == "failed":
            terminal.warn(f"Cannot add '{addition.path}': {addition.remark}.")
        elif addition.remark:
            counts["with a warning"] += 1
            terminal.warn(f"Warning about '{addition.path}': {addition.remark}.")
    if not as_json:
        added = counted(counts["added"] + counts["replaced"], "reference")
        replaced = f", {counts['replaced']:,} in place of an earlier version" if counts["replaced"] else ""
        kinds = ["unchanged", *filter(counts.get, ["relabelled", "with a warning"]), "failed"]
        rest = ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds)
        print(f"Added {added} ({clock(added_s)}){replaced}; {rest}.")
    if counts["failed"]:
        raise typer.Exit(terminal.EXIT_BAD_INPUT)
