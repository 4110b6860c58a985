"""Without Ray, with a wrong address, and on the cluster that `local` starts."""

import functools
import os
import socket
import tempfile
from pathlib import Path

import pytest

from tests.cluster.commands import lines, run, scans

WITHOUT_RAY = "import sys; sys.modules['ray'] = None"
# Ray is imported before ccdd can set it up, and fails if it looks for a route or starts its API server.
GUARDED = "import ray._private.services as s; s.node_ip_address_from_perspective = s.start_api_server = None"


@pytest.fixture
def broken_ray(tmp_path):
    """An environment in which importing Ray ends any process, workers included."""
    (tmp_path / "ray.py").write_text("import os; os._exit(9)")
    search_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": search_path}


def test_an_ordinary_index_never_imports_ray(references, queries, tmp_path, broken_ray):
    run("ccdd-index", "add", tmp_path / "index", references / "beta.mp4", env=broken_ray)
    run("ccdd-index", "check", tmp_path / "index", env=broken_ray)
    output, _ = run("ccdd", "scan", tmp_path / "index", queries / "0-beta.ts", "--json", env=broken_ray)
    assert lines(output)[0]["outcome"] == "match"


def test_without_the_extra_the_error_names_it(index, queries):
    _, errors = run("ccdd", "scan", index, queries, "--ray=local", prelude=WITHOUT_RAY, status=2)
    assert "pip install 'ccdd[cluster]'" in errors


def test_a_wrong_address_is_refused_at_once(index, queries):
    scan = functools.partial(run, "ccdd", "scan", index, queries, "--ray", status=2)
    assert "Give HOST:PORT" in scan("ray://127.0.0.1:10001")[1]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "Cannot join the Ray cluster" in scan(f"127.0.0.1:{deaf.getsockname()[1]}")[1]


def test_a_local_cluster_builds_the_same_index_and_leaves_nothing_behind(index, references, tmp_path):
    (tmp_path / "notes.mp4").write_text("no video")
    # Nothing may be imported from the working folder.
    (tmp_path / "numpy.py").write_text("raise SystemExit")
    files = "notes.mp4", references / "beta.mp4"
    # The path of Ray's folder must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        options = {"cwd": tmp_path, "env": os.environ | {"RAY_TMPDIR": scratch}, "status": 1}
        output, _ = run(
            "ccdd-index", "add", "index", *files, "--ray=local", "--json", prelude=GUARDED, **options
        )
        assert not list(Path(scratch).glob("ccdd-*"))
    assert {line["path"]: line["outcome"] for line in lines(output)} == {
        "notes.mp4": "failed",
        str(files[1]): "added",
    }
    (built,) = lines(run("ccdd-index", "list", tmp_path / "index", "--json")[0])
    assert built in lines(run("ccdd-index", "list", index, "--json")[0])


def test_shards_can_be_tried_on_a_local_cluster(index, queries, expected, tmp_path):
    shards = [f"--shard={tmp_path / name}" for name in "ab"]
    run("ccdd-index", "shard", tmp_path / "index", "--ray=local", f"--from={index}", *shards)
    assert scans(run("ccdd", "scan", tmp_path / "index", ".", "--json", cwd=queries)[0]) == expected
