"""Finds one small rendered copy from end to end, which compiles and caches every kernel on the way."""

import itertools
from pathlib import Path

from ccdd.demo import footage
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from ccdd.matching.scan import Scan, scan_file
from ccdd.matching.searcher import IndexSearcher

COPY_S = 4
# Every second frame is enough, at half the cost.
FPS = footage.FPS // 2


def rehearse(scratch: Path) -> Scan:
    copied = list(itertools.islice(footage.clip(1, COPY_S), 0, None, 2))
    other = list(itertools.islice(footage.clip(2, 2), 0, None, 2))
    shown = footage.inset(footage.mirrored(copied), itertools.cycle(other), scale=0.7)
    options = {"preset": "ultrafast", "g": str(FPS)}
    reference = footage.write(scratch / "reference.mp4", copied, fps=FPS, options=options)
    query = footage.write(
        scratch / "query.mp4", itertools.chain(other, shown, other), fps=FPS, options=options
    )
    store = create_store(scratch / "index")
    list(add_files(store, [reference]))
    with IndexSearcher(store.path) as searcher:
        return scan_file(searcher, query)
