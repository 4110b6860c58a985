"""A reference photo in a video: in a file, and on a feed."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ccdd.airings.events import AiringEnded
from ccdd.airings.record import ClockReading
from ccdd.airings.tracker import Tracker
from ccdd.cluster.opening import open_searcher
from ccdd.daemon.journal import repeats
from ccdd.demo import footage
from ccdd.demo.footage import FPS
from ccdd.matching.detector import Detector
from ccdd.matching.scan import scan_file
from ccdd.video.source import open_file
from ccdd.video.tape import Tape
from tests.benchmarks.photos_on_air import shown
from tests.stills.painting import from_the_side, photo

FAST = {"preset": "ultrafast", "crf": "24", "g": "50"}
GAP = list(footage.clip(90, 1))


def programme(path, *parts):
    frames = itertools.chain(GAP, *(itertools.chain(part, GAP) for part in parts))
    return footage.write(path, frames, options=FAST)


def copies(album, path):
    with open_searcher(album) as searcher:
        return scan_file(searcher, path).copies


def test_a_photo_is_found_however_television_shows_it(album, tmp_path):
    ways, rng = ("pillarbox", "zoom and graphics", "pan", "inset"), np.random.default_rng(0)
    parts = [shown(photo(number), way, 3, GAP[0], rng) for number, way in enumerate(ways)]
    found = copies(album, programme(tmp_path / "news.mp4", *parts))
    assert [(copy.reference, copy.query_start, copy.query_end) for copy in found] == [
        (f"p{n}", pytest.approx(1 + 4 * n, abs=0.1), pytest.approx(4 + 4 * n, abs=0.1)) for n in range(4)
    ]
    assert {(copy.reference_start, copy.reference_end, copy.speed) for copy in found} == {(0, 0, 1)}
    later = found[0].spanning(2, 3)
    assert (later.reference_start, later.reference_end) == (0, 0)


def test_its_subject_is_not_the_photo(album, tmp_path):
    live = footage.shot(500, 500, 3)
    changed = cv2.circle(photo(1).copy(), (320, 150), 45, (250, 250, 250), -1)
    parts = [live, [changed] * 3 * FPS, [from_the_side(photo(2), 0.4)] * 3 * FPS, [photo(3)] * FPS]
    assert copies(album, programme(tmp_path / "others.mp4", *parts)) == ()


def test_a_photo_on_a_feed_is_one_whole_airing(album, tmp_path):
    path = programme(tmp_path / "feed.ts", [photo(0)] * 13 * FPS, [photo(0)] * 3 * FPS)
    with open_file(path) as source, open_searcher(album) as searcher:
        tape = Tape(source)
        detector, events = Detector(searcher, tape), []
        clock = lambda _: ClockReading(0.0, "host")  # noqa: E731
        tracker = Tracker(searcher, searcher.reference, tape, clock, itertools.count())
        for keyframe in tape.keyframes():
            events += tracker.advance(detector.push(keyframe), detector.open_copies(), keyframe.time_s)
        events += tracker.finish(detector.finish(), source.end_s)
    ended = [event for event in events if isinstance(event, AiringEnded)]
    assert [(end.airing.query_start, end.airing.query_end) for end in ended] == [(1, 14), (15, 18)]
    for end in ended:
        assert (end.airing.reference, end.airing.share, end.airing.faults) == ("p0", 1, ())
        assert end.evidence_jpeg and not end.interrupted
    first, second = (end.airing for end in ended)
    seen_again = replace(first, start_utc=9.0, end_utc=14.5)
    assert repeats.is_same_airing(first, seen_again, 2)
    assert not repeats.is_same_airing(first, second, 30)
    assert repeats.merged(first, seen_again) == replace(first, end_utc=14.5, query_end=14.5)
