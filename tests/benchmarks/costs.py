"""What ccdd costs, each figure beside its yardstick in one run. Needs Linux and an idle machine.

costs.py peer INDEX VIDEO...      CPU of a scan, and of vPDQ's hashing (needs the vpdq package)
costs.py all-copy VIDEO           the same for a video that is all copy
costs.py decoding VIDEO...        sampling and a plain decode, and how alike their pictures are
costs.py extraction VIDEO         F-SIFT, and OpenCV's SIFT
costs.py indexing VIDEO           `ccdd-index add` on one and two cores, and a plain decode
costs.py start-up INDEX CLIP      `--help` and the scan of a short clip, and bare imports
costs.py scale VIDEO INDEX...     CPU, memory, opening time and disk for indexes of several sizes
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from ccdd.workers import use_one_thread_per_library

CCDD, CCDD_INDEX = "ccdd", "ccdd-index"
VPDQ = "import sys, vpdq; vpdq.computeHash(sys.argv[1], seconds_per_hash=1, thread_count=1)"
DECODE = """import av, sys
container = av.open(sys.argv[1])
container.streams.video[0].codec_context.thread_count = 1
for frame in container.decode(video=0): pass"""
OPEN = """import pathlib, sys, time
from ccdd.matching.searcher import IndexSearcher
began_s = time.perf_counter()
IndexSearcher(pathlib.Path(sys.argv[1]))
print(time.perf_counter() - began_s)"""
SCAN_IMPORTS = "import av, cv2, faiss, lmdb, numba, numpy, typer"
ALL_IMPORTS = f"{SCAN_IMPORTS}, fastapi, httpx, m3u8, matplotlib, prometheus_client, pydantic, rich, uvicorn"


@dataclass(frozen=True)
class Run:
    cpu_s: float
    wall_s: float
    resident_mb: float
    output: str


def run(*command):
    began_s = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Run(
        usage.ru_utime + usage.ru_stime, time.perf_counter() - began_s, usage.ru_maxrss * 1024 / 1e6, output
    )


def python(code, *arguments):
    return run(sys.executable, "-c", code, *arguments)


def warm_scan(index, video, *options):
    """The second of two scans, so that kernels and pages are cached."""
    return [run(CCDD, "scan", index, video, "--json", *options) for _ in range(2)][-1]


def copies_in(scan):
    return [
        (copy["reference"], copy["query_start"], copy["query_end"])
        for copy in json.loads(scan.output)["copies"]
    ]


def peer(index, *videos):
    for video in videos:
        theirs, ours = python(VPDQ, video), warm_scan(index, video)
        print(
            f"{video}: vPDQ {theirs.cpu_s:.1f} s, ccdd {ours.cpu_s:.1f} s ({ours.wall_s:.1f} s wall): ",
            end="",
        )
        print(f"{theirs.cpu_s / ours.cpu_s:.2f}x, {copies_in(ours)}")


def all_copy(video):
    with tempfile.TemporaryDirectory() as index:
        run(CCDD_INDEX, "add", index, video)
        peer(index, video)


def decoding(*videos):
    import av
    import numpy as np

    from ccdd.matching.maps import query_map
    from ccdd.video.picture import working_grey
    from ccdd.video.source import open_file
    from ccdd.video.tape import Tape

    for video in videos:
        began_s = time.process_time()
        with open_file(Path(video)) as source:
            sampled = {
                round(picture.time_s * source.fps): picture.grey for picture in Tape(source).keyframes()
            }
        sampling_s, began_s, likeness = time.process_time() - began_s, time.process_time(), []
        with av.open(video) as container:
            container.streams.video[0].codec_context.thread_count = 1
            exact = [(n, frame) for n, frame in enumerate(container.decode(video=0)) if n in sampled]
        plain_s = time.process_time() - began_s
        for number, frame in exact:
            greys = sampled[number], working_grey(frame.to_ndarray(format="gray"))
            likeness.append(
                np.corrcoef([query_map(grey, np.eye(3), (96, 54)).ravel() for grey in greys])[0, 1]
            )
        print(f"{video}: {sampling_s / plain_s:.0%} of {plain_s:.1f} s, ", end="")
        print(f"correlation {np.median(likeness):.3f}, at least {min(likeness):.3f}")


def extraction(video):
    import cv2

    from ccdd.features.detector import Quota
    from ccdd.features.fsift import extract
    from ccdd.video.source import open_file
    from ccdd.video.tape import Tape

    with open_file(Path(video)) as source:
        frames = [keyframe.grey for keyframe in Tape(source).keyframes()]
    extract(frames[0], Quota(300, 1.0))
    for most in (300, 500):
        sift, theirs_s, ours_s, points = cv2.SIFT_create(most), 0.0, 0.0, 0
        for grey in frames:
            began_s = time.process_time()
            count = len(sift.detectAndCompute(grey, None)[0])
            between_s = time.process_time()
            extract(grey, Quota(max(count, 1), 1.0))
            theirs_s, ours_s = theirs_s + between_s - began_s, ours_s + time.process_time() - between_s
            points += count
        theirs_ms, ours_ms = (1000 * seconds / len(frames) for seconds in (theirs_s, ours_s))
        print(
            f"{points // len(frames)} points: SIFT {theirs_ms:.1f} ms, "
            f"ccdd {ours_ms:.1f} ms: {theirs_s / ours_s:.1f}x"
        )


def indexing(video):
    def add(jobs, files):
        with tempfile.TemporaryDirectory() as scratch:
            # Links to one file would be indexed once.
            copies = [shutil.copy(video, Path(scratch, f"{n}{Path(video).suffix}")) for n in range(files)]
            return run(CCDD_INDEX, "add", Path(scratch, "index"), *copies, "--jobs", jobs)

    plain = python(DECODE, video)
    for files in (1, 2):
        one, two = add(1, files), add(2, files)
        print(
            f"{files} file(s): {one.cpu_s / files / plain.cpu_s:.2f}x a {plain.cpu_s:.1f} s decode; ",
            end="",
        )
        print(f"one core {one.wall_s:.1f} s, two {two.wall_s:.1f} s: {one.wall_s / two.wall_s:.2f}x")


def start_up(index, clip):
    def scan():
        return run(CCDD, "scan", index, clip, "--json")

    pairs = {
        "--help beside importing NumPy": (lambda: run(CCDD, "--help"), lambda: python("import numpy")),
        "scan beside the imports that it needs": (scan, lambda: python(SCAN_IMPORTS)),
        "scan beside importing all dependencies": (scan, lambda: python(ALL_IMPORTS)),
    }
    for name, pair in pairs.items():
        runs = [[command().wall_s for command in pair] for _ in range(9)]
        ours_s, theirs_s = map(statistics.median, zip(*runs, strict=True))
        print(f"{name}: {ours_s:.2f} s and {theirs_s:.2f} s: {ours_s / theirs_s:.2f}x")


def scale(video, *indexes):
    for index in indexes:
        hours = (
            sum(
                json.loads(line)["seconds"]
                for line in run(CCDD_INDEX, "list", index, "--json").output.splitlines()
            )
            / 3600
        )
        scan, disk_mb = warm_scan(index, video, "--jobs", 1), Path(index, "data.mdb").stat().st_size / 1e6
        print(f"{hours:.1f} h: scan {scan.cpu_s:.1f} s, {scan.resident_mb:.0f} MB resident, ", end="")
        print(
            f"opens in {float(python(OPEN, index).output):.3f} s, "
            f"{disk_mb / hours:.1f} MB an hour, {copies_in(scan)}"
        )


if __name__ == "__main__":
    benchmarks = {
        job.__name__.replace("_", "-"): job
        for job in (peer, all_copy, decoding, extraction, indexing, start_up, scale)
    }
    if len(sys.argv) < 3 or sys.argv[1] not in benchmarks:
        raise SystemExit(__doc__)
    use_one_thread_per_library()
    benchmarks[sys.argv[1]](*sys.argv[2:])
