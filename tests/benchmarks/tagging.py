"""What `ccdd tag` costs beside a plain PyAV decode of every frame, each on one thread.

    python tests/benchmarks/tagging.py MODEL PATH...

Each PATH, a video or a folder of them, gets a row. "Work" is the CPU time of a process that has started
already. "Command" is that of the whole command and its workers, beside a Python script that only decodes.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

from ccdd.paths import files_in
from ccdd.terminal import print_table
from ccdd.workers import tune_process

DECODE = """
import av

def decode(path):
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass
"""


def own_cpu_s(work, *arguments):
    began_s = time.process_time()
    work(*arguments)
    return time.process_time() - began_s


def command_cpu_s(*arguments):
    def so_far_s():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began_s = so_far_s()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return so_far_s() - began_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--only", choices=["work", "command"])
    options = parser.parse_args()
    tune_process()
    from ccdd.concepts import model_file
    from ccdd.concepts.tagging import tag_file

    plain = {}
    exec(DECODE, plain)
    model = model_file.load(options.model)
    tag_file(model, min(files_in(options.paths), key=lambda file: file.stat().st_size))
    rows = []
    for path in options.paths:
        files = files_in([path])
        if options.only != "command":
            pairs = [(own_cpu_s(plain["decode"], file), own_cpu_s(tag_file, model, file)) for file in files]
            ratios = sorted(
                (tag_s / decode_s, file.stem) for (decode_s, tag_s), file in zip(pairs, files, strict=True)
            )
            remark = f"{sum(ratio > 1.5 for ratio, _ in ratios)} of {len(files)} above 1.5; worst "
            remark += ", ".join(f"{name} {ratio:.2f}" for ratio, name in ratios[:-4:-1])
            rows.append((path.name, "work", *map(sum, zip(*pairs, strict=True)), remark))
        if options.only != "work":
            decode_s = command_cpu_s(
                "-c", DECODE + "import sys\nfor path in sys.argv[1:]: decode(path)", *files
            )
            tag_s = command_cpu_s("-m", "ccdd.cli", "tag", options.model, path, "--json", "--jobs", 1)
            rows.append((path.name, "command", decode_s, tag_s, ""))
    print_table(
        ("Input", "Measure", "Decode, CPU s", "Tag, CPU s", "Ratio", "Single files"),
        ((name, kind, f"{a:.2f}", f"{b:.2f}", f"{b / a:.2f}", remark) for name, kind, a, b, remark in rows),
    )


if __name__ == "__main__":
    main()
