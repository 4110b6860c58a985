"""Runs changes to an index in processes that are killed or find the disk full, and judges what is left.

The processes come from a server that has the libraries loaded, so that kills fall in the work itself.
"""

import multiprocessing
import resource
import shutil
import signal
import sys
import time

import numpy as np

from ccdd.errors import CcddError
from ccdd.index import copying, writing
from ccdd.index.checking import faults_of
from ccdd.index.store import create_store, open_store
from ccdd.ingest.adding import add_files
from ccdd.ingest.jobs import Request
from ccdd.ingest.merging import merge_indexes
from tests.index.entries import holdings, small_vocabulary, tiny_video

OPERATIONS = ("add", "remove", "compact", "merge")
NAMES = [f"video{number}" for number in range(8)]
REFUSED = 2


def in_this_process(work, jobs, processes, *, on_failure):
    return map(work, jobs)


class Archive:
    """One index that takes blow after blow. Each of its files comes in two versions."""

    def __init__(self, folder, seed, index=None):
        self._folder, self._rng = folder, np.random.default_rng(seed)
        self._whole = set()
        for version in (0, 1):
            videos = [
                tiny_video(folder / f"v{version}" / f"{name}.mp4", 2 * n + version)
                for n, name in enumerate(NAMES)
            ]
            store = create_store(folder / f"index{version}", small_vocabulary())
            assert {addition.outcome for addition in add_files(store, videos, run=in_this_process)} == {
                "added"
            }
            self._whole |= set(holdings(store).values())
        (folder / "files").mkdir()
        self.store = create_store(index or folder / "index", small_vocabulary())
        self._lasts_s = dict.fromkeys([*OPERATIONS, "restore"], 0.2)
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([__name__, "tests.index.warm"])

    def kill(self, operation):
        """Tries until a kill lands before the end."""
        while self.run(operation, kill_after_s=self._rng.uniform(0, self._lasts_s[operation])) == 0:
            pass

    def run(self, operation, kill_after_s=None, most_bytes=None, before_start=lambda: None):
        """The exit status, once the index has been found sound."""
        names = self._prepare(operation)
        before = holdings(self.store)
        before_start()
        ours, theirs = self._context.Pipe()
        arguments = (operation, self.store.path, self._folder, names, most_bytes, theirs)
        (process := self._context.Process(target=_change, args=arguments)).start()
        theirs.close()
        ours.recv()
        began_s = time.monotonic()
        if ours.poll(kill_after_s):
            self._lasts_s[operation] = 1.2 * (time.monotonic() - began_s)
        else:
            process.kill()
        process.join()
        assert process.exitcode in (0, REFUSED, -signal.SIGKILL)
        self._judge(operation, names, before, finished=process.exitcode == 0)
        return process.exitcode

    def _prepare(self, operation):
        """Leaves the operation something to do."""
        names = self._rng.choice(NAMES, 3, replace=False).tolist()
        present = holdings(self.store)
        if operation == "add":
            for name in names:
                shutil.copy(
                    self._folder / f"v{self._rng.integers(2)}" / f"{name}.mp4", self._folder / "files"
                )
            writing.remove(self.store, [name for name in present if name not in NAMES])
        elif operation == "merge":
            writing.remove(self.store, [name for name in present if name in names or name not in NAMES])
        else:
            if len(present) < len(names):
                list(merge_indexes(self.store.path, [self._folder / "index0"]))
            names = self._rng.choice(list(holdings(self.store)), len(names), replace=False).tolist()
        return names

    def _judge(self, operation, names, before, finished):
        assert list(faults_of(self.store.path)) == []
        after = holdings(self.store)
        assert set(after.values()) <= self._whole
        untouched = {name: held for name, held in before.items() if name not in names}
        if operation == "add":
            assert after.items() >= untouched.items()
            assert set(before) | (set(names) if finished else set()) <= set(after) <= {*before, *names}
        elif operation == "merge":
            assert after.items() >= before.items()
            assert not finished or set(after.values()) >= set(self._other().values())
        else:
            done = {"remove": untouched, "compact": before, "restore": self._other()}[operation]
            assert after == done or (after == before and not finished)

    def _other(self):
        return holdings(open_store(self._folder / "index0"))


def _change(operation, index, folder, names, most_bytes, connection):
    # Tiny videos then take several transactions, as long ones do.
    writing.BATCH_BYTES, copying.BATCH_BYTES = 2000, 50_000
    if most_bytes is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    connection.send("begun")
    try:
        store = open_store(index)
        match operation:
            case "add":
                files = [Request(folder / "files" / f"{name}.mp4", name, overwrite=True) for name in names]
                assert all(
                    addition.outcome != "failed" for addition in add_files(store, files, run=in_this_process)
                )
            case "remove":
                writing.remove(store, names)
            case "compact":
                copying.compact(store)
            case "merge":
                list(merge_indexes(index, [folder / "index0"]))
            case "restore":
                copying.restore(folder / "index0", index, replace=True)
    except CcddError as error:
        assert str(index) in str(error)
        sys.exit(REFUSED)
    connection.send("ended")
