import itertools
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ccdd.demo import footage
from ccdd.index import copying, writing
from ccdd.index.store import create_store, open_store
from ccdd.matching.scan import scan_file
from ccdd.matching.searcher import IndexSearcher
from index_tools import progress
from tests.index.entries import holdings, random_entry, small_vocabulary, tiny_video


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def in_another_process(*arguments):
    command = [sys.executable, "-c", "from index_tools.cli import app; app()", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True)


@pytest.fixture(scope="module")
def trailer(tmp_path_factory):
    """Two seconds of its own, then seconds 4 to 9 of beta, mirrored."""
    borrowed = itertools.islice(footage.clip(2, 9), 4 * footage.FPS, None)
    frames = itertools.chain(footage.clip(70, 2), footage.mirrored(borrowed))
    return footage.write(tmp_path_factory.mktemp("trailer") / "trailer.mp4", frames)


def test_an_index_is_backed_up_compacted_restored_and_merged(ccdd_index, own_index, tmp_path):
    assert "3 references" in ccdd_index("backup", own_index, tmp_path / "backup").stdout
    (before,) = lines(ccdd_index("info", own_index, "--json"))
    assert (before["references"], before["hours"], before["format"]) == (3, 0.01, 1)
    ccdd_index("remove", own_index, "alpha", "beta")
    assert "Compacted" in ccdd_index("compact", own_index).stdout
    assert lines(ccdd_index("info", own_index, "--json"))[0]["size_bytes"] < before["size_bytes"]
    assert (
        "Added 3 references (0:36.00); 1 unchanged"
        in ccdd_index("merge", tmp_path / "all", own_index, tmp_path / "backup").stdout
    )
    assert "--replace" in ccdd_index("restore", tmp_path / "backup", own_index, status=2).stderr
    ccdd_index("restore", tmp_path / "backup", own_index, "--replace")
    assert "References  3 " in ccdd_index("info", own_index).stdout
    assert holdings(open_store(own_index)) == holdings(open_store(tmp_path / "all"))


def test_duplicates_are_found_from_the_index_alone(ccdd_index, own_index, references, trailer, tmp_path):
    shutil.copy(trailer, tmp_path)
    shutil.copy(references / "alpha.mp4", tmp_path / "again.mp4")
    (tmp_path / "list.csv").write_text("path,title\ntrailer.mp4,Coming soon\nagain.mp4,\n")
    assert {line["id"] for line in lines(ccdd_index("add", own_index, tmp_path / "list.csv", "--json"))} == {
        "trailer",
        "again",
    }
    assert lines(ccdd_index("list", own_index, "--json"))[-1]["title"] == "Coming soon"
    for video in tmp_path.glob("*.mp4"):
        video.unlink()
    same, shared = lines(ccdd_index("duplicates", own_index, "--json"))
    assert (same["first"], same["second"], same["same_file"]) == ("again", "alpha", True)
    assert (shared["first"], shared["second"], shared["mirrored"]) == ("beta", "trailer", True)
    times_s = [shared[f"{side}_{edge}"] for side in ("first", "second") for edge in ("start", "end")]
    assert times_s == pytest.approx([4, 9, 2, 7], abs=0.2)
    assert "1 shared passage, in 1 pair" in ccdd_index("duplicates", own_index, "trailer").stdout


def test_a_scan_is_right_although_the_index_changes_after_every_keyframe(own_index, trailer):
    store, numbers = open_store(own_index), itertools.count()

    def disturb(_):
        number = next(numbers)
        writing.add(store, random_entry(f"noise{number}", number))
        writing.remove(store, [f"noise{number - 1}" if number else "alpha"])
        copying.compact(store)

    with IndexSearcher(own_index) as searcher:
        expected = scan_file(searcher, trailer)
        assert [copy.reference for copy in expected.copies] == ["beta"]
        assert scan_file(searcher, trailer, on_progress=disturb) == expected
    assert next(numbers) > 3


def test_scans_are_right_while_other_processes_add_and_compact(ccdd_index, own_index, trailer, tmp_path):
    for season, episode in itertools.product((1, 2), range(6)):
        tiny_video(tmp_path / f"s{season}" / f"ep{episode}.mp4", 100 * season + episode)
    with IndexSearcher(own_index) as searcher, ThreadPoolExecutor() as threads:
        expected = scan_file(searcher, trailer)
        adders = [
            threads.submit(in_another_process, "add", own_index, tmp_path / name, "--jobs", 1)
            for name in ("s1", "s2")
        ]

        def compact_meanwhile():
            while not all(adder.done() for adder in adders):
                in_another_process("compact", own_index)

        compactor = threads.submit(compact_meanwhile)
        while not compactor.done():
            assert scan_file(searcher, trailer) == expected
    for work in (*adders, compactor):
        work.result()
    assert "sound: 15 references" in ccdd_index("check", own_index).stdout
    assert "12 unchanged" in ccdd_index("add", own_index, tmp_path / "s1", tmp_path / "s2").stdout


def test_no_write_is_lost_among_threads_that_compact(tmp_path):
    def work(first):
        store = create_store(tmp_path / "index", small_vocabulary())
        for number in range(first, first + 10):
            writing.add(store, random_entry(str(number), number))
            copying.compact(store)

    with ThreadPoolExecutor() as threads:
        list(threads.map(work, (0, 10, 20)))
    assert set(holdings(open_store(tmp_path / "index"))) == set(map(str, range(30)))


def test_a_log_is_told_the_time_left_once_a_minute(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(progress, "time", type("Clock", (), {"monotonic": iter([0, 30, 90, 100]).__next__}))
        with progress.progress("Indexing") as report:
            for share in (0.1, 0.25, 0.3):
                report(share, "(1 of 4 files done)")
    assert capsys.readouterr().err == "Indexing: 25%, about 4:30 left (1 of 4 files done).\n"
