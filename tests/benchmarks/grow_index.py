"""Grow an index with synthetic references.

    grow_index.py INDEX PHOTOS HOURS...

After reaching each number of hours but the last, it leaves a copy of the index at INDEX-<hours>h.
"""

import argparse
import shutil
import time
from pathlib import Path

from distractors import Distractors

from ccdd.index import writing
from ccdd.index.store import open_store


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("hours", type=int, nargs="+")
    parser.add_argument("--views", type=int, default=20_000, help="pictures to take real points from")
    args = parser.parse_args()
    store = open_store(args.index)
    distractors = Distractors(args.photos, store.vocabulary, args.views)
    began_s, keyframes = time.monotonic(), 0
    for hour in range(1, max(args.hours) + 1):
        entry = distractors.hour(hour)
        writing.add(store, entry)
        keyframes += entry.reference.keyframe_count
        if hour in args.hours:
            megabytes = (args.index / "data.mdb").stat().st_size / 1e6
            print(
                f"{hour} h: {keyframes} keyframes, {megabytes:.0f} MB, {time.monotonic() - began_s:.0f} s",
                flush=True,
            )
            if hour < max(args.hours):
                shutil.copytree(args.index, f"{args.index}-{hour}h")


if __name__ == "__main__":
    main()
