"""The commands that only a sharded index has."""

from pathlib import Path
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.errors import CcddError
from index_tools.arguments import IndexArgument, counted
from index_tools.progress import progress


def shard(
    index: Annotated[Path, typer.Argument(help="A new folder, which will describe the shards.")],
    shards: Annotated[
        list[str],
        typer.Option(
            "--shard",
            metavar="NODE:PATH[,NODE:PATH...]",
            help="Where a shard and its replicas are kept. Give it once for each shard.",
        ),
    ],
    ray: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The shards' Ray cluster: HOST:PORT, auto or local.")
    ],
    source: Annotated[
        Path | None, typer.Option("--from", metavar="INDEX", help="Copy this index's references.")
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(help="A file made by `train`.", show_default="built in, or that of --from")
    ] = None,
) -> None:
    """Make an index that is split over the nodes of a Ray cluster."""
    from ccdd.cluster.connection import connect
    from ccdd.cluster.layout import Layout, Place
    from ccdd.cluster.opening import open_library
    from ccdd.features.vocabulary import DEFAULT_PATH, Vocabulary

    with terminal.plain_errors():
        if source and vocabulary:
            raise CcddError("Copied references keep their vocabulary. Leave out --vocabulary or --from.")
        places = tuple(tuple(map(Place.parse, replicas.split(","))) for replicas in shards)
        layout = Layout.new(ray, places)
        connect(ray)
        from ccdd.cluster import splitting

        origin = open_library(source) if source else None
        words = origin.vocabulary if origin else Vocabulary.load(vocabulary or DEFAULT_PATH)
        library = splitting.begin(index, layout, words)
        # The source may be changed while it is copied.
        while origin and (ids := splitting.differing(origin, library)):
            with progress("Copying") as report:
                for done, _ in enumerate(splitting.copy(origin, library, ids), 1):
                    report(done / len(ids))
        held = counted(library.census().references, "reference")
        splitting.finish(index)
    print(terminal.printable(f"Made '{index}': {counted(len(places), 'shard')}, {held}."))


def release(index: IndexArgument) -> None:
    """End the actors that serve a sharded index. Its next use starts new ones."""
    from ccdd.cluster.layout import Layout, is_sharded
    from ccdd.cluster.opening import open_shards

    with terminal.plain_errors():
        if not is_sharded(index):
            raise CcddError(f"There is no sharded index at '{index}'.")
        ended = sum(replica.stop() for group in open_shards(Layout.read(index)).replicas for replica in group)
    print(f"Ended {counted(ended, 'actor')}.")
