"""`ccdd scan`, as a user calls it."""

import json
import shutil
import subprocess
import sys

import cv2
import pytest
from typer.testing import CliRunner

from ccdd.cli import app
from ccdd.demo import footage
from ccdd.index.store import create_store


def scan(*arguments):
    return CliRunner().invoke(app, ["scan", *map(str, arguments)])


def test_bad_files_are_named_and_the_others_go_on(index, references, tmp_path):
    whole = (references / "alpha.mp4").read_bytes()
    files = {
        "take:2 été 100%d.mp4": whole,
        "holed.mp4": whole[: len(whole) // 2] + bytes(20_000) + whole[len(whole) // 2 + 20_000 :],
        "empty.mp4": b"",
        "notes.doc": b"Dear archivist,\n" * 500,
        "poster.jpg": cv2.imencode(".jpg", next(footage.clip(1, 1)))[1].tobytes(),
        "list.mp4": b"ffconcat version 1.0\nfile holed.mp4\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    result = scan(index, tmp_path, tmp_path / "absent.mp4", "--json", "--jobs", 2)
    lines = {line["query"].rpartition("/")[2]: line for line in map(json.loads, result.stdout.splitlines())}
    assert result.exit_code == 1
    assert lines.keys() == {*files, "absent.mp4"}
    (copy,) = lines["take:2 été 100%d.mp4"]["copies"]
    assert [copy[name] for name in ("reference", "query_start", "query_end", "speed")] == ["alpha", 0, 12, 1]
    assert (lines["holed.mp4"]["outcome"], lines["holed.mp4"]["complete"]) == ("match", False)
    causes = {
        "empty.mp4": "empty",
        "notes.doc": "not a video",
        "poster.jpg": "ccdd find",
        "list.mp4": "not a video",
        "absent.mp4": "no such file",
    }
    for name, cause in causes.items():
        assert lines[name]["outcome"] == "unreadable" and cause in lines[name]["error"]


def test_the_table_shows_both_timelines_and_names_as_text(index, references, tmp_path):
    result = scan(index, shutil.copy(references / "beta.mp4", tmp_path / "[bold]\x1b.mp4"))
    assert result.exit_code == 0
    (row,) = (line.split() for line in result.stdout.splitlines() if "match" in line)
    assert row[0].endswith("[bold]\\x1b.mp4")
    assert row[1:5] == ["match", "beta", "0:00.00-0:12.00", "0:00.00-0:12.00"]


@pytest.mark.parametrize("state", ["no index", "empty"])
def test_a_missing_or_empty_index_is_an_error(references, tmp_path, state):
    if state == "empty":
        create_store(tmp_path / "index")
    result = scan(tmp_path / "index", references / "alpha.mp4", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert state in result.stderr


def test_an_unknown_hardware_decoder_is_an_error(index, references, monkeypatch):
    monkeypatch.setenv("CCDD_HWACCEL", "abacus")
    result = scan(index, references / "alpha.mp4")
    assert result.exit_code == 2
    assert "CCDD_HWACCEL is 'abacus'" in result.stderr


def test_help_loads_no_heavy_library():
    code = (
        "import sys, ccdd.cli, index_tools.cli; print({'numpy', 'av', 'fastapi', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
