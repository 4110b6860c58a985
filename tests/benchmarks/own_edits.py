"""Recall for edits that the yardstick lacks, and for short copies.

    own_edits.py FOOTAGE INDEX WORK [--seed N] [--count N]

FOOTAGE holds references/ and unrelated/, at 25 frames a second; INDEX holds the references. Needs ffmpeg.
"""

import argparse
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ccdd.workers import core_count, use_one_thread_per_library

FPS = 25
FIT = "scale=640:360:force_original_aspect_ratio=decrease:force_divisible_by=2,pad=640:360:-1:-1,setsar=1"
LEAD_FRAMES = (40, 110)


@dataclass(frozen=True)
class Edit:
    """A graph from [copy] and the unrelated [a], [b] and [c]."""

    graph: str = "[copy]null"
    seconds: float = 6.0
    speed: float = 1.0


EDITS = {
    "2x2 grid": Edit("[a][copy][b][c]xstack=inputs=4:layout=0_0|w0_0|0_h0|w0_h0:shortest=1,scale=640:360"),
    "reaction video": Edit(
        "[copy]scale=352:198[small];[b]scale=112:84[face];[a][small]overlay=16:140:shortest=1[both];"
        "[both][face]overlay=300:250:shortest=1"
    ),
    "sepia": Edit("[copy]colorchannelmixer=.39:.77:.19:0:.35:.69:.17:0:.27:.53:.13"),
    "hue, saturation and curves": Edit("[copy]hue=h=140:s=2.5,curves=preset=cross_process"),
    "negative": Edit("[copy]negate"),
    "outlines only": Edit("[copy]edgedetect"),
    "half speed": Edit("[copy]setpts=2*PTS", speed=0.5),
    "double speed": Edit("[copy]setpts=PTS/2", seconds=7.5, speed=2.0),
    "triple speed": Edit("[copy]setpts=PTS/3", seconds=7.5, speed=3.0),
    "inset, 20% wide": Edit("[copy]scale=128:72[small];[a][small]overlay=480:30:shortest=1"),
    **{f"plain, {seconds} s": Edit(seconds=seconds) for seconds in (1.4, 2.0, 3.0, 4.0)},
}


def render(query, edit, copied, first_frame, others, lead_frames):
    def cut(number, frames, label):
        return f"[{number}:v]trim=end_frame={frames},setpts=PTS-STARTPTS,{FIT}[{label}]"

    frames = round(edit.seconds * FPS)
    graph = [cut(0, frames, "copy"), cut(1, lead_frames, "before"), cut(2, LEAD_FRAMES[0], "after")]
    graph += [cut(3 + i, frames, label) for i, label in enumerate("abc") if f"[{label}]" in edit.graph]
    graph += [f"{edit.graph},fps={FPS},format=yuv420p,setsar=1[edited]", "[before][edited][after]concat=n=3"]
    inputs = [
        "-ss",
        str(first_frame / FPS),
        "-i",
        copied,
        *(word for path in others for word in ("-i", path)),
    ]
    encoding = ["-r", str(FPS), "-preset", "veryfast", "-crf", "26", "-g", "50", "-sc_threshold", "0"]
    command = [
        "ffmpeg",
        "-nostdin",
        "-v",
        "error",
        "-y",
        *inputs,
        "-filter_complex",
        ";".join(graph),
        *encoding,
        query,
    ]
    subprocess.run(command, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("footage", "index", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=16, help="queries per edit")
    args = parser.parse_args()
    use_one_thread_per_library()
    from ccdd.cluster.batch import scan_files
    from ccdd.video.source import open_file

    references, unrelated = (sorted((args.footage / role).iterdir()) for role in ("references", "unrelated"))
    rng, truths, jobs = Random(args.seed), {}, []
    args.work.mkdir(parents=True, exist_ok=True)
    for number, (name, edit) in enumerate(EDITS.items()):
        for copied in rng.sample(references, args.count):
            with open_file(copied) as source:
                first_frame = rng.randrange(round((source.declared_s - edit.seconds) * FPS))
            query, lead_frames = args.work / f"{args.seed}-{number}-{copied.name}", rng.randint(*LEAD_FRAMES)
            jobs.append((query, edit, copied, first_frame, rng.sample(unrelated, 5), lead_frames))
            start_s, first_s = lead_frames / FPS, first_frame / FPS
            truths[query] = (
                name,
                copied.stem,
                (start_s, start_s + edit.seconds / edit.speed, first_s, first_s + edit.seconds),
            )
    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(lambda job: job[0].exists() or render(*job), jobs))

    errors_s, false_alarms = {name: [] for name in EDITS}, dict.fromkeys(EDITS, 0)
    for scan in scan_files(args.index, list(truths), core_count()):
        name, reference, edges_s = truths[Path(scan.query)]
        on_air = [
            c
            for c in scan.copies
            if c.reference == reference and c.query_start < edges_s[1] and c.query_end > edges_s[0]
        ]
        false_alarms[name] += len(scan.copies) - len(on_air)
        for copy in [c for c in on_air if c.reference_start < edges_s[3] and c.reference_end > edges_s[2]][
            :1
        ]:
            found_s = (copy.query_start, copy.query_end, copy.reference_start, copy.reference_end)
            errors_s[name].append(max(abs(a - b) for a, b in zip(found_s, edges_s, strict=True)))
    print("| Edit | Found | With all edges within 0.1 s | False alarms |\n|---|---|---|---|")
    for name, errors in errors_s.items():
        print(
            f"| {name} | {len(errors)} of {args.count} | "
            f"{sum(error <= 0.1 for error in errors)} | {false_alarms[name]} |"
        )


if __name__ == "__main__":
    main()
