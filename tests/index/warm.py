"""Importing this loads the kernels that indexing uses."""

import ccdd.ingest.preparing  # noqa: F401
from ccdd.demo import footage
from ccdd.features.signature import reference_points
from tests.index.entries import small_vocabulary

_grey = next(footage.clip(1, 1))[:270, :480, 1].copy()
reference_points(_grey, small_vocabulary(), _grey < 0)
