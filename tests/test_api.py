"""The Python API, as its manual shows it and as people misuse it."""

import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

import ccdd
from ccdd.demo import footage

ROOT = Path(__file__).parents[1]
UPLOAD = [(9, 0, 3), (1, 2, 8), (9, 3, 6)]
"""Seed, start and end of each piece."""


def upload_frames():
    for seed, start_s, end_s in UPLOAD:
        yield from list(footage.clip(seed, end_s))[start_s * footage.FPS :]


def python(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True, **options)


@pytest.fixture(scope="module")
def upload(tmp_path_factory):
    return footage.write(tmp_path_factory.mktemp("uploads") / "a.mp4", upload_frames())


@pytest.fixture(scope="module")
def opened(index):
    with ccdd.open_index(index, jobs=2) as opened:
        yield opened


def test_the_manuals_examples_run_as_a_plain_script(tmp_path, references, upload):
    shutil.copytree(references, tmp_path / "references", ignore=shutil.ignore_patterns("gamma*"))
    shutil.copytree(upload.parent, tmp_path / "uploads")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    (tmp_path / "script.py").write_text("".join(examples))
    lines = python("script.py", cwd=tmp_path).splitlines()
    assert sorted(lines[:2]) == ["alpha added None", "beta added None"]
    assert lines[2:] == [
        "match",
        "alpha from 3 to 9 s",
        "started alpha",
        "ended alpha",
        "['alpha']",
        "2 [] []",
    ]


def test_it_works_without_a_script_file_as_in_a_notebook(index, upload):
    cell = f"import ccdd\nprint(ccdd.open_index({str(index)!r}).scan({str(upload)!r}).outcome)"
    assert python("-", input=cell) == "match\n"


def test_importing_loads_no_library():
    loaded = python("-c", "import sys, ccdd.cli, ccdd.cluster.batch; print(*sys.modules)").split()
    assert not {"numpy", "numba", "av", "cv2", "lmdb", "pydantic", "ccdd.api"} & {*loaded}


def test_the_command_loads_the_libraries_in_its_worker_alone(index, upload):
    code = "import sys, ccdd.cli; ccdd.cli.app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    result, loaded = python("-c", code, "scan", index, upload, "--json").splitlines()
    assert '"outcome": "match"' in result
    assert not {"numpy", "av"} & {*loaded.split()}


def test_the_extras_are_not_loaded_unasked(index):
    code = f"import sys, ccdd, index_tools.cli; ccdd.open_index({str(index)!r}).watch(); print(*sys.modules)"
    assert not {"ray", "sklearn", "scenedetect"} & {*python("-c", code).split()}


def test_every_name_is_exported():
    assert all(getattr(ccdd, name).__name__ == name and name in dir(ccdd) for name in ccdd.__all__)
    assert not hasattr(ccdd, "Nonesuch")


def test_paths_are_the_callers_own_wherever_the_workers_started(opened, upload, monkeypatch):
    assert opened.scan("missing.mp4").error == "no such file or directory"
    monkeypatch.chdir(upload.parent)
    assert [(scan.query, scan.outcome) for scan in opened.scan_all(["a.mp4"])] == [("a.mp4", "match")]
    assert list(opened.scan_all([])) == []


def test_threads_may_share_an_index(opened, upload, references):
    with ThreadPoolExecutor(2) as threads:
        scans = threads.map(opened.scan, [upload, references / "beta.mp4"])
    assert [scan.copies[0].reference for scan in scans] == ["alpha", "beta"]


def test_a_worker_that_died_while_idle_costs_no_scan(opened, upload):
    opened.scan(upload)
    for worker in opened._pool._idle:
        os.kill(worker._process.pid, signal.SIGKILL)
        worker._process.wait()
    assert opened.scan(upload).outcome == "match"


@pytest.mark.parametrize("origin_s", [0, -50, 1.8e9])
def test_pushed_frames_are_timed_on_the_callers_clock(opened, origin_s):
    buffer, events = np.empty((footage.HEIGHT, footage.WIDTH), np.uint8), []
    watcher = opened.watch()
    for number, rgb in enumerate(upload_frames()):
        buffer[:] = rgb[..., 1]
        events += watcher.push(buffer, origin_s + number / footage.FPS)
    [started, ended] = events + watcher.finish()
    copy = ended.copy
    edges_s = [
        copy.query_start - origin_s,
        copy.query_end - origin_s,
        copy.reference_start,
        copy.reference_end,
    ]
    assert (started.kind, started.number, ended.kind) == ("started", ended.number, "ended")
    assert edges_s == pytest.approx([3, 9, 2, 8], abs=0.1)


def test_a_wrong_frame_is_refused_and_does_no_harm(opened):
    frame = np.zeros((90, 160, 3), np.uint8)
    with opened.watch() as watcher:
        for wrong in (frame / 255, frame.transpose(2, 0, 1), frame[:0], frame[0, 0], None):
            with pytest.raises(ValueError, match="uint8 array"):
                watcher.push(wrong, 0)
        watcher.push(frame, 1)
        for time_s in (1, 0.5, float("nan")):
            with pytest.raises(ValueError, match="later"):
                watcher.push(frame, time_s)
        assert watcher.push(frame, 2) + watcher.finish() == []
        with pytest.raises(ValueError, match="finished"):
            watcher.push(frame, 3)


def test_an_id_and_labels_are_kept_and_wrong_ones_refused(tmp_path, references, upload):
    with pytest.raises(ccdd.CcddError):
        ccdd.open_index(tmp_path / "index")
    with ccdd.open_index(tmp_path / "index", create=True) as index:
        with pytest.raises(ccdd.CcddError, match="empty"):
            index.scan(upload)
        with pytest.raises(ccdd.CcddError, match="one file"):
            index.add(references, id="all")
        heard = []
        assert index.add(upload, id="promo/1", title="Été", on_each=heard.append) == heard
        assert index.add(references / "beta.mp4", id="promo/1")[0].outcome == "failed"
        for labels in ({"titel": "a"}, {"title": 5}, {"disabled": "no"}, {"excluded_s": [(2, 1)]}):
            with pytest.raises((TypeError, ValueError)):
                index.relabel("promo/1", **labels)
        index.backup(tmp_path / "backup")
    restored = ccdd.restore_index(tmp_path / "backup", tmp_path / "restored")
    assert restored.reference("promo/1").labels.title == "Été"


def test_a_picture_is_found(opened, tmp_path):
    cv2.imwrite(picture := str(tmp_path / "still.png"), next(footage.clip(2, 1))[..., ::-1])
    assert opened.find(picture).results[0].reference == "beta"
