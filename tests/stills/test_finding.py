"""From a picture to where it comes from."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from ccdd.cli import app
from ccdd.cluster.opening import open_library, open_searcher
from ccdd.demo import footage
from ccdd.errors import UnusableIndexError
from ccdd.features.palette import palette
from ccdd.index.checking import faults_of
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from ccdd.matching.maps import Proxy, ProxyCache
from ccdd.matching.placement import project
from ccdd.stills.album import cosines
from ccdd.stills.finding import find_picture
from ccdd.stills.survey import likeliest_crops
from ccdd.video.photo import to_grey
from tests.stills.painting import from_the_side, photo, save, thumbnail, with_logo


@pytest.fixture
def find(album, tmp_path):
    def find(rgb, index=album, stores=None, top=10):
        path = save(tmp_path / "query.jpg", rgb, quality=50)
        with open_searcher(index) as searcher:
            return find_picture(searcher, stores or open_library(index), path, "query", top)

    return find


def verified(finding):
    return [result.reference for result in finding.results if result.verified]


def test_a_photo_is_a_sound_reference_of_no_duration(album):
    reference = open_library(album).reference("p0")
    assert (reference.seconds, reference.is_photo, reference.keyframe_count) == (0, True, 1)
    assert not list(faults_of(album))


@pytest.mark.parametrize(
    "edit",
    [
        lambda rgb: rgb,
        thumbnail,
        np.rot90,
        with_logo,
        lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY),
        lambda rgb: from_the_side(rgb, 0.3),
        lambda rgb: next(footage.inset([rgb], [photo(98)], scale=0.5)),
    ],
)
def test_an_edited_photo_is_verified_and_no_other(find, edit):
    finding = find(edit(photo(4)))
    first, *rest = finding.results
    assert (finding.outcome, verified(finding), first.time, first.mirrored) == ("match", ["p4"], 0, False)
    assert len(rest) == 9
    assert 1 >= first.score >= 0.5 > rest[0].score >= rest[-1].score >= 0


@pytest.mark.parametrize("time_s", [0.8, 5.6, 10.28])
def test_a_mirrored_screenshot_gives_its_moment(find, time_s):
    *_, frame = footage.clip(2, time_s + 1 / footage.FPS)
    first = find(thumbnail(frame)[:, ::-1]).results[0]
    assert (first.reference, first.verified, first.mirrored) == ("beta", True, True)
    assert first.time == pytest.approx(time_s, abs=0.15)


def test_a_crop_is_placed_without_points(album):
    *_, frame = footage.clip(2, 7)
    with open_searcher(album) as searcher:
        proxy = Proxy(ProxyCache(searcher), searcher.reference("beta"))
        crop = likeliest_crops(proxy, to_grey(frame)[40:290, 200:600], [1.0])[0]
    assert proxy.middle_s(crop.frame) == pytest.approx(7, abs=0.2)
    corners = project(np.linalg.inv(crop.placement), np.array([[0.0, 0], [1, 1]])) * (640, 360)
    np.testing.assert_allclose(corners, [[200, 40], [600, 290]], atol=20)


@pytest.mark.parametrize("stranger", [photo(97), np.zeros_like(photo(0))])
def test_a_shared_logo_is_never_verified(find, stranger):
    finding = find(with_logo(stranger))
    assert "marked" in [result.reference for result in finding.results]
    assert (finding.outcome, verified(finding)) == ("similar", [])


def test_another_take_on_the_same_set_is_not_verified(find):
    finding = find(next(footage.shot(20_000, 77, 1)))
    assert (finding.results[0].reference, verified(finding)) == ("beta", [])


def test_a_blank_picture_is_not_called_unknown(find):
    assert find(np.zeros_like(photo(0))).outcome == "inconclusive"


def test_a_lost_part_of_the_index_is_told(find):
    class Lost:
        def read_all(self, _function):
            raise UnusableIndexError("A shard is lost.")

    finding = find(photo(97), stores=Lost())
    assert (finding.outcome, finding.error) == ("inconclusive", "A shard is lost.")


def test_changes_to_the_index_show_at_once(find, album, tmp_path):
    index = shutil.copytree(album, tmp_path / "index")
    library = open_library(index)
    assert verified(find(photo(1), index, library)) == ["p1"]
    library.relabel("p1", lambda labels: replace(labels, disabled=True))
    library.remove(["p2"])
    found = {result.reference for n in (1, 2) for result in find(photo(n), index, library, 99).results}
    assert "p3" in found
    assert not found & {"p1", "p2"}
    library.relabel("beta", lambda labels: replace(labels, excluded_s=((0.0, 2.0),)))
    assert not verified(find(next(footage.clip(2, 1)), index, library))


def test_colour_tells_apart_what_has_the_same_points(find, tmp_path):
    grey = cv2.cvtColor(photo(0), cv2.COLOR_RGB2GRAY)[..., None]
    tints = {"blue": (0.3, 0.6, 1), "green": (0.3, 1, 0.3), "red": (1, 0.4, 0.3)}
    tinted = {name: (grey * tint).astype(np.uint8) for name, tint in tints.items()}
    store = create_store(tmp_path / "index")
    list(add_files(store, [save(tmp_path / f"{name}.png", rgb) for name, rgb in tinted.items()]))
    for name, rgb in tinted.items():
        assert find(thumbnail(rgb), store.path).results[0].reference == name


def test_cosines_of_palettes_match_numpy():
    palettes = np.array([palette(photo(number)) for number in range(4)])
    units = palettes / np.linalg.norm(palettes, axis=1, keepdims=True)
    np.testing.assert_allclose(cosines(palettes, palettes[1]), units @ units[1], rtol=1e-5)


def test_the_command_prints_a_line_for_each_picture_in_order(album, photos, references, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(photos[0].read_bytes()[:3000])
    queries = [photos[5], tmp_path / "absent.png", references / "alpha.mp4", tmp_path / "cut.jpg", photos[1]]
    arguments = ["find", str(album), *map(str, queries), "--top", "3", "--jobs", "2"]
    result = CliRunner().invoke(app, [*arguments, "--json"])
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 1
    assert [line["query"] for line in lines] == list(map(str, queries))
    assert [line["outcome"] for line in lines] == ["match", *["unreadable"] * 3, "match"]
    assert [len(line["results"]) for line in lines] == [3, 0, 0, 0, 3]
    assert lines[0]["results"][0].items() >= {"reference": "p5", "time": 0, "verified": True}.items()
    table = CliRunner().invoke(app, arguments).stdout
    assert table.count("verified") == 2
    assert "not a JPEG, PNG or WebP" in table


def test_a_missing_index_is_a_wrong_call(photos, tmp_path):
    result = CliRunner().invoke(app, ["find", str(tmp_path / "absent"), str(photos[0])])
    assert result.exit_code == 2
    assert "no index" in result.stderr
