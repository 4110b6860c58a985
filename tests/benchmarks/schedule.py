"""Plays a schedule of airings over UDP in real time, and compares the daemon's records with it.

    python tests/benchmarks/schedule.py FOOTAGE WORK

FOOTAGE holds `references/` and `unrelated/`, at 25 frames a second. WORK keeps the encodes for the next run.
"""

import argparse
import itertools
import json
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

import av
import numpy as np

from ccdd.arrays import U8
from ccdd.daemon.events import Event
from ccdd.demo import footage, sender
from ccdd.demo.daemon_process import DaemonProcess

FEEDS = 4
AIRINGS_PER_FEED = 11
ADVERT_S = 30
# Each of the longest references gives an advert, and a cut-down made of these seconds of it.
CUT_DOWNS = (
    ((0, 5), (12, 17), (25, 30)),
    ((0, 15),),
    ((3, 7), (10, 13), (18, 22), (26, 30)),
    ((0, 10), (25, 30)),
)
# Of the other references, at most this much is an advert.
SHORT_ADVERT_S = 20
EDGE_TOLERANCE_S = 0.2
MEDIAN_DELAY_S, P95_DELAY_S = 4.0, 6.0
REFERENCE_OPTIONS = {"preset": "veryfast", "crf": "20"}
FEED_OPTIONS = {"preset": "veryfast", "crf": "25", "g": "50"}


@dataclass(frozen=True)
class Booking:
    feed: str
    reference: str
    start_s: float
    end_s: float


def frames(path: Path, start_s: float = 0, end_s: float = 1e6) -> Iterator[U8]:
    """Fitted into the feed's picture, with black bars."""
    with av.open(str(path)) as container:
        first, stop = round(start_s * footage.FPS), round(end_s * footage.FPS)
        for frame in itertools.islice(container.decode(video=0), first, stop):
            scale = min(footage.WIDTH / frame.width, footage.HEIGHT / frame.height)
            width, height = (4 * round(side * scale / 4) for side in (frame.width, frame.height))
            bars = [((footage.HEIGHT - height) // 2,) * 2, ((footage.WIDTH - width) // 2,) * 2, (0, 0)]
            yield np.pad(frame.to_ndarray(width=width, height=height, format="rgb24"), bars)


def frame_count(path: Path) -> int:
    with av.open(str(path)) as container:
        return container.streams.video[0].frames


def make_adverts(originals: Path, folder: Path) -> tuple[list[tuple[str, str]], list[str]]:
    """The adverts that have a cut-down, each with it, and the others."""
    folder.mkdir(parents=True, exist_ok=True)
    by_length = sorted(originals.iterdir(), key=lambda path: (-frame_count(path), path))
    pairs = []
    for path, cuts in zip(by_length, CUT_DOWNS, strict=False):
        advert, cut_down = folder / f"{path.stem}-30.mp4", folder / f"{path.stem}-15.mp4"
        footage.write(advert, frames(path, 0, ADVERT_S), options=REFERENCE_OPTIONS)
        shots = itertools.chain.from_iterable(frames(path, *cut) for cut in cuts)
        footage.write(cut_down, shots, options=REFERENCE_OPTIONS)
        pairs.append((advert.stem, cut_down.stem))
    others = by_length[len(CUT_DOWNS) :]
    for path in others:
        footage.write(folder / f"{path.stem}.mp4", frames(path, 0, SHORT_ADVERT_S), options=REFERENCE_OPTIONS)
    return pairs, [path.stem for path in others]


def prepare(footage_folder: Path, work: Path) -> list[Booking]:
    rng, bookings = random.Random(1), []
    pairs, others = make_adverts(footage_folder / "references", work / "adverts")
    subprocess.run(
        [Path(sys.executable).with_name("ccdd-index"), "add", work / "index", work / "adverts"], check=True
    )
    rng.shuffle(others)
    singles = itertools.cycle(others)
    unrelated = sorted((footage_folder / "unrelated").iterdir())

    def programme(feed: str, breaks: list[list[str]]) -> Iterator[U8]:
        count = 0
        for adverts in [*breaks, []]:
            # No clip of the footage is shorter than this.
            length = rng.randrange(3 * footage.FPS, 7 * footage.FPS)
            yield from frames(rng.choice(unrelated), 0, length / footage.FPS)
            count += length
            for name in adverts:
                length = frame_count(path := work / "adverts" / f"{name}.mp4")
                bookings.append(Booking(feed, name, count / footage.FPS, (count + length) / footage.FPS))
                yield from frames(path)
                count += length

    for number, (advert, cut_down) in enumerate(pairs[:FEEDS]):
        breaks = [[cut_down] * 2, [advert, cut_down][:: 1 if number % 2 else -1], [next(singles)] * 2]
        breaks.append([next(singles), next(singles)])
        breaks += [[next(singles)] for _ in range(AIRINGS_PER_FEED - sum(map(len, breaks)))]
        rng.shuffle(breaks)
        # A key frame at each cut makes detection early, so half of the feeds have none.
        options = FEED_OPTIONS | ({"sc_threshold": "0"} if number % 2 else {})
        footage.write(work / f"feed{number}.ts", programme(f"feed{number}", breaks), options=options)
    return bookings


def play(work: Path, feeds: list[str]) -> tuple[list[Event], dict[str, float]]:
    """The events, and the Unix time of each feed's first frame."""
    ports = {feed: sender.free_udp_port() for feed in feeds}
    urls = {feed: f"udp://{sender.LOOPBACK}:{port}" for feed, port in ports.items()}
    with DaemonProcess(work / "index", urls) as daemon, ThreadPoolExecutor(len(feeds)) as senders:
        daemon.wait_until_ready()
        began_utc = list(senders.map(lambda feed: sender.send(work / f"{feed}.ts", ports[feed]), feeds))
        daemon.wait_until(lambda: False, 10)
    return daemon.events, dict(zip(feeds, began_utc, strict=True))


def judge(bookings: list[Booking], events: list[Event], began_utc: dict[str, float]) -> bool:
    def feed_s(event: Event, name: str) -> float:
        return datetime.fromisoformat(event[name]).timestamp() - began_utc[event["feed"]]

    def edge_error_s(booking: Booking, record: Event) -> float:
        return max(abs(feed_s(record, "start") - booking.start_s), abs(feed_s(record, "end") - booking.end_s))

    starts = {event["alert"]: event for event in events if event["type"] == "copy.started"}
    unbooked = [event for event in events if event["type"] == "copy.ended"]
    errors_s, delays_s, spoiled = [], [], 0
    for booking in bookings:
        own = [e for e in unbooked if (e["feed"], e["reference"]) == (booking.feed, booking.reference)]
        record = min(own, key=lambda record: edge_error_s(booking, record), default=None)
        if not record or edge_error_s(booking, record) > (booking.end_s - booking.start_s) / 2:
            print("No record:", booking)
            continue
        unbooked.remove(record)
        errors_s.append(edge_error_s(booking, record))
        delays_s.append(feed_s(starts[record["alert"]], "time") - booking.start_s)
        spoiled += bool(record["faults"] or record["ambiguous"])
        if errors_s[-1] > EDGE_TOLERANCE_S or record["faults"] or record["ambiguous"]:
            print(f"Inexact by {errors_s[-1]:.2f} s:", booking, record)
    for record in unbooked:
        print("Not booked:", record)
    median_s, p95_s = statistics.median(delays_s), float(np.percentile(delays_s, 95))
    print(f"{len(bookings)} airings, {len(errors_s)} with their record, {len(unbooked)} other records")
    print(f"{spoiled} records wrongly faulty or ambiguous")
    print(f"Worse edge: median {statistics.median(errors_s):.3f} s, largest {max(errors_s):.3f} s")
    print(f"copy.started after: median {median_s:.2f} s, p95 {p95_s:.2f} s, largest {max(delays_s):.2f} s")
    exact = len(errors_s) == len(bookings) and not (unbooked or spoiled) and max(errors_s) <= EDGE_TOLERANCE_S
    return exact and median_s <= MEDIAN_DELAY_S and p95_s <= P95_DELAY_S


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--prepare-only", action="store_true", help="encode and index, but play nothing")
    arguments = parser.parse_args()
    booked = arguments.work / "bookings.json"
    if not booked.exists():
        booked.write_text(json.dumps(list(map(asdict, prepare(arguments.footage, arguments.work)))))
    if arguments.prepare_only:
        return 0
    bookings = [Booking(**booking) for booking in json.loads(booked.read_text())]
    return int(not judge(bookings, *play(arguments.work, sorted({booking.feed for booking in bookings}))))


if __name__ == "__main__":
    sys.exit(main())
