"""Scanning many files on all cores. Only the workers load the libraries, so start-up is paid once."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ccdd.cluster.connection import AUTO, LOCAL, connect
from ccdd.cluster.layout import Layout, Place, is_sharded
from ccdd.cluster.running import RayRunner, threads_per_job
from ccdd.matching.results import Scan
from ccdd.matching.stages import ALL_STAGES, Stages
from ccdd.workers import Runner, run_jobs

if TYPE_CHECKING:
    from ccdd.matching.searcher import Searcher

Result = TypeVar("Result")
Examine = Callable[["Searcher", Path, int], Result]


def scan_files(
    index: Path, paths: Sequence[Path], cores: int = 1, stages: Stages = ALL_STAGES, run: Runner = run_jobs
) -> Iterator[Scan]:
    """Each file's scan, as it is done. A missing or empty index is an error before any file is read."""
    return examine_files(index, paths, cores, run, functools.partial(_scan, stages), Scan.unreadable)


def examine_files(
    index: Path,
    paths: Sequence[Path],
    cores: int,
    run: Runner,
    examine: Examine[Result],
    on_failure: Callable[[Path, str], Result],
) -> Iterator[Result]:
    """Has workers call `examine(searcher, path, threads)` for each file, wherever they and the index are."""
    layout = layout_for_workers(index)
    if not layout and isinstance(run, RayRunner) and not run.is_local:
        layout = _lend(index)
    work = functools.partial(_examine, index, layout, examine, threads_per_job(run, cores, len(paths)))
    return run(work, paths, cores, on_failure=on_failure)


def layout_for_workers(index: Path) -> Layout | None:
    """Call it before starting workers: each would otherwise start a `local` cluster of its own."""
    layout = Layout.read(index) if is_sharded(index) else None
    if layout and layout.address == LOCAL:
        connect(LOCAL)
    return layout


def _lend(index: Path) -> Layout:
    """Serve an ordinary index from this node, as a single shard: LMDB is not safe on a network's disk."""
    import ray

    from ccdd.cluster.opening import open_library, open_shards

    vocabulary = open_library(index).vocabulary.to_bytes()
    here = Place(ray.get_runtime_context().get_node_id(), index.absolute(), "ray.io/node-id")
    layout = replace(Layout.new(AUTO, ((here,),)), vocabulary=vocabulary, is_borrowed=True)
    open_shards(layout).await_start()
    return layout


def _examine(
    index: Path, layout: Layout | None, examine: Examine[Result], threads: int, path: Path
) -> Result:
    from ccdd.cluster.opening import open_searcher

    with open_searcher(index, layout=layout) as searcher:
        return examine(searcher, path, threads)


def _scan(stages: Stages, searcher: "Searcher", path: Path, threads: int) -> Scan:
    from ccdd.matching.scan import scan_file

    return scan_file(searcher, path, stages, threads)
