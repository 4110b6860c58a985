"""References that arrive after they aired, or while the feed runs."""

import os
from dataclasses import replace

import pytest

from ccdd.daemon import back_search, recent
from ccdd.daemon.config import Config, Feed
from ccdd.daemon.messages import AiringEnded, AiringStarted, Examined, FoundInPast, Notice
from ccdd.demo import footage
from ccdd.demo.sender import LOOPBACK, free_udp_port
from tests.daemon.broadcasting import FAST, indexed, send_bytes, serving, small, transport_stream
from tests.daemon.working import watched, working


@pytest.fixture(scope="module")
def adverts():
    long = small(footage.clip(91, 8))
    return {"long": long, "cut-down": long[:100], "late": small(footage.clip(92, 4))}


@pytest.fixture(scope="module")
def stream(tmp_path_factory, adverts):
    """18 s, with `late` from 2 s on and `long` from 8 s on."""
    other = small(footage.clip(93, 2))
    frames = other + adverts["late"] + other + adverts["long"] + other
    return transport_stream(footage.write(tmp_path_factory.mktemp("past") / "past.mp4", frames, options=FAST))


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(recent, "PARCEL_S", 3.0)
    return Config(indexed(tmp_path), state=tmp_path, back_search_s=600, back_search_bytes=10**8)


def parcels(config):
    return sorted((config.state / "recent" / "tv").glob(f"*{recent.SUFFIX}"))


def search_the_past(config, notices=()):
    searched = config.state / "recent" / "tv" / "searched"
    searched.unlink(missing_ok=True)
    with serving(b"") as address, working(config, Feed("tv", address)) as worker:
        worker.wait_until(searched.exists)
    assert [notice.text for notice in worker.told(Notice)] == list(notices)
    return worker.told(FoundInPast)


def test_a_new_reference_is_found_in_the_past_after_a_restart(config, stream, adverts):
    indexed(config.state, long=adverts["long"])
    (live,) = watched(config, stream).told(AiringEnded)
    indexed(config.state, late=adverts["late"], **{"cut-down": adverts["cut-down"]})
    # The cut-down's frames aired only as part of the long one, which has its record.
    (found,) = search_the_past(config)
    airing = found.airing
    assert (airing.reference, airing.faults, airing.every_frame_proved) == ("late", (), True)
    assert (airing.query_start, airing.query_end) == pytest.approx((2, 6), abs=0.1)
    assert found.evidence_jpeg.startswith(b"\xff\xd8")
    assert live.airing.reference == "long"


def test_lost_and_damaged_parcels_are_passed_over(config, stream, adverts):
    watched(config, stream)
    first, second, *_ = parcels(config)
    first.unlink()
    os.truncate(second, 1000)
    indexed(config.state, long=adverts["long"], late=adverts["late"])
    finds = search_the_past(config, ["back-search passed over 1 of its files, as missing or damaged."])
    assert [found.airing.reference for found in finds] == ["long"]


def test_a_reference_added_while_running_is_matched_both_live_and_in_the_past(
    config, stream, adverts, monkeypatch
):
    monkeypatch.setattr(back_search, "HANDOVER_S", 0.0)
    port = free_udp_port()
    with working(config, Feed("tv", f"udp://{LOOPBACK}:{port}", silence_s=60)) as worker:
        worker.wait_until(lambda: len(worker.told(Examined)) >= 8 or send_bytes(stream, port))
        indexed(config.state, late=adverts["late"])
        assert worker.await_told(FoundInPast)[0].airing.reference == "late"
        send_bytes(stream, port)
        assert worker.await_told(AiringStarted)[0].airing.reference == "late"


def test_the_past_is_bounded_by_size_and_by_age(config, stream):
    limit_bytes = len(stream) // 2
    watched(replace(config, back_search_bytes=limit_bytes), stream)
    assert 0 < sum(path.stat().st_size for path in parcels(config)) <= limit_bytes
    watched(replace(config, back_search_s=0), b"")
    assert not parcels(config)


def test_a_past_that_cannot_be_written_is_told_once_and_stops_nothing(config, stream, adverts):
    (config.state / "recent").write_text("a file, where a folder is needed")
    indexed(config.state, long=adverts["long"])
    worker = watched(config, stream)
    assert [ended.airing.reference for ended in worker.told(AiringEnded)] == ["long"]
    assert ["cannot be kept" in notice.text for notice in worker.told(Notice)] == [True]
