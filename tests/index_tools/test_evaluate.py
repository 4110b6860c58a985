import itertools
import json

import cv2
import pytest

from ccdd.demo import footage
from ccdd.features.vocabulary import DEFAULT_PATH
from index_tools.evaluation.ablation import BORROWED_WORDS, SYSTEMS

HEADER = "query_id,ref_id,query_start,query_end,ref_start,ref_end\n"
COPY_S = 5


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    """A mirrored copy of the start of alpha, with the truth beside it."""
    folder = tmp_path_factory.mktemp("queries")
    footage.write(folder / "upload.mp4", footage.mirrored(footage.clip(1, COPY_S)))
    (folder / "truth.csv").write_text(f"{HEADER}upload,alpha,0,{COPY_S},0,{COPY_S}\n")
    return folder


@pytest.fixture
def evaluate(ccdd_index, index, queries):
    return lambda *options, **status: ccdd_index(
        "evaluate", "copies", index, queries, queries / "truth.csv", *options, **status
    )


def scans_file(folder, *lines):
    (folder / "scans.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return folder / "scans.jsonl"


def scan_line(*references, **fields):
    times = {"query_start": 0, "query_end": 4, "reference_start": 0, "reference_end": 4}
    copies = [{"reference": reference, "score": 0.9, **times} for reference in references]
    return {"query": "elsewhere/upload.mp4", "copies": copies, **fields}


def test_scanning_finds_the_copy_and_draws_the_curves(ccdd_index, index, queries, tmp_path):
    call = ("evaluate", "--json", index, queries, queries / "truth.csv", "--plot", tmp_path / "curves.png")
    figures = json.loads(ccdd_index(*call).stdout)
    assert (figures["recall"], figures["false_alarms"], figures["notes"]) == (1, 0, [])
    assert figures["localisation_f1"] > 0.9
    assert figures["cpu_s"] > 0
    assert cv2.imread(str(tmp_path / "curves.png")).std() > 10


def test_saved_scans_are_scored_and_their_errors_listed(evaluate, tmp_path):
    scans = scans_file(tmp_path, scan_line("alpha", "beta"))
    figures = json.loads(evaluate("--scans", scans, "--json").stdout)
    assert figures["false_alarms_per_hour"] == pytest.approx(3600 / COPY_S)
    assert [report["ref_id"] for report in figures["errors"]["false"]] == ["beta"]
    lines = [line.split() for line in evaluate("--scans", scans, "--errors").stdout.splitlines()]
    assert ["Recall", "1.000", "1", "of", "1", "copies"] in lines
    assert lines[-1][:4] == ["false", "alarm", "upload", "beta"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "has no line for it"),
        ([scan_line(seconds=0, outcome="unreadable", error="the file is empty")], "the file is empty"),
        ([scan_line(seconds=1, complete=False)], "only part"),
    ],
)
def test_a_query_that_was_not_examined_is_named_and_missed(evaluate, tmp_path, lines, cause):
    result = evaluate("--scans", scans_file(tmp_path, *lines), "--plot", tmp_path / "empty.svg", status=1)
    assert "0 of 1 copies" in result.stdout
    assert cause in result.stdout.partition("Query 'upload'")[2]


def test_an_unreadable_query_is_named_and_missed(ccdd_index, index, queries, tmp_path):
    (tmp_path / "upload.mp4").touch()
    result = ccdd_index("evaluate", index, tmp_path, queries / "truth.csv", "--json", status=1)
    figures = json.loads(result.stdout)
    assert (figures["recall"], figures["unread"]) == (0, {"upload": "the file is empty"})
    assert "upload" in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (scan_line(), "earlier line"),
        (scan_line(query="other.mp4"), "'other' is not among"),
        ({"copies": []}, "lacks the field 'query'"),
        ([], "not a line of"),
    ],
)
def test_scans_that_do_not_fit_are_refused(evaluate, tmp_path, line, cause):
    error = evaluate("--scans", scans_file(tmp_path, scan_line(), line), status=2).stderr
    assert cause in error.partition("line 2: ")[2]


def test_unknown_ids_stop_the_run_unless_skipped_aloud(ccdd_index, index, queries, tmp_path):
    (tmp_path / "truth.csv").write_text(f"{HEADER}upload,alpha,0,500,0,5\nupload,delta,0,5,0,5\n")
    call = ("evaluate", index, queries / "upload.mp4", tmp_path / "truth.csv")
    assert "line 3: ref_id 'delta'" in ccdd_index(*call, status=2).stderr
    output = ccdd_index(*call, "--skip-unknown", "--scans", scans_file(tmp_path, scan_line())).stdout
    assert "Left out 1 truth row with an unknown id (line 3)" in output
    assert "a copy that ends later" in output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ablate", "--scans", "scans.jsonl"], "neither --scans"),
        (["--sift-vocabulary", "words.npz"], "only --ablate"),
        (["--ablate", "--sift-vocabulary", DEFAULT_PATH], "--plain-sift"),
        (["--plot", "curves.txt"], ".png"),
    ],
)
def test_options_that_cannot_work_are_refused(evaluate, options, cause):
    assert cause in evaluate(*options, status=2).stderr


def test_the_ablation_has_every_system_and_only_f_sift_sees_a_mirror(ccdd_index, queries, tmp_path):
    source = footage.write(tmp_path / "master.mp4", footage.clip(1, COPY_S))
    (tmp_path / "alpha.mp4").symlink_to(source)
    ccdd_index("add", tmp_path / "index", tmp_path / "alpha.mp4")
    call = ("evaluate", tmp_path / "index", queries, queries / "truth.csv", "--ablate")
    lines = ccdd_index(*call, "--plot", tmp_path / "curves.pdf").stdout.splitlines()
    rows = itertools.islice((line.strip().rsplit(maxsplit=7) for line in lines[2:]), len(SYSTEMS))
    recall = {name: float(figures[0]) for name, *figures in rows}
    assert list(recall) == [system.name for system in SYSTEMS]
    assert (recall["SIFT + PV"], recall["F-SIFT + PV"], recall["ccdd"]) == (0, 1, 1)
    assert BORROWED_WORDS in lines

    source.unlink()
    assert "master.mp4' fails: it is gone" in ccdd_index(*call, status=2).stderr
