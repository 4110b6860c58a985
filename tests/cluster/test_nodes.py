"""Three shards on a real cluster of three nodes, which are killed while they work.

Alpha and beta lie in shard 1, which has a replica. Shard 2 is empty, and shard 3 holds gamma.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import httpx
import pytest

from ccdd.demo import footage, sender
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.index import writing
from ccdd.index.store import open_store
from tests.cluster.commands import begin, finish, lines, run, scans
from tests.cluster.nodes import PATIENCE_S, Cluster
from tests.daemon.journalling import coverage_log
from tests.programs import require_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

CORES = {"head": 1, "one": 1, "two": 0}


@pytest.fixture(scope="module")
def running_cluster():
    with Cluster(CORES) as cluster, pytest.MonkeyPatch.context() as patch:
        for name, value in cluster.environment.items():
            patch.setenv(name, value)
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    running_cluster.start(*CORES)
    return running_cluster


@pytest.fixture(scope="module")
def disks(tmp_path_factory):
    return tmp_path_factory.mktemp("disks")


@pytest.fixture(scope="module")
def made(running_cluster, index, disks):
    running_cluster.start(*CORES)
    places = [f"one:{disks}/1a,two:{disks}/1b", f"head:{disks}/2", f"two:{disks}/3"]
    options = [f"--ray={running_cluster.address}", f"--from={index}", *(f"--shard={p}" for p in places)]
    assert "3 shards, 3 references" in run("ccdd-index", "shard", disks / "index", *options)[0]
    return disks / "index"


@pytest.fixture
def sharded(cluster, made):
    """With every replica answering."""
    if getattr(cluster, "sound_at", None) != cluster.starts:
        until(lambda: b"is sound" in begin("ccdd-index", "check", made).communicate(timeout=PATIENCE_S)[0])
        cluster.sound_at = cluster.starts
    return made


@pytest.fixture(scope="module")
def newcomers(tmp_path_factory):
    """The last of them belongs in shard 1."""
    folder = tmp_path_factory.mktemp("newcomers")
    for number in range(1, 9):
        footage.write(folder / f"new{number}.mp4", footage.clip(70 + number, 2))
    return folder


def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.1)
    return result


def listed(index):
    return {line["id"]: line for line in lines(run("ccdd-index", "list", index, "--json")[0])}


def test_shards_hold_and_find_what_one_index_does(sharded, index, disks, queries, expected):
    assert listed(sharded) == listed(index)
    assert list(listed(disks / "1b")) == ["alpha", "beta"]
    assert scans(run("ccdd", "scan", sharded, ".", "--json", cwd=queries)[0]) == expected


def test_the_nodes_listen_on_loopback_only(cluster, sharded):
    ours = {process_id for name in CORES for process_id in cluster.process_ids(name)}
    table = subprocess.check_output([require_program("ss"), "-Hltunp"], text=True).splitlines()
    addresses = [row.split()[4] for row in table if ours & set(map(int, re.findall(r"pid=(\d+)", row)))]
    assert len(addresses) > len(CORES)
    assert all(re.match(r"(\[::ffff:)?127\.0\.0\.1\b", address) for address in addresses), addresses


def test_an_ordinary_index_is_lent_to_the_cluster(cluster, index, queries, expected):
    output, _ = run("ccdd", "scan", index, ".", "--json", "--ray", cluster.address, cwd=queries)
    assert scans(output) == expected


def test_a_job_that_crashes_is_tried_again_and_fails_alone(cluster, tmp_path):
    crashes = "import os; f = open('{0}', 'ab', 0); f.write(b'.'); f.tell() > {1} or os.kill(os.getpid(), 11)"
    jobs = [crashes.format("once", 1), crashes.format("always", 99), "pass"]
    script = f"""
from ccdd.cluster.running import RayRunner
results = RayRunner({cluster.address!r})(exec, {jobs!r}, 1, on_failure=lambda _, cause: cause)
print(sorted(map(str, results)))"""
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, timeout=PATIENCE_S, text=True
    )
    assert output == "['None', 'None', 'the decoder crashed on it (segmentation fault)']\n"
    assert [(tmp_path / name).read_text() for name in ("once", "always")] == ["..", "...."]


def test_a_wrong_disk_is_not_searched(sharded, disks, queries):
    mark = (disks / "2/shard.txt").read_text()
    shutil.copy(disks / "3/shard.txt", disks / "2")
    try:
        (scan,) = lines(run("ccdd", "scan", sharded, queries / "0-other.ts", "--json")[0])
    finally:
        (disks / "2/shard.txt").write_text(mark)
    assert scan["outcome"] == "inconclusive"
    assert "Shard 2 of 3 is lost" in scan["error"] and "holds shard 3 of 3" in scan["error"]


def test_a_change_that_was_cut_short_is_reported_and_can_be_repeated(sharded, disks, references):
    writing.remove(open_store(disks / "1b"), ["alpha"])
    assert "reference 'alpha' is not as at one:" in run("ccdd-index", "check", sharded, status=1)[1]
    assert "no reference 'nobody'" in run("ccdd-index", "remove", sharded, "gamma", "nobody", status=2)[1]
    run("ccdd-index", "remove", sharded, "alpha")
    assert "Added 1 reference (0:12.00); 2 unchanged" in run("ccdd-index", "add", sharded, references)[0]
    assert "is sound: 3 references" in run("ccdd-index", "check", sharded)[0]


def test_a_build_resumes_after_its_driver_is_killed(cluster, newcomers, tmp_path):
    command = "ccdd-index", "add", tmp_path, newcomers, "--json", "--ray", cluster.address
    with begin(*command) as driver:
        first = json.loads(driver.stdout.readline())
        driver.kill()
    outcomes = {line["id"]: line["outcome"] for line in lines(run(*command)[0])}
    assert (len(outcomes), outcomes[first["id"]], set(outcomes.values())) == (
        8,
        "unchanged",
        {"unchanged", "added"},
    )
    assert "is sound: 8 references" in run("ccdd-index", "check", tmp_path)[0]


def test_a_build_loses_nothing_when_a_node_is_killed(cluster, sharded, newcomers):
    """The node decodes, and holds a replica, for which the build must wait."""
    driver = begin("ccdd-index", "add", sharded, newcomers, "--json", "--ray", cluster.address)
    first = driver.stdout.readline().decode()
    cluster.kill("one")
    assert b"Shard 1 of 3 cannot be changed" in driver.stderr.readline()
    cluster.start("one")
    additions = lines(first + finish(driver)[0])
    assert [line["outcome"] for line in additions] == ["added"] * 8
    assert "is sound: 11 references" in run("ccdd-index", "check", sharded)[0]
    run("ccdd-index", "remove", sharded, *(line["id"] for line in additions))


def test_a_scan_loses_nothing_when_a_node_with_a_replica_is_killed(cluster, sharded, queries, expected):
    driver = begin("ccdd", "scan", sharded, ".", "--json", "--ray", cluster.address, cwd=queries)
    first = driver.stdout.readline().decode()
    cluster.kill("one")
    assert scans(first + finish(driver)[0]) == expected


def test_a_scan_calls_nothing_clean_once_a_shard_is_lost(cluster, sharded, queries, expected):
    driver = begin("ccdd", "scan", sharded, ".", "--json", "--jobs=1", cwd=queries)
    first = driver.stdout.readline().decode()
    cluster.kill("two")
    found = scans(first + finish(driver)[0])
    for name, scan in found.items():
        assert scan == expected[name] or (scan["outcome"] != "clean" and not scan["complete"])
    assert [found[f"3-{name}.ts"]["outcome"] for name in ("beta", "gamma", "other")] == [
        *("match", "inconclusive", "inconclusive")
    ]
    assert found["3-beta.ts"]["copies"] == expected["3-beta.ts"]["copies"]
    assert found["3-beta.ts"]["error"].startswith("Shard 3 of 3 is lost (two:")
    assert "Shard 3 of 3 is lost" in run("ccdd-index", "list", sharded, status=2)[1]


def test_the_daemon_is_not_ready_and_vouches_for_nothing_while_a_shard_is_lost(
    cluster, sharded, queries, tmp_path
):
    port = sender.free_udp_port()
    with DaemonProcess(sharded, {"tv": f"udp://127.0.0.1:{port}"}, state=tmp_path) as daemon:
        address = daemon.wait_until_ready()

        def readiness():
            return httpx.get(f"{address}/readyz", timeout=PATIENCE_S, trust_env=False).text.strip()

        def await_copy_of(reference):
            sender.send(queries / f"0-{reference}.ts", port, speed=4)
            until(
                lambda: ("copy.ended", reference) in [(e["type"], e.get("reference")) for e in daemon.events]
            )
            until(lambda: daemon.events[-1]["type"] == "feed.down")

        until(lambda: readiness() == "ready")
        cluster.kill("two")
        until(lambda: readiness() == "shard lost")
        await_copy_of("beta")
        restarted_utc = time.time()
        cluster.start("two")
        until(lambda: readiness() == "ready")
        await_copy_of("gamma")

        # Ray restarts an actor that crashes.
        (actor,) = cluster.process_ids("head", "ray::ShardServer")
        os.kill(actor, signal.SIGKILL)
        until(
            lambda: set(cluster.process_ids("head", "ray::ShardServer")) - {actor} and readiness() == "ready"
        )
        assert daemon.stop() == 0
    log = coverage_log(tmp_path)
    assert ("skipped", "shard lost") in [(one.state, one.detail) for one in log]
    assert min(one.start_utc for one in log if one.watched) > restarted_utc, log
    assert len(re.findall("has worker", daemon.log)) == 1


def test_a_split_that_fails_leaves_no_index_and_can_be_repeated(cluster, sharded, index, tmp_path, queries):
    def split(place, status=0):
        options = f"--ray={cluster.address}", f"--from={sharded}", f"--shard={place}"
        return "".join(run("ccdd-index", "shard", tmp_path / "index", *options, status=status))

    assert "no node has the label ccdd-node=three" in split(f"three:{tmp_path}/1", status=2)
    assert "holds an index" in split(f"head:{index}", status=2)
    assert "There is no index" in run("ccdd", "scan", tmp_path / "index", queries, status=2)[1]
    assert "1 shard, 3 references" in split(f"head:{tmp_path}/1")
    assert run("ccdd-index", "release", tmp_path / "index")[0] == "Ended 1 actor.\n"
