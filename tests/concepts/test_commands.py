"""`ccdd tag` and `ccdd-index concepts`, as a user calls them."""

import shutil
import subprocess
import sys

import pytest
from PIL import Image

from ccdd.concepts import model_file
from ccdd.concepts.errors import ConceptError
from ccdd.concepts.shot_list import ListedShot
from ccdd.concepts.tagging import tag_file
from ccdd.concepts.training import train
from ccdd.demo import footage
from tests.concepts.scenes import CONCEPTS, picture, slides


def best(record):
    return record["start"], record["end"], max(record["scores"], key=record["scores"].get)


def test_each_shot_and_picture_gets_a_line_and_bad_files_are_named(ccdd, model_path, video, tmp_path):
    Image.fromarray(picture("beams", 70)).save(tmp_path / "still.png")
    (tmp_path / "notes.mp4").write_text("Dear archivist")
    whole = video.read_bytes()
    (tmp_path / "holed.mp4").write_bytes(
        whole[: len(whole) // 2] + bytes(3000) + whole[len(whole) // 2 + 3000 :]
    )
    result = ccdd("tag", model_path, video, tmp_path, "--json", "--jobs", 1, status=1)

    def of(path):
        return [record for record in result.records if record["query"] == str(path)]

    assert list(map(best, of(video))) == [(0, 2, "reeds"), (2, 3.2, "bars"), (3.2, 4, "beams")]
    assert all(tuple(record["scores"]) == CONCEPTS and record["complete"] for record in of(video))
    assert list(map(best, of(tmp_path / "still.png"))) == [(0, 0, "beams")]
    assert {record["complete"] for record in of(tmp_path / "holed.mp4")} == {False}
    assert "not a video" in of(tmp_path / "notes.mp4")[0]["error"]


def test_the_table_follows_a_given_list(ccdd, model_path, video, tmp_path):
    (shots := tmp_path / "shots.csv").write_text("start,end\n2.2,3\n")
    (row,) = ccdd("tag", model_path, video, "--shots", shots).stdout.splitlines()[2:]
    assert row.split()[1:3] == ["0:02.20-0:03.00", "bars"]
    assert "one video" in ccdd("tag", model_path, video, shots, "--shots", shots, status=2).stderr


def test_a_bad_model_is_a_wrong_call(ccdd, video):
    result = ccdd("tag", video, video, status=2)
    assert result.stdout == "" and "not a model" in result.stderr


def test_without_the_extra_what_needs_it_says_how_to_get_it(ccdd_index, model, video, tmp_path, monkeypatch):
    for module in "sklearn", "scenedetect":
        monkeypatch.setitem(sys.modules, module, None)
    for command in ("concepts", "train", tmp_path, tmp_path / "model"), ("evaluate", "concepts", tmp_path):
        assert "pip install 'ccdd[concepts]'" in ccdd_index(*command, status=2).stderr
    with pytest.raises(ConceptError, match="pip install"):
        tag_file(model, video)
    assert len(tag_file(model, video, [ListedShot(0, 1, 1)]).shots) == 1


def test_nothing_else_imports_the_extra():
    modules = (
        "ccdd.cli, index_tools.cli, ccdd.concepts.tagging, ccdd.concepts.model_file, ccdd.concepts.references"
    )
    code = f"import sys, {modules}; print({{'sklearn', 'scenedetect'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_references_are_tagged_once_and_listed_best_first(ccdd_index, examples, model_path, video, tmp_path):
    index, sources = tmp_path / "index", tmp_path / "sources"
    sources.mkdir()
    shutil.copy(video, sources)
    for count, name in enumerate(["other", "gone", "changed"], 25):
        footage.write(sources / f"{name}.mp4", slides([("bars", 25), ("reeds", count)]))
    ccdd_index("add", index, sources, "--jobs", 1)
    assert "has no tags" in ccdd_index("concepts", "list", index, "reeds", status=2).stderr
    assert "no reference 'x'" in ccdd_index("concepts", "tag", index, model_path, "x", status=2).stderr

    (sources / "gone.mp4").replace(sources / "changed.mp4")
    result = ccdd_index("concepts", "tag", index, model_path, "--jobs", 1, status=1)
    assert result.stdout == "Tagged 5 shots of 2 references; 0 unchanged, 2 failed.\n"
    assert "is gone" in result.stderr and "has changed" in result.stderr

    result = ccdd_index("concepts", "list", index, "reeds", "--json")
    scores = [shot["score"] for shot in result.records]
    assert len(scores) == 5 and scores == sorted(scores, reverse=True) and "2 references" in result.stderr
    assert {(s["reference"], s["start"], s["end"]) for s in result.records[:2]} == {
        ("show", 0, 2),
        ("other", 1, 2),
    }
    assert ccdd_index("concepts", "list", index, "reeds", "--top", 1, "--json").records == result.records[:1]
    counts = ccdd_index("concepts", "list", index, "--json").records
    assert tuple(row["concept"] for row in counts) == CONCEPTS and counts[2]["shots"] == 2
    assert "bars, beams, reeds" in ccdd_index("concepts", "list", index, "reed", status=2).stderr
    ccdd_index("check", index)

    assert "1 unchanged" in ccdd_index("concepts", "tag", index, model_path, "show").stdout
    (tmp_path / "newer").write_bytes(model_file.to_bytes(train(examples, seed=1)))
    assert "3 shots of 1 reference" in ccdd_index("concepts", "tag", index, tmp_path / "newer", "show").stdout
    ccdd_index("remove", index, "show")
    assert "show" not in ccdd_index("concepts", "list", index, "reeds").stdout
