"""What screening over HTTP costs, each figure beside its yardstick in one run. Needs an idle Linux.

python -m tests.benchmarks.uploads load INDEX FOLDER STREAM.ts   many clients while two feeds run; `ccdd scan`
python -m tests.benchmarks.uploads latency INDEX CLIP...         one upload to an idle daemon; a warm call
python -m tests.benchmarks.uploads outcomes INDEX FOLDER         whether HTTP and `ccdd scan` agree
"""

import argparse
import contextlib
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from ccdd.workers import core_count, tune_process

tune_process()

from ccdd.cluster.opening import open_searcher  # noqa: E402
from ccdd.demo.daemon_process import DaemonProcess  # noqa: E402
from ccdd.demo.sender import LOOPBACK  # noqa: E402
from ccdd.matching.scan import scan_file  # noqa: E402
from tests.benchmarks import capacity  # noqa: E402
from tests.benchmarks.costs import CCDD  # noqa: E402
from tests.daemon.journalling import eventually  # noqa: E402
from tests.daemon.uploads.screening import Caller  # noqa: E402

FEEDS = 2
SAMPLE_EVERY_S = 1.0
ROUNDS = 15


def seconds_of(function, *values):
    began_s = time.perf_counter()
    function(*values)
    return time.perf_counter() - began_s


def scan_lines(index, folder):
    """By file name."""
    output = subprocess.run([CCDD, "scan", index, folder, "--json"], stdout=subprocess.PIPE).stdout
    return {Path(line["query"]).name: line for line in map(json.loads, output.splitlines())}


def disagreements(lines, answers):
    def essence(record):
        claims = [{name: claim[name] for name in ("reference", "seconds")} for claim in record["claims"]]
        names = ("outcome", "seconds", "complete", "copies", "error", "decision", "rule")
        return [claims, *map(record.get, names)]

    return [answer["query"] for answer in answers if essence(answer) != essence(lines[answer["query"]])]


def processes_of(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task").glob("*/children")
    return [daemon.process.pid, *(int(pid) for path in tasks for pid in path.read_text().split())]


def memory_mb(daemon):
    while True:
        # Threads and workers come and go.
        with contextlib.suppress(OSError):
            return sum(map(capacity.memory_mb, processes_of(daemon)))


def send_all(daemon, address, files, clients):
    """Returns the answers, the time that they took, and samples of the feeds' lag and of memory."""
    lags_s, memories_mb = [], []
    with Caller(address) as caller, ThreadPoolExecutor(clients) as pool:
        began_s = time.perf_counter()
        answers = [pool.submit(caller.scan, path) for path in files]
        while wait(answers, SAMPLE_EVERY_S).not_done:
            lags_s += [feed["lag_seconds"] for feed in caller.read("/v1/feeds")["feeds"]]
            if len(lags_s) % (3 * FEEDS) == 0:
                memories_mb.append(memory_mb(daemon))
        return [answer.result() for answer in answers], time.perf_counter() - began_s, lags_s, memories_mb


def load(arguments):
    ports, stop = capacity.free_ports(FEEDS), threading.Event()
    feeds = {f"feed{number}": f"udp://{LOOPBACK}:{port}" for number, port in enumerate(ports)}
    with tempfile.TemporaryDirectory() as scratch:
        sources = itertools.islice(itertools.cycle(sorted(arguments.folder.iterdir())), arguments.uploads)
        files = [Path(scratch, f"{number}-{source.name}") for number, source in enumerate(sources)]
        for path in files:
            path.symlink_to(arguments.folder.absolute() / path.name.partition("-")[2])
            path.read_bytes()
        began_s = time.perf_counter()
        lines = scan_lines(arguments.index, scratch)
        command_s = time.perf_counter() - began_s
        with DaemonProcess(arguments.index, feeds) as daemon:
            address = daemon.wait_until_ready()
            threading.Thread(target=capacity.send, args=(arguments.stream, ports, 60, stop)).start()
            try:
                eventually(lambda: all(capacity.scrape(address)["ccdd_feed_keyframes_total"]))
                beside_feeds_s = seconds_of(scan_lines, arguments.index, scratch)
                cpu_before_s = {pid: capacity.cpu_s(pid) for pid in processes_of(daemon)}
                own_cpu_s = time.process_time()
                answers, took_s, lags_s, memories_mb = send_all(daemon, address, files, arguments.clients)
                own_cpu_s = time.process_time() - own_cpu_s
                cpu_s = {pid: capacity.cpu_s(pid) - cpu_before_s.get(pid, 0) for pid in processes_of(daemon)}
                series = capacity.scrape(address)
            finally:
                stop.set()
    heard = {event["scan"] for event in daemon.events if event["type"] == "scan.finished"}
    lost = sum(answer["id"] not in heard for answer in answers)
    differing, skipped_s = disagreements(lines, answers), sum(series["ccdd_feed_skipped_seconds_total"])
    feed_cpu_s = sum(cpu_s[int(pid)] for pid in re.findall(r"has worker (\d+)", daemon.log))
    matches = sum(answer["outcome"] == "match" for answer in answers)
    print(
        f"{len(answers)} uploads from {arguments.clients} clients on {core_count()} cores, {matches} matches"
    )
    print(f"{lost} without their event; {len(differing)} unlike the line of `ccdd scan` {differing}")
    print(f"HTTP beside the feeds took {took_s:.1f} s")
    for company, seconds in (("beside the feeds", beside_feeds_s), ("alone", command_s)):
        print(
            f"`ccdd scan` {company} took {seconds:.1f} s; HTTP has {seconds / took_s:.3f} of its throughput"
        )
    print(f"Feeds: largest lag {max(lags_s):.2f} s, {skipped_s:.1f} s skipped")
    print(f"Memory every {3 * SAMPLE_EVERY_S:g} s, in MB: {' '.join(f'{size:.0f}' for size in memories_mb)}")
    print(
        f"CPU: daemon {sum(cpu_s.values()):.1f} s, of which supervisor {cpu_s[daemon.process.pid]:.1f} s "
        f"and feeds {feed_cpu_s:.1f} s; clients and sender {own_cpu_s:.1f} s"
    )
    print(f"Clips made meanwhile: {sum(series['ccdd_scan_exhibits_total']):.0f}")
    return not (lost or differing or skipped_s) and max(lags_s) <= capacity.LONGEST_LAG_S


def latency(arguments):
    with (
        open_searcher(arguments.index) as searcher,
        DaemonProcess(arguments.index, {}) as daemon,
        Caller(daemon.wait_until_ready()) as caller,
    ):
        print(f"Idle, the daemon has {len(processes_of(daemon))} processes and {memory_mb(daemon):.0f} MB")
        for clip in arguments.clips:
            outcome, times_s = scan_file(searcher, clip).outcome, []
            for _ in range(ROUNDS):
                times_s.append((seconds_of(scan_file, searcher, clip), seconds_of(caller.scan, clip)))
                eventually(lambda: not caller.metric('ccdd_scan_queue{stage="exhibits"}'))
            call_ms, http_ms = (1000 * statistics.median(column) for column in zip(*times_s, strict=True))
            print(
                f"{clip.name} ({clip.stat().st_size / 1e6:.1f} MB, {outcome}): HTTP {http_ms:.0f} ms, first "
                f"{1000 * times_s[0][1]:.0f} ms; warm call {call_ms:.0f} ms; ratio {http_ms / call_ms:.2f}"
            )
    return True


def outcomes(arguments):
    lines = scan_lines(arguments.index, arguments.folder)
    with DaemonProcess(arguments.index, {}) as daemon, Caller(daemon.wait_until_ready()) as caller:
        answers = [caller.scan(arguments.folder / name) for name in lines]
        clips = [
            caller.claim_with_clip(claim)["evidence"] for answer in answers for claim in answer["claims"]
        ]
    differing = disagreements(lines, answers)
    print(f"{len(answers) - len(differing)} of {len(answers)} files get the same result {differing}")
    print(f"{sum(clip['status'] == 'ready' for clip in clips)} of {len(clips)} claims have their clip")
    return not differing


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands, parsers = parser.add_subparsers(required=True), {}
    for measure in (load, latency, outcomes):
        parsers[measure] = commands.add_parser(measure.__name__)
        parsers[measure].set_defaults(measure=measure)
        parsers[measure].add_argument("index", type=Path)
    for measure in (load, outcomes):
        parsers[measure].add_argument("folder", type=Path)
    parsers[load].add_argument("stream", type=Path)
    parsers[load].add_argument("--uploads", type=int, default=200)
    parsers[load].add_argument("--clients", type=int, default=16)
    parsers[latency].add_argument("clips", type=Path, nargs="+")
    arguments = parser.parse_args()
    return 0 if arguments.measure(arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
