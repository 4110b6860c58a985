"""What the reviewers' side costs.

reviewing.py lists INDEX [--references N]   listing and searching, with N more entries in the catalogue
reviewing.py exhibits INDEX VIDEO...        CPU and size of the clip of each claim in these videos
reviewing.py adding INDEX VIDEO             adding over HTTP, beside `ccdd-index add`
reviewing.py snapshot VIDEO                 CPU for one picture of a feed
"""

import argparse
import contextlib
import itertools
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ccdd.workers import use_one_thread_per_library

use_one_thread_per_library()

import httpx  # noqa: E402

from ccdd.cluster.opening import open_library, open_searcher  # noqa: E402
from ccdd.daemon.snapshots import SIDE_PX  # noqa: E402
from ccdd.demo.daemon_process import DaemonProcess  # noqa: E402
from ccdd.exhibits.making import make_exhibit  # noqa: E402
from ccdd.index import catalogue, previews  # noqa: E402
from ccdd.index.catalogue import Labels  # noqa: E402
from ccdd.index.store import open_store  # noqa: E402
from ccdd.matching.scan import scan_file  # noqa: E402
from ccdd.video.excerpt import frame_at  # noqa: E402


def timed_s(action, clock=time.perf_counter):
    began_s = clock()
    action()
    return clock() - began_s


@contextlib.contextmanager
def copy_of(index):
    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(index, Path(scratch, "index"))


@contextlib.contextmanager
def client_of(index):
    hooks = {"response": [httpx.Response.raise_for_status]}
    with (
        DaemonProcess(index, {}) as daemon,
        httpx.Client(
            base_url=daemon.wait_until_ready(), timeout=3600, event_hooks=hooks, trust_env=False
        ) as client,
    ):
        yield client


def lists(args):
    with copy_of(args.index) as index:
        with open_store(index).write() as transaction:
            model = catalogue.references(transaction)[0]
            for count in range(args.references):
                labels = Labels(
                    f"The title of film number {count}", f"Owner {count % 500}", f"set-{count % 20}"
                )
                name = f"film-{count * 7919 % args.references:06}"
                entry = replace(model, id=name, source=f"/films/{name}.mp4", labels=labels)
                catalogue.enter(transaction, transaction.next_number(), entry)
        with client_of(index) as client:

            def report(what, repeats=21, **query):
                times_s = [
                    timed_s(lambda: client.get("/v1/references", params=query)) for _ in range(repeats)
                ]
                print(f"{what}: {1000 * statistics.median(times_s):.0f} ms", flush=True)

            report("first page")
            report("a late page", page=f"film-{args.references - 200:06}".encode().hex())
            report("the first search", 1, q="absent")
            report("a search without hits", q="absent")
            report("a search of three common words", q="title film owner")
            report("by a collection that has none", collection="absent")
            client.patch(f"/v1/references/{name}", json={"title": "New"})
            report("the first search after a change", 1, q="absent")


def exhibits(args):
    library, costs = open_library(args.index), []
    with open_searcher(args.index) as searcher:
        for video in args.videos:
            found = sorted(scan_file(searcher, video).copies, key=lambda copy: copy.reference)
            for _, copies in itertools.groupby(found, lambda copy: copy.reference):
                began_s = time.process_time()
                exhibit = make_exhibit(searcher, library, video, list(copies))
                costs.append((time.process_time() - began_s, len(exhibit.mp4) / 1e3))
    for unit, values in zip(("CPU s", "kB"), zip(*costs, strict=True), strict=True):
        print(f"{len(costs)} clips: median {statistics.median(values):.2f} {unit}, most {max(values):.2f}")


def adding(args):
    with copy_of(args.index) as index:
        command = [Path(sys.executable).with_name("ccdd-index"), "add", index, args.video, "--jobs=1"]
        print(f"ccdd-index add: {timed_s(lambda: subprocess.run(command, check=True)):.1f} s")
    with copy_of(args.index) as index, client_of(index) as client, args.video.open("rb") as file:
        print(f"HTTP: {timed_s(lambda: client.post('/v1/references', files={'file': file})):.1f} s")


def snapshot(args):
    frame = frame_at(args.video, 5)
    times_s = [timed_s(lambda: previews.encode(frame.rgb(SIDE_PX)), time.process_time) for _ in range(51)]
    print(f"{1000 * statistics.median(times_s):.1f} ms of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for run, names in {
        lists: "index",
        exhibits: "index videos",
        adding: "index video",
        snapshot: "video",
    }.items():
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        for name in names.split():
            command.add_argument(name, type=Path, nargs="+" if name == "videos" else None)
    commands.choices["lists"].add_argument("--references", type=int, default=100_000)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
