"""What an archive relies on. Run it from the repository's root, as `python -m tests.benchmarks.archive`.

kills [COUNT]            kill -9 at random moments of add, remove, compact and merge
full-disk FOLDER         the same operations with less and less room; FOLDER is a small, empty file system
flips [COUNT]            `check` after one flipped bit: every bit of the meta pages, and COUNT others
growth [COUNT]           the CPU time of the 10th and of the COUNTth reference, and of a rerun
memory                   peak memory for a 10-minute and a 3-hour file
duplicates INDEX SET N   `duplicates` on a copy of INDEX with the first N queries of a yardstick set added
"""

# ruff: noqa: E402
from ccdd.workers import use_one_thread_per_library

use_one_thread_per_library()

import csv
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import av
import cv2
import numpy as np

from ccdd.demo import footage
from ccdd.index.store import create_store, open_store
from ccdd.ingest.adding import add_files
from ccdd.ingest.duplicates import find_overlaps
from tests.index.entries import tiny_video
from tests.index.flipping import META_BYTES, PAGE_BYTES, Specimen
from tests.index.interruptions import OPERATIONS, Archive, in_this_process

# A child's ru_maxrss starts from its parent's size, which the kernel's own mark does not.
MEASURED_ADD = """import os, re, sys, threading, time
from pathlib import Path
peaks = {}
def watch():
    while True:
        children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
        for pid in ["self", *children]:
            try: peaks[pid] = int(re.search(r"VmHWM:\\s+(\\d+)", Path(f"/proc/{pid}/status").read_text())[1])
            except (OSError, TypeError): pass
        time.sleep(0.05)
threading.Thread(target=watch, daemon=True).start()
from index_tools.cli import app
app(sys.argv[1:], standalone_mode=False)
time.sleep(0.2)
print(peaks.pop("self") / 1000, max(peaks.values()) / 1000)"""


def kills(scratch, count="200"):
    archive = Archive(scratch, seed=2)
    for operation in itertools.islice(itertools.cycle(OPERATIONS), int(count)):
        archive.kill(operation)
    print(f"{count} kills landed, and each left a sound index of whole references.")


def full_disk(scratch, folder):
    archive, ballast = Archive(scratch, seed=3, index=Path(folder, "index")), Path(folder, "ballast")
    rng, statuses = np.random.default_rng(0), Counter()

    def fill():
        room_bytes = int(rng.choice([0, 4096, 2e4, 1e5, 3e5, 1e6]))
        ballast.write_bytes(bytes(shutil.disk_usage(folder).free - room_bytes))

    for operation in OPERATIONS * 25:
        # Without free pages in the file, every change needs more disk.
        archive.run("compact")
        statuses[operation, "refused" if archive.run(operation, before_start=fill) else "done"] += 1
        ballast.unlink()
    print(*sorted(statuses.items()), "Each left a sound index of whole references.", sep="\n")


def flips(scratch, count="2000"):
    specimen, rng = Specimen(scratch), np.random.default_rng(1)
    pages, half = len(specimen.data) // PAGE_BYTES, int(count) // 2
    places = {
        "meta pages": [8 * page * PAGE_BYTES + bit for page in (0, 1) for bit in range(8 * META_BYTES)],
        "heads of pages": 8 * PAGE_BYTES * rng.integers(2, pages, size=half)
        + rng.integers(8 * 64, size=half),
        "anywhere": rng.integers(8 * len(specimen.data), size=half),
    }
    for name, bits in places.items():
        verdicts = {int(bit): specimen.verdict(int(bit)) for bit in bits}
        print(name, dict(Counter(verdicts.values())), [bit for bit, v in verdicts.items() if v == "missed"])


def growth(scratch, count="1010"):
    """Each is a call of its own. Merges come in bursts, so the figures are means over 20 references."""
    store, costs_s = create_store(scratch / "index"), []
    clips = [tiny_video(scratch / f"{seed}.mp4", seed, 2) for seed in range(20)]
    list(add_files(create_store(scratch / "warm"), clips[:1], run=in_this_process))
    files = [Path(shutil.copy(clips[n % 20], scratch / f"clip{n}.mp4")) for n in range(int(count))]
    for file in files:
        began_s = time.process_time(), time.perf_counter()
        (addition,) = add_files(store, [file], run=in_this_process)
        costs_s.append((time.process_time() - began_s[0], time.perf_counter() - began_s[1]))
        assert (addition.outcome, addition.remark) == ("added", None)
    for name, costs_ms in zip(("CPU", "Wall"), 1000 * np.array(costs_s).T, strict=True):
        early, late = costs_ms[1:21].mean(), costs_ms[-20:].mean()
        print(f"{name}: 10th {early:.1f} ms, {len(files) - 10}th {late:.1f} ms: {late / early:.2f}×")
        print(f"  all {costs_ms[1:].mean():.1f} ms, the dearest {costs_ms[1:].max():.1f} ms")
    began_s = time.process_time()
    assert {addition.outcome for addition in add_files(store, files)} == {"unchanged"}
    print(f"A rerun: {1e6 * (time.process_time() - began_s) / len(files):.0f} µs of CPU a file")


def memory(scratch):
    frames = itertools.islice(footage.clip(1, 60), 0, None, 5)
    small = (cv2.resize(frame, (320, 180), interpolation=cv2.INTER_AREA) for frame in frames)
    minute = footage.write(scratch / "minute.mp4", small, fps=5)
    for minutes in (1, 10, 180):
        video, index = _repeated(minute, minutes), scratch / f"index{minutes}"
        command = [sys.executable, "-c", MEASURED_ADD, "add", index, video, "--jobs", "1"]
        writer_mb, worker_mb = map(float, subprocess.check_output(command).split()[-2:])
        index_mb = open_store(index).size_bytes / 1e6
        print(
            f"{minutes} min: writer {writer_mb:.0f} MB, worker {worker_mb:.0f} MB, index {index_mb:.0f} MB",
            flush=True,
        )


def _repeated(minute, count):
    path = minute.with_name(f"{count}.mp4")
    with av.open(str(minute)) as source, av.open(str(path), "w") as target:
        stream = target.add_stream_from_template(video := source.streams.video[0])
        for number in range(count):
            source.seek(0)
            for packet in filter(lambda packet: packet.size, source.demux(video)):
                shift = round(60 * number / video.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                target.mux(packet)
    return path


def duplicates(scratch, index, yardstick_set, count):
    queries = sorted(Path(yardstick_set, "queries").iterdir())[: int(count)]
    store = open_store(shutil.copytree(index, scratch / "index"))
    ids = {addition.id for addition in add_files(store, queries, os.cpu_count())}
    with Path(yardstick_set, "truth.csv").open() as file:
        truth = {(row["query_id"], row["ref_id"]) for row in csv.DictReader(file) if row["query_id"] in ids}
    pairs = {
        tuple(sorted((o.first, o.second), key=lambda id: id not in ids))
        for o in find_overlaps(store, cores=os.cpu_count())
    }
    # Two queries may share footage too, of which the truth says nothing.
    false = {pair for pair in pairs - truth if pair[1] not in ids}
    print(f"{len(pairs & truth)} of {len(truth)} pairs found; false: {sorted(false)}")


if __name__ == "__main__":
    benchmarks = {
        f.__name__.replace("_", "-"): f for f in (kills, full_disk, flips, growth, memory, duplicates)
    }
    if len(sys.argv) < 2 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[sys.argv[1]](Path(folder), *sys.argv[2:])
