"""Verifies LMDB's own pages, without LMDB: a wrong bit in them can crash whoever opens the index."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import lmdb.verify

from ccdd.index.folder import DATA_FILE

# Of a meta page: the page size, the root of the list of free pages, and the transaction's id.
_META = struct.Struct("=40xI36xQ56xQ")
# Also of a meta page: the flags of that list and of the records' tree, which are always these.
_FLAGS, _OUR_FLAGS = struct.Struct("=44xH46xH"), (8, 0)
# Of any other page: its flags, and where its list of nodes ends.
_PAGE = struct.Struct("=10xHH2x")
# Of a node in that list: the child's page in three parts, and the key, a transaction's id.
_NODE = struct.Struct("=HHH2xQ")
_BRANCH = 1
_NO_PAGE = 2**64 - 1
_DEEPEST = 32


def faults(index: Path) -> list[str]:
    """The caller keeps writers out."""
    try:
        if found := lmdb.verify.verify(str(index / DATA_FILE), subdir=False):  # type: ignore[no-untyped-call]
            return found
        with (index / DATA_FILE).open("rb") as file:
            return list(_faults_of_metas(file))
    except (lmdb.verify.VerifyError, struct.error, OverflowError, ValueError) as error:
        return [str(error)]


def _faults_of_metas(file: BinaryIO) -> Iterator[str]:
    """What would be right in another program's file, or before the last change, and so passes the walk."""
    page_bytes = _META.unpack(file.read(_META.size))[0]

    def page(number: int) -> bytes:
        file.seek(min(number * page_bytes, 2**40))
        return file.read(page_bytes)

    if any(_FLAGS.unpack_from(page(number)) != _OUR_FLAGS for number in (0, 1)):
        yield "a meta page has the wrong flags"
    metas = [_META.unpack_from(page(number))[1:] for number in (0, 1)]
    if abs(metas[0][1] - metas[1][1]) > 1:
        yield "the two last commits do not follow each other"
    # Each commit lists the pages that it frees under its own id.
    root, commit = min(metas, key=lambda meta: meta[1])
    for _ in range(_DEEPEST if root != _NO_PAGE else 0):
        flags, end = _PAGE.unpack_from(content := page(root))
        low, middle, high, last_commit = _NODE.unpack_from(
            content, *struct.unpack_from("=H", content, end - 2)
        )
        if not flags & _BRANCH:
            if last_commit > commit:
                yield f"commit {last_commit} is numbered {commit}, which hides it"
            return
        root = low | middle << 16 | high << 32
