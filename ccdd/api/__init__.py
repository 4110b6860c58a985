"""The Python API. `ccdd` itself exports these names."""

from ccdd.api.index import Index, check_index, open_index, restore_index
from ccdd.api.watcher import Watcher
from ccdd.errors import CcddError
from ccdd.index.catalogue import Labels, Reference
from ccdd.index.summary import Summary
from ccdd.ingest.duplicates import Overlap
from ccdd.ingest.jobs import Addition
from ccdd.matching.events import Copy, CopyEvent
from ccdd.matching.results import Scan
from ccdd.stills.results import Finding

__all__ = [
    "Addition",
    "CcddError",
    "Copy",
    "CopyEvent",
    "Finding",
    "Index",
    "Labels",
    "Overlap",
    "Reference",
    "Scan",
    "Summary",
    "Watcher",
    "check_index",
    "open_index",
    "restore_index",
]
