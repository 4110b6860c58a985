"""Sends one MPEG-TS file to many feeds over UDP in real time, and says whether the daemon holds them all.

    python tests/benchmarks/capacity.py INDEX STREAM.ts --feeds 40

The feeds begin at moments spread evenly over the file, as independent channels would. `--together` has them
begin within seconds, so that their adverts coincide. The sender runs on the same machine. Needs Linux.
"""

import argparse
import contextlib
import itertools
import mmap
import os
import re
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

import av
import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from ccdd.demo.daemon_process import DaemonProcess
from ccdd.demo.sender import DATAGRAM_BYTES, LOOPBACK
from ccdd.video.tape import HISTORY_S
from ccdd.workers import core_count

# Key frames do not coincide even then.
TOGETHER_WITHIN_S = 10
# Until its tape is full, a worker pays for fresh memory.
WARM_UP_S = HISTORY_S + 5
SAMPLE_EVERY_S = 1.7
# A feed is held if nothing of it is skipped, and no packet waits longer than from one keyframe to the next.
LONGEST_LAG_S = 2.0


def send(path: Path, ports: list[int], spread_s: float, stop: threading.Event) -> None:
    """Each frame's bytes leave at its time."""
    with av.open(str(path)) as container:
        fps = float(container.streams.video[0].guessed_rate or 25)
        edges = [
            packet.pos // DATAGRAM_BYTES * DATAGRAM_BYTES for packet in container.demux(video=0) if packet.pos
        ]
    # The golden ratio spreads them evenly over any period that the file may have.
    first_frames = [int(number * 0.618034 % 1 * spread_s * fps) for number in range(len(ports))]
    with path.open("rb") as file, socket.socket(type=socket.SOCK_DGRAM) as sender:
        data, began_at_s = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)), time.monotonic()
        sender.bind((LOOPBACK, 0))
        for tick in itertools.count():
            if stop.wait(began_at_s + tick / fps - time.monotonic()):
                return
            for first_frame, port in zip(first_frames, ports, strict=True):
                frame = first_frame + tick
                for at in range(edges[frame], edges[frame + 1], DATAGRAM_BYTES):
                    sender.sendto(data[at : at + DATAGRAM_BYTES], (LOOPBACK, port))


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(count)]
        for probe in probes:
            probe.bind((LOOPBACK, 0))
        return [probe.getsockname()[1] for probe in probes]


def scrape(address: str) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for family in text_string_to_metric_families(
        httpx.get(f"{address}/metrics", timeout=60, trust_env=False).text
    ):
        for sample in family.samples:
            values.setdefault(sample.name, []).append(sample.value)
    return values


def cpu_s(pid: int) -> float:
    user_ticks, system_ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid: int) -> float:
    """Shared pages count in equal parts."""
    return (
        sum(map(int, re.findall(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)))
        / 1024
    )


def measure(daemon: DaemonProcess, address: str, seconds: float, feeds: int) -> bool:
    pids = [daemon.process.pid, *map(int, re.findall(r"has worker (\d+)", daemon.log))]
    before, began_at_s, lags_s = scrape(address), time.monotonic(), []
    daemon_cpu_s, own_cpu_s = -sum(map(cpu_s, pids)), -time.process_time()
    while time.monotonic() < began_at_s + seconds:
        time.sleep(SAMPLE_EVERY_S)
        lags_s += (after := scrape(address))["ccdd_feed_lag_seconds"]
    took_s = time.monotonic() - began_at_s
    if any(after["ccdd_worker_restarts_total"]):
        print(f"{feeds} feeds: NOT held, for workers were replaced.\n{daemon.log}")
        return False
    daemon_cpu_s, own_cpu_s = daemon_cpu_s + sum(map(cpu_s, pids)), own_cpu_s + time.process_time()
    video_s, skipped_s, damaged, reconnects, alerts = (
        sum(after[f"ccdd_{name}_total"]) - sum(before[f"ccdd_{name}_total"])
        for name in (
            "feed_video_seconds",
            "feed_skipped_seconds",
            "feed_decode_errors",
            "feed_reconnects",
            "alerts",
        )
    )
    pace = video_s / (feeds * took_s)
    is_held = max(lags_s) <= LONGEST_LAG_S and pace > 0.98 and not (skipped_s or damaged or reconnects)
    print(f"{feeds} feeds on {core_count()} cores for {took_s:.0f} s: {'held' if is_held else 'NOT held'}")
    print(f"Lag: p95 {np.percentile(lags_s, 95):.2f} s, largest {max(lags_s):.2f} s; pace {pace:.3f}")
    print(f"Skipped {skipped_s:.1f} s; {damaged:.0f} damaged packets; {reconnects:.0f} reconnects")
    print(f"CPU per feed: {daemon_cpu_s / took_s / feeds:.1%} of a core, with {alerts:.0f} alerts in all")
    print(f"CPU of the sender: {own_cpu_s / took_s:.0%} of a core")
    print(f"Memory: {sum(map(memory_mb, pids)) / feeds:.0f} MB per feed")
    return is_held


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("stream", type=Path)
    parser.add_argument("--feeds", type=int, default=20 * core_count())
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--together", action="store_true")
    parser.add_argument("--back-search-minutes", type=float, default=1, help="1 keeps the disk's use small")
    arguments = parser.parse_args()
    with av.open(str(arguments.stream)) as container:
        spare_s = container.duration / av.time_base - arguments.seconds - 2 * WARM_UP_S
    if spare_s < TOGETHER_WITHIN_S:
        parser.error("the stream is too short for so many --seconds")
    spread_s = TOGETHER_WITHIN_S if arguments.together else spare_s
    ports, stop = free_ports(arguments.feeds), threading.Event()
    feeds = {f"feed{number}": f"udp://{LOOPBACK}:{port}" for number, port in enumerate(ports)}
    with tempfile.TemporaryDirectory() as scratch:
        (config := Path(scratch, "ccdd.toml")).write_text(
            f"back_search_minutes = {arguments.back_search_minutes}\n"
        )
        with DaemonProcess(arguments.index, feeds, config=config) as daemon:
            address = daemon.wait_until_ready()
            threading.Thread(target=send, args=(arguments.stream, ports, spread_s, stop), daemon=True).start()
            time.sleep(WARM_UP_S)
            is_held = measure(daemon, address, arguments.seconds, arguments.feeds)
            stop.set()
    return int(not is_held)


if __name__ == "__main__":
    sys.exit(main())
