"""Screenshots: whether `ccdd find` names the video and the moment of random frames, and verifies no stranger.

    python tests/benchmarks/screenshots.py INDEX FOOTAGE FOLDER [--seed N] [--count N]

FOOTAGE holds references/ (the videos of INDEX), unrelated/, and footage.csv with the columns file and work.
The frames are kept in FOLDER. Each is cropped to 55-90% of either side, scaled to 200-400 pixels across and
saved as a JPEG of quality 30-70. Every other stranger has a corner of a reference pasted in, as a logo.
"""

import argparse
import csv
import json
import subprocess
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from ccdd.video.excerpt import frame_at
from ccdd.video.probe import probe

TOLERANCE_S = 1.0
# Two moments of a motionless shot differ by less than this many grey levels on average.
MOTIONLESS_LEVELS = 2.0


def random_frame(videos, rng):
    video = videos[rng.integers(len(videos))]
    frame = frame_at(video, rng.uniform(0, probe(video).seconds - 0.1))
    return video, frame.time_s, frame.rgb(640)


def save(path, rgb, rng):
    height, width = (round(side * rng.uniform(0.55, 0.9)) for side in rgb.shape[:2])
    top, left = rng.integers(rgb.shape[0] - height + 1), rng.integers(rgb.shape[1] - width + 1)
    scale = min(1, rng.uniform(200, 400) / max(height, width))
    part = rgb[top : top + height, left : left + width, ::-1]
    small = cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(path), small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 71))])


def make(footage, folder, count, rng):
    references, unrelated = (sorted((footage / kind).iterdir()) for kind in ("references", "unrelated"))
    folder.mkdir(parents=True)
    truth = {}
    for number in range(2 * count):
        video, time_s, rgb = random_frame(references if number < count else unrelated, rng)
        if number >= count and number % 2:
            logo = cv2.resize(random_frame(references, rng)[2], rgb.shape[1::-1])
            corner = np.s_[: rgb.shape[0] // 3, -rgb.shape[1] // 3 :]
            rgb = rgb.copy()
            rgb[corner] = logo[corner]
        save(folder / f"{number:04}.jpg", rgb, rng)
        truth[f"{number:04}.jpg"] = f"{video.parent.name}/{video.name}", time_s
    (folder / ".truth.json").write_text(json.dumps(truth))


def is_motionless(video, first_s, second_s):
    first, second = (frame_at(video, time_s).rgb(160).astype(float) for time_s in (first_s, second_s))
    return np.abs(first - second).mean() < MOTIONLESS_LEVELS


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("index", "footage", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    if not options.folder.exists():
        make(options.footage, options.folder, options.count, np.random.default_rng(options.seed))
    truth = json.loads((options.folder / ".truth.json").read_text())
    with (options.footage / "footage.csv").open() as table:
        works = {Path(row["file"]).stem: row["work"] for row in csv.DictReader(table)}
    start_s = time.perf_counter()
    command = ["ccdd", "find", options.index, options.folder, "--json", "--jobs", "1"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    print(f"{1000 * (time.perf_counter() - start_s) / len(lines):.0f} ms a picture")
    tally = Counter()
    for line in map(json.loads, lines):
        file, time_s = truth[Path(line["query"]).name]
        video, results = options.footage / file, line["results"]
        verified = {works.get(result["reference"]) for result in results if result["verified"]}
        tally["verified as another work"] += bool(verified - {works[video.stem]})
        tally[f"frames of {video.parent.name}"] += 1
        if video.parent.name == "unrelated":
            tally["strangers verified as their own work"] += works[video.stem] in verified
        elif results and results[0]["reference"] == video.stem:
            near = abs(results[0]["time"] - time_s) <= TOLERANCE_S
            tally["right video"] += 1
            tally["right video, verified"] += results[0]["verified"]
            tally["within 1 s"] += near
            tally["within 1 s, or motionless"] += near or is_motionless(video, time_s, results[0]["time"])
    for name, count in sorted(tally.items()):
        print(f"{count:5}  {name}")


if __name__ == "__main__":
    main()
