"""A crash or a hang fails one job, and no worker outlives its parent."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ccdd.errors import CcddError
from ccdd.pool import PATIENCE_VARIABLE
from ccdd.watchdog import Watched
from ccdd.workers import run_jobs

ROOT = Path(__file__).parents[1]


def run(jobs, processes=2):
    return list(run_jobs(act, jobs, processes, on_failure=lambda job, cause: f"{job}: {cause}"))


def act(job):
    match job:
        case "hang":
            with Watched():
                time.sleep(600)
        case "long work":
            time.sleep(5)
        case "many calls":
            for _ in range(50):
                with Watched():
                    time.sleep(0.1)
        case "bug":
            raise ZeroDivisionError
        case "bad index":
            raise CcddError("The index is damaged.")
        case "SIGSEGV" | "SIGKILL" | "SIGSTOP":
            os.kill(os.getpid(), signal.Signals[job])
    return job


def test_a_crash_fails_only_its_own_job():
    bug, *others = sorted(
        run(["a", "SIGSEGV", "b", "SIGKILL", "bug", "c"]), key=lambda text: "bug" not in text
    )
    assert bug.startswith("bug: ccdd failed on it with ZeroDivisionError() at test_workers.py:")
    assert sorted(others) == [
        "SIGKILL: the decoder was killed on it, perhaps for lack of memory",
        "SIGSEGV: the decoder crashed on it (segmentation fault)",
        *"abc",
    ]


def test_a_lone_job_is_isolated_too():
    assert run(["SIGSEGV"]) == ["SIGSEGV: the decoder crashed on it (segmentation fault)"]


def test_a_hang_is_told_from_long_work(monkeypatch):
    monkeypatch.setenv(PATIENCE_VARIABLE, "4")
    assert sorted(run(["hang", "SIGSTOP", "long work", "many calls", "next"], 4)) == [
        "SIGSTOP: the decoder hung on it for 4 s",
        "hang: the decoder hung on it for 4 s",
        "long work",
        "many calls",
        "next",
    ]


def test_an_error_that_is_not_the_files_ends_the_run():
    with pytest.raises(CcddError, match="The index is damaged"):
        run(["bad index", "hang"])


@pytest.mark.parametrize("text", ["soon", "0", "nan"])
def test_a_senseless_timeout_is_refused(monkeypatch, text):
    monkeypatch.setenv(PATIENCE_VARIABLE, text)
    with pytest.raises(CcddError, match=PATIENCE_VARIABLE):
        run(["a"])


def test_a_stuck_worker_dies_with_its_parent(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import os\nfrom ccdd.workers import run_jobs\n"
        "list(run_jobs(os.system, ['kill -STOP $PPID; echo $PPID >&2'], 1, on_failure=print))"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE, env=environment) as parent:
        worker = os.pidfd_open(int(parent.stderr.readline()))
        parent.kill()
    has_ended = select.select([worker], [], [], 60)[0]
    os.close(worker)
    assert has_ended


@pytest.mark.parametrize("command", ["ccdd.cli scan", "index_tools.cli add"])
def test_a_command_names_the_file_that_crashed_and_goes_on(command, index, references, tmp_path):
    module, verb = command.split()
    arguments = [verb, index if verb == "scan" else tmp_path / "index", references, "--jobs", "1", "--json"]
    start = [sys.executable, "-c", f"from {module} import app; app()"]
    with subprocess.Popen([*start, *arguments], stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while not (workers := list(filter(is_worker, children.read_text().split()))):
            assert process.poll() is None
            time.sleep(0.005)
        os.kill(int(workers[0]), signal.SIGSEGV)
        crashed, *others = map(json.loads, process.stdout)
    assert process.returncode == 1
    assert "the decoder crashed on it (segmentation fault)" in crashed.values()
    assert [line["outcome"] in ("match", "added") for line in others] == [True, True]


def is_worker(process_id):
    with contextlib.suppress(OSError):
        return b"worker_process" in Path(f"/proc/{process_id}/cmdline").read_bytes()
    return False
