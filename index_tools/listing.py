"""The commands that show what an index holds."""

from dataclasses import asdict
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.terminal import JobsOption, JsonOption, clock
from ccdd.workers import core_count
from index_tools.arguments import IndexArgument, counted, disk_size
from index_tools.progress import progress


def list_references(index: IndexArgument, as_json: JsonOption = False) -> None:
    """Show the references."""
    from ccdd.cluster.opening import open_library

    with terminal.plain_errors():
        references = open_library(index).references()
    if as_json:
        for reference in references:
            fields = asdict(reference)
            labels = fields.pop("labels")
            terminal.print_json(fields | labels)
        return
    if references:
        columns = {
            "Reference": [r.id for r in references],
            "Title": [r.labels.title for r in references],
            "Owner": [r.labels.owner for r in references],
            "Collection": [r.labels.collection for r in references],
            "Length": [clock(r.seconds) for r in references],
            "Keyframes": [str(r.keyframe_count) for r in references],
            "Disabled": ["yes" if r.labels.disabled else "" for r in references],
            "Source": [r.source for r in references],
        }
        shown = {title: cells for title, cells in columns.items() if any(cells)}
        terminal.print_table(list(shown), zip(*shown.values(), strict=True))
    print(f"{counted(len(references), 'reference')}, {clock(sum(r.seconds for r in references))} in all.")


def info(index: IndexArgument, as_json: JsonOption = False) -> None:
    """Show the index's size, hours, balance and format."""
    from ccdd.index.store import open_store
    from ccdd.index.summary import summarise

    with terminal.plain_errors():
        summary = summarise(open_store(index))
    if as_json:
        terminal.print_json(asdict(summary))
        return
    lines = {
        "References": f"{summary.references:,} ({summary.disabled:,} disabled, "
        f"{summary.unfindable:,} with too little picture)",
        "Hours": f"{summary.hours:,.2f}, in {counted(summary.keyframes, 'keyframe')}",
        "Size": f"{disk_size(summary.size_bytes)}, of which {disk_size(summary.free_bytes)} is free",
        "Postings": f"{summary.postings:,} in {counted(summary.segments, 'segment')}",
        "Imbalance": f"{summary.imbalance or 1:.2f} (1 is even); {summary.empty_words:,} lists are empty",
        "Vocabulary": f"{summary.vocabulary}, of {counted(summary.words, 'word')}",
        "Format": f"{summary.format}, with extractor version {summary.extractor_version}",
    }
    for name, text in lines.items():
        print(f"{name:<12}{text}")


def duplicates(
    index: IndexArgument,
    ids: Annotated[list[str] | None, typer.Argument(help="Look for the footage of these only.")] = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show which references share footage, and where."""
    from ccdd.index.store import open_store
    from ccdd.ingest.duplicates import find_overlaps

    with terminal.plain_errors(), progress("Comparing") as report:
        overlaps = find_overlaps(open_store(index), ids or (), jobs or core_count(), report)
    if as_json:
        for overlap in overlaps:
            terminal.print_json(asdict(overlap))
        return
    rows = [
        (
            *(o.first, clock(o.first_start), clock(o.first_end)),
            *(o.second, clock(o.second_start), clock(o.second_end)),
            f"{o.score:.2f}",
            "same file" if o.same_file else "mirrored" if o.mirrored else "",
        )
        for o in overlaps
    ]
    if rows:
        terminal.print_table(("Reference", "From", "To", "Shared with", "From", "To", "Score", "Note"), rows)
    pairs = {(overlap.first, overlap.second) for overlap in overlaps}
    print(f"{counted(len(overlaps), 'shared passage')}, in {counted(len(pairs), 'pair')} of references.")
