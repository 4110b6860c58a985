"""Photos on air: whether `ccdd scan` finds reference photos in video, and claims no other view of a subject.

    python tests/benchmarks/photos_on_air.py UKBENCH FOLDER [--seed N] [--rounds N]

The first picture of each run of four is indexed. A programme shows one photo in each of the ways below,
between rendered shots. Every other programme shows pictures that are not indexed. All is kept in FOLDER.
"""

import argparse
import itertools
import json
import subprocess
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from ccdd.demo import footage
from ccdd.demo.footage import FPS, HEIGHT, WIDTH
from ccdd.video.photo import read_photo

WAYS = ("pillarbox", "blurred sides", "zoom", "pan", "graphics", "zoom and graphics", "dissolve", "inset")
GAP_S, DISSOLVE_FRAMES = 2, 12


def shown(photo, way, seconds, backdrop, rng):
    height, width = photo.shape[:2]
    fit, fill = min(WIDTH / width, HEIGHT / height), max(WIDTH / width, HEIGHT / height)
    zooms = rng.permutation([1.0, rng.uniform(1.15, 1.5)])
    sides = cv2.GaussianBlur(cv2.resize(photo, (WIDTH, HEIGHT)), (0, 0), 15)
    canvas = {"blurred sides": sides, "inset": backdrop}.get(way, np.zeros_like(backdrop))
    count = round(seconds * FPS)
    for number in range(count):
        progress, scale, at = number / count, fit, np.array([0.5, 0.5])
        if "zoom" in way or way == "dissolve":
            scale = fill * np.interp(progress, [0, 1], zooms)
        elif way == "pan":
            scale, at = 1.25 * fill, np.array([progress, 0.8 - 0.6 * progress])
        elif way == "graphics":
            scale = fill
        elif way == "inset":
            scale, at = 0.55 * fit, np.array([0.9, 0.2])
        left, top = at * (WIDTH - scale * width, HEIGHT - scale * height)
        source = cv2.GaussianBlur(photo, (0, 0), 0.5 / scale) if scale < 0.7 else photo
        warp, frame = np.array([[scale, 0, left], [0, scale, top]]), canvas.copy()
        cv2.warpAffine(source, warp, (WIDTH, HEIGHT), frame, borderMode=cv2.BORDER_TRANSPARENT)
        if "graphics" in way:
            cv2.putText(frame, "TV7", (WIDTH - 110, 50), cv2.FONT_HERSHEY_DUPLEX, 1.3, (255, 255, 255), 3)
            frame[296:336] = 20, 30, 120
            cv2.putText(frame, "The news at ten " * 9, (-3 * number, 326), 0, 0.8, (255, 255, 255), 2)
        if way == "dissolve":
            share = min(1, (1 + min(number, count - 1 - number)) / DISSOLVE_FRAMES)
            frame = cv2.addWeighted(frame, share, backdrop, 1 - share, 0)
        yield frame


def make(pictures, folder, rounds, rng):
    (folder / "queries").mkdir(parents=True)
    subprocess.run(["ccdd-index", "add", folder / "index", *pictures[::4], "--jobs", "1"], check=True)
    gap, truth = list(footage.clip(1, GAP_S)), defaultdict(list)
    for number in range(2 * rounds):
        parts, time_s = [gap], GAP_S
        for way, run in zip(WAYS, rng.permutation(len(pictures) // 4), strict=False):
            path, seconds = pictures[4 * run + number % 2 * rng.integers(1, 4)], int(rng.integers(3, 7))
            parts += [shown(read_photo(path, 640 * 480), way, seconds, gap[0], rng), gap]
            truth[f"{number}.mp4"] += [] if number % 2 else [(way, path.stem, time_s, time_s + seconds)]
            time_s += seconds + GAP_S
        options = {"preset": "ultrafast", "crf": "28", "g": "50"}
        footage.write(folder / "queries" / f"{number}.mp4", itertools.chain(*parts), options=options)
    (folder / "truth.json").write_text(json.dumps(truth))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ukbench", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=8)
    options = parser.parse_args()
    folder = options.folder
    if not folder.exists():
        make(sorted(options.ukbench.iterdir()), folder, options.rounds, np.random.default_rng(options.seed))
    truth = json.loads((folder / "truth.json").read_text())
    command = ["ccdd", "scan", folder / "index", folder / "queries", "--json", "--jobs", "1"]
    found, edges_s, false_alarms = defaultdict(list), [], 0
    for scan in map(json.loads, subprocess.check_output(command).splitlines()):
        name, copies = Path(scan["query"]).name, {copy["reference"]: copy for copy in scan["copies"]}
        false_alarms += len(scan["copies"])
        for way, reference, start_s, end_s in truth[name]:
            found[way].append(reference in copies)
            if copy := copies.get(reference):
                false_alarms -= 1
                edges_s += [abs(copy["query_start"] - start_s), abs(copy["query_end"] - end_s)]
            else:
                print(f"missed {reference} in {name} at {start_s} s ({way})")
    for way, hits in found.items():
        print(f"{sum(hits)} of {len(hits)}  {way}")
    print(f"{false_alarms} false or repeated claims; 9 edges in 10 within {np.quantile(edges_s, 0.9):.2f} s")


if __name__ == "__main__":
    main()
