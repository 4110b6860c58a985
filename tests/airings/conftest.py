"""A small advertiser's library, and a feed that is watched from a file."""

import itertools

import cv2
import numpy as np
import pytest

from ccdd.airings.events import AiringEnded, AiringStarted, AiringWithdrawn
from ccdd.airings.record import ClockReading
from ccdd.airings.tracker import Tracker
from ccdd.daemon.relay import Coding, Relay
from ccdd.demo import footage
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files
from ccdd.matching.detector import Detector
from ccdd.matching.searcher import IndexSearcher
from ccdd.video.source import open_file
from ccdd.video.tape import Tape

SIZE_PX = (320, 180)
FAST = {"preset": "ultrafast", "crf": "24", "g": "25"}
ZERO_UTC = 1_800_000_000.0


class Reel(list):
    """Frames that can be cut by seconds and joined."""

    @classmethod
    def rendered(cls, seed, seconds):
        return cls(cv2.resize(f, SIZE_PX, interpolation=cv2.INTER_AREA) for f in footage.clip(seed, seconds))

    def cut(self, start_s, end_s=1e6):
        return Reel(self[round(start_s * footage.FPS) : round(end_s * footage.FPS)])

    def __add__(self, other):
        return Reel([*self, *other])

    def priced(self, text):
        """With a price tag during its last two seconds."""
        tagged = Reel(frame.copy() for frame in self.cut(len(self) / footage.FPS - 2))
        for frame in tagged:
            frame[130:170, 190:300] = 255
            cv2.putText(frame, text, (196, 162), cv2.FONT_HERSHEY_SIMPLEX, 1.0, (0, 0, 0), 3)
        return Reel(self[: -len(tagged)]) + tagged


@pytest.fixture(scope="session")
def reels():
    long, offer, tour = Reel.rendered(61, 12), Reel.rendered(62, 5), Reel.rendered(63, 6)
    return {
        "long": long,
        "cut-down": long.cut(0, 3) + long.cut(9),
        "offer-19": offer.priced("19.99"),
        "offer-24": offer.priced("24.50"),
        "tour": tour,
        "tour-short": tour.cut(0, 4),
        "slide": Reel(Reel.rendered(65, 0.04) * 3 * footage.FPS),
        "unindexed offer": offer.priced("87.13"),
        "programme": Reel.rendered(64, 4),
        "black": Reel([np.zeros_like(long[0])] * footage.FPS),
    }


@pytest.fixture(scope="session")
def adverts(tmp_path_factory, reels):
    folder = tmp_path_factory.mktemp("adverts")
    store = create_store(folder / "index")
    names = ["long", "cut-down", "offer-19", "offer-24", "tour", "tour-short", "slide"]
    paths = [footage.write(folder / f"{name}.mp4", reels[name], options=FAST) for name in names]
    assert {addition.outcome for path in paths for addition in add_files(store, [path])} == {"added"}
    return store.path


@pytest.fixture
def watch(adverts, tmp_path):
    """The `AiringEnded` events of a feed. Every alert must be closed, and none withdrawn."""

    def watch(frames, lost_s=(0, 0)):
        path = footage.write(tmp_path / "feed.ts", frames, options=FAST)
        with open_file(path) as file, IndexSearcher(adverts) as searcher:
            arriving = (
                packet for packet in file.packets() if not lost_s[0] <= packet.time_s < lost_s[1] - 0.01
            )
            source = Relay(Coding.of(file), file.stream.codec_context, arriving)
            tape = Tape(source)
            detector, find_reference = Detector(searcher, tape), searcher.reference
            tracker = Tracker(
                searcher, find_reference, tape, lambda _: ClockReading(ZERO_UTC, "host"), itertools.count()
            )
            tracker.note_gap(*lost_s)
            events = []
            for keyframe in tape.keyframes():
                events += tracker.advance(detector.push(keyframe), detector.open_copies(), keyframe.time_s)
            events += tracker.finish(detector.finish(), source.end_s)
        started, ended, withdrawn = (
            [event for event in events if isinstance(event, kind)]
            for kind in (AiringStarted, AiringEnded, AiringWithdrawn)
        )
        assert sorted(event.number for event in started) == sorted(event.number for event in ended)
        assert not withdrawn
        assert all(
            event.airing.start_utc == pytest.approx(ZERO_UTC + event.airing.query_start, abs=2e-3)
            for event in ended
        )
        return sorted(ended, key=lambda event: event.airing.query_start)

    return watch
