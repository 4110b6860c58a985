"""A search by an uploaded picture, as a task for a worker."""

from pathlib import Path

from ccdd.cluster.finding import kept_library
from ccdd.daemon.uploads.bench import Bench
from ccdd.stills.results import Finding


def find(path: Path, name: str, top: int, bench: Bench) -> Finding:
    from ccdd.stills.finding import find_picture

    return find_picture(bench.searcher, kept_library(bench.index), path, name, top)
