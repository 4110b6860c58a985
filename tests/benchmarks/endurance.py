"""Plays 24 hours of stream time across a clock wrap, as fast as the daemon takes it, and watches for leaks.

    python tests/benchmarks/endurance.py FOOTAGE WORK

The stream repeats ten minutes: an advert, real footage that is not indexed, and a plain moving figure.
It goes over TCP, so that the daemon sets the pace. Needs Linux.
"""

import argparse
import contextlib
import itertools
import re
import socket
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import httpx
import numpy as np

from ccdd.arrays import U8
from ccdd.demo import footage
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.demo.sender import LOOPBACK
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files

FPS = 5
WIDTH, HEIGHT = 256, 144
LOOP_S, ADVERT_S, FOOTAGE_S = 600, 10, 40
TICKS_PER_S, WRAP_TICKS = 90_000, 2**33
TOLERANCE = 0.05
SAMPLE_EVERY_S = 0.5


def frames(path: Path, seconds: int) -> Iterator[U8]:
    with av.open(str(path)) as container:
        for frame in itertools.islice(
            container.decode(video=0), 0, seconds * footage.FPS, footage.FPS // FPS
        ):
            yield frame.to_ndarray(width=WIDTH, height=HEIGHT, format="rgb24")


def plain_frames(seconds: int) -> Iterator[U8]:
    for number in range(seconds * FPS):
        canvas = np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
        yield cv2.circle(canvas, (number * 7 % WIDTH, HEIGHT // 2), 30, (220, 220, 220), -1)


def prepare(footage_folder: Path, work: Path) -> Path:
    advert, other = (
        max((footage_folder / name).iterdir(), key=lambda path: path.stat().st_size)
        for name in ("references", "unrelated")
    )
    store = create_store(work / "index")
    list(add_files(store, [footage.write(work / "advert.mp4", frames(advert, ADVERT_S), fps=FPS)]))
    plain = plain_frames(LOOP_S - ADVERT_S - FOOTAGE_S)
    loop = itertools.chain(frames(other, FOOTAGE_S), frames(advert, ADVERT_S), plain)
    return footage.write(work / "loop.ts", loop, fps=FPS, options={"preset": "veryfast", "g": str(2 * FPS)})


def serve(loop: Path, hours: int, server: socket.socket) -> None:
    """The stamps wrap after half of `hours`. The stream goes on until the daemon hangs up."""
    first_tick = WRAP_TICKS - hours * 1800 * TICKS_PER_S
    with (
        contextlib.suppress(OSError, av.FFmpegError),
        server.accept()[0] as client,
        av.open(client.makefile("wb"), "w", format="mpegts") as output,
    ):
        stream = None
        for start_s in itertools.count(0, LOOP_S):
            with av.open(str(loop)) as recording:
                stream = stream or output.add_stream_from_template(recording.streams.video[0])
                for packet in recording.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        shift = first_tick + start_s * TICKS_PER_S
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream, packet.time_base = stream, Fraction(1, TICKS_PER_S)
                        output.mux(packet)


def usage(pid: int) -> dict[str, float]:
    status = Path(f"/proc/{pid}/status").read_text()
    resident_kb, threads = (int(re.findall(rf"{name}:\s+(\d+)", status)[0]) for name in ("VmRSS", "Threads"))
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return {"MB": resident_kb / 1024, "threads": threads, "descriptors": descriptors}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--hours", type=int, default=24)
    arguments = parser.parse_args()
    hours, work = arguments.hours, arguments.work
    loop = prepare(arguments.footage, work)
    (work / "ccdd.toml").write_text("back_search_megabytes = 20\n")
    samples: defaultdict[str, defaultdict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with socket.create_server((LOOPBACK, 0)) as server:
        threading.Thread(target=serve, args=(loop, hours, server), daemon=True).start()
        feeds = {"tv": f"tcp://{LOOPBACK}:{server.getsockname()[1]}"}
        with (
            DaemonProcess(work / "index", feeds, config=work / "ccdd.toml") as daemon,
            httpx.Client(trust_env=False) as client,
        ):
            address, began_at_s = daemon.wait_until_ready(), time.monotonic()
            pids = {
                "supervisor": daemon.process.pid,
                "worker": int(re.findall(r"has worker (\d+)", daemon.log)[0]),
            }
            while True:
                metrics = client.get(f"{address}/metrics", timeout=60).text
                video_s = float(
                    re.findall(r"^ccdd_feed_video_seconds_total\S+ (\S+)", metrics, re.MULTILINE)[0]
                )
                if video_s >= hours * 3600:
                    break
                for process, pid in pids.items():
                    for name, value in usage(pid).items():
                        samples[f"{process} {name}"][int(video_s // 3600)].append(value)
                time.sleep(SAMPLE_EVERY_S)
            took_s, events = time.monotonic() - began_at_s, list(daemon.events)
    records = [
        event for event in events if event["type"] == "copy.ended" and event["query_start"] < hours * 3600
    ]
    exact = sum(
        abs(record["query_start"] % LOOP_S - FOOTAGE_S) <= 0.2 and record["share"] > 0.95
        for record in records
    )
    outages = sum(event["type"] == "feed.down" for event in events)
    print(f"{hours} h in {took_s:.0f} s, with {hours * 3600 // LOOP_S} airings")
    print(f"{len(records)} records, of which {exact} exact; {outages} outages")
    is_level = True
    for name, by_hour in samples.items():
        second, *later = medians = [statistics.median(by_hour[hour]) for hour in range(1, hours)]
        is_level &= all(abs(median / second - 1) <= TOLERANCE for median in later)
        print(f"{name}, median of each hour after the first:", *(f"{median:.0f}" for median in medians))
    return int(not (is_level and exact == len(records) == hours * 3600 // LOOP_S and not outages))


if __name__ == "__main__":
    sys.exit(main())
