"""The commands that look after an index. All of them may run while it is in use."""

from pathlib import Path
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.terminal import printable
from index_tools.arguments import IndexArgument, counted, disk_size
from index_tools.progress import progress


def remove(
    index: IndexArgument, ids: Annotated[list[str], typer.Argument(help="Ids, as `list` shows them.")]
) -> None:
    """Remove references: all of these, or none if one is unknown."""
    from ccdd.cluster.opening import open_library

    with terminal.plain_errors():
        open_library(index).remove(ids)
    print(f"Removed {counted(len(set(ids)), 'reference')}.")


def check(index: IndexArgument) -> None:
    """Verify every page and record. The exit status is 0 when the index is sound."""
    from ccdd.cluster.checking import faults_of

    fault_count = 0
    with terminal.plain_errors():
        with progress("Checking") as report:
            for fault in faults_of(index, report):
                fault_count += 1
                terminal.warn(fault)
        if fault_count:
            print(printable(f"Index '{index}' is damaged: {counted(fault_count, 'fault')}."))
            raise typer.Exit(terminal.EXIT_BAD_INPUT)
        print(printable(f"Index '{index}' is sound: {_contents(index)}."))


def compact(index: IndexArgument) -> None:
    """Give free space back, and join segments."""
    from ccdd.index import copying
    from ccdd.index.store import open_store

    with terminal.plain_errors():
        store = open_store(index)
        before_bytes = store.size_bytes
        with progress("Compacting") as report:
            copying.compact(store, report)
        print(
            printable(f"Compacted '{index}' from {disk_size(before_bytes)} to {disk_size(store.size_bytes)}.")
        )


def backup(
    index: IndexArgument, folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]
) -> None:
    """Copy the index as it is at this moment."""
    from ccdd.index import copying
    from ccdd.index.store import open_store

    with terminal.plain_errors():
        with progress("Copying") as report:
            copying.back_up(open_store(index), folder, report)
        print(printable(f"Backed up '{index}' to '{folder}': {_contents(folder)}."))


def restore(
    backup: Annotated[Path, typer.Argument(help="A folder made by `backup`.")],
    index: IndexArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Give up the index that is there.")] = False,
) -> None:
    """Make an index from a backup."""
    from ccdd.index import copying

    with terminal.plain_errors():
        with progress("Restoring") as report:
            copying.restore(backup, index, report, replace=replace)
        print(printable(f"Restored '{index}' from '{backup}': {_contents(index)}."))


def _contents(index: Path) -> str:
    from ccdd.cluster.opening import open_library

    census = open_library(index).census()
    return f"{counted(census.references, 'reference')}, {disk_size(census.size_bytes)}"
