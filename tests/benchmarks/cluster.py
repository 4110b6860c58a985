"""What Ray costs, on a cluster of several nodes on this machine. Run it from the repository's root.

python -m tests.benchmarks.cluster same INDEX QUERIES WORK   scan with one index and with three shards, and
                                                             compare. Cut short, it resumes from WORK
python -m tests.benchmarks.cluster build VIDEOS              `ccdd-index add` on the local pool and on Ray
python -m tests.benchmarks.cluster search INDEX VIDEO        what a shard adds to a keyframe
"""

import contextlib
import functools
import json
import os
import pickle
import signal
import sys
import tempfile
import time
from pathlib import Path

from ccdd.workers import core_count, use_one_thread_per_library

use_one_thread_per_library()

from tests.cluster.commands import begin, finish, scans  # noqa: E402
from tests.cluster.nodes import Cluster  # noqa: E402

NODES = ("a", "b", "c")
SEARCH_ROUNDS = 5


@contextlib.contextmanager
def running_cluster():
    """The machine's cores are dealt out to the nodes."""
    cores = {name: len(range(place, core_count(), len(NODES))) for place, name in enumerate(NODES)}
    with Cluster(cores) as cluster:
        os.environ.update(cluster.environment)
        yield cluster


def run(*command):
    """Its output and its wall time."""
    began_s = time.monotonic()
    process = begin(*command)
    output, errors = process.communicate()
    assert not process.returncode, errors
    return output.decode(), time.monotonic() - began_s


def make_shards(cluster, folder, count, *options):
    places = (f"--shard={node}:{folder.absolute()}/{node}" for node in NODES[:count])
    run("ccdd-index", "shard", folder / "index", f"--ray={cluster.address}", *places, *options)
    return folder / "index"


def same(index, queries, work):
    work.mkdir(exist_ok=True)
    files = sorted(map(str, queries.iterdir()))

    def scan_the_rest(name, prepare):
        (results := work / f"{name}.jsonl").touch()
        if rest := sorted(set(files) - scans(results.read_text()).keys()):
            with prepare() as options, begin("ccdd", "scan", *options, *rest, "--json") as scanning:
                with results.open("ab", buffering=0) as file:
                    file.writelines(scanning.stdout)
                finish(scanning)
        return scans(results.read_text())

    @contextlib.contextmanager
    def on_shards():
        with running_cluster() as cluster:
            if not (work / "index/shards.json").exists():
                make_shards(cluster, work, 3, f"--from={index}")
            yield work / "index", f"--ray={cluster.address}"

    local = scan_the_rest("local", lambda: contextlib.nullcontext([index, f"--jobs={min(2, len(files))}"]))
    sharded = scan_the_rest("sharded", on_shards)
    differing = [name for name in files if local[name] != sharded[name]]
    copies = sum(len(scan["copies"]) for scan in local.values())
    print(f"{len(files)} videos, {copies} copies; {len(differing)} lines differ in any field", *differing)


def build(videos):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def add(index, *options):
            output, wall_s = run("ccdd-index", "add", index, videos, "--json", *options)
            return sum(json.loads(line)["seconds"] for line in output.splitlines()) / wall_s

        # The first run fills the caches.
        run("ccdd-index", "add", folder / "warm", min(videos.iterdir(), key=lambda path: path.stat().st_size))
        speeds = {"the local pool": add(folder / "pool"), "--ray local": add(folder / "local", "--ray=local")}
        with running_cluster() as cluster:
            ray = f"--ray={cluster.address}"
            speeds["three nodes"] = add(folder / "nodes", ray)
            speeds["three nodes, into three shards"] = add(make_shards(cluster, folder, 3), ray)
    for name, speed in speeds.items():
        print(f"{name}: {speed:.1f} times real time, {speed / speeds['the local pool']:.2f} of the pool's")


def search(index, video):
    from ccdd.cluster.opening import open_library, open_searcher
    from ccdd.cluster.sharded_searcher import _search

    hours = open_library(index).census().seconds / 3600
    with (
        running_cluster() as cluster,
        tempfile.TemporaryDirectory() as scratch,
        open_searcher(index) as local,
    ):
        ballots = ballots_of(video, local.vocabulary)
        print(f"{hours:.1f} hours, {len(ballots)} keyframes; for each keyframe:")
        expected = [[hit.rank for hit in local.search(ballot)] for ballot in ballots]
        print("  one local index:", timed(local, ballots, []))
        for count in (1, 3):
            began_s = time.monotonic()
            split = make_shards(cluster, Path(scratch, str(count)), count, f"--from={index}")
            print(f"  (stored in {(time.monotonic() - began_s) / hours:.2f} s for each hour)")
            with open_searcher(split) as on_ray:
                assert [[hit.rank for hit in on_ray.search(ballot)] for ballot in ballots] == expected
                nodes = [process_id for name in NODES for process_id in cluster.process_ids(name)]
                print(f"  {count} shard(s):", timed(on_ray, ballots, nodes))
                assert not on_ray.take_lapse()
        asked = [functools.partial(_search, ballot.voters()) for ballot in ballots]
        sizes = [
            sum(len(pickle.dumps(one)) for one in side) / len(asked)
            for side in (asked, (f(local) for f in asked))
        ]
        print("  for each shard: {:,.0f} bytes sent and {:,.0f} received".format(*sizes))
        # Ray ends a process whose cluster has gone.
        sys.modules["ray"].shutdown()


def ballots_of(video, vocabulary):
    from ccdd.features.signature import query_signature
    from ccdd.matching.stages import ALL_STAGES
    from ccdd.matching.votes import Ballot
    from ccdd.video.source import open_file
    from ccdd.video.tape import Tape

    with open_file(video) as source:
        signatures = [query_signature(keyframe.grey, vocabulary) for keyframe in Tape(source).keyframes()]
    return [Ballot.of(signature, vocabulary.idf_w, ALL_STAGES) for signature in signatures]


def timed(searcher, ballots, node_process_ids):
    def clocks_s():
        statistics = (
            Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split() for one in node_process_ids
        )
        ticks = sum(int(fields[11]) + int(fields[12]) for fields in statistics)
        return time.monotonic(), time.process_time(), ticks / os.sysconf("SC_CLK_TCK")

    before = clocks_s()
    for ballot in ballots * SEARCH_ROUNDS:
        searcher.search(ballot)
    spent_ms = (
        1000 * (b - a) / len(ballots) / SEARCH_ROUNDS for a, b in zip(before, clocks_s(), strict=True)
    )
    return "{:.2f} ms wall, {:.2f} ms of the client's CPU, {:.2f} ms of the nodes'".format(*spent_ms)


if __name__ == "__main__":
    commands = {"same": same, "build": build, "search": search}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    commands[sys.argv[1]](*map(Path, sys.argv[2:]))
