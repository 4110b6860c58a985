"""A worker against streams that misbehave. They are sent much faster than real time."""

import functools
import socket
import time
from datetime import UTC, datetime, timedelta
from http.server import SimpleHTTPRequestHandler

import av
import numpy as np
import pytest

from ccdd.daemon.config import Config, Feed
from ccdd.daemon.messages import AiringEnded, Disconnected, Examined, PictureChanged, Progress, Skipped
from ccdd.demo import footage
from ccdd.demo.sender import LOOPBACK, free_udp_port
from tests.daemon import broadcasting
from tests.daemon.broadcasting import FAST, send_bytes, serving, small, transport_stream
from tests.daemon.working import watched, working

SILENCE_S = 1.5
WRAP_FRAME = 2**33 // broadcasting.TICKS_PER_FRAME


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Encodes of 1 s of other video, the first 4 s of alpha, and another second; and one without alpha."""
    folder, other = tmp_path_factory.mktemp("clips"), list(footage.clip(80, 1))
    frames = [*other, *footage.clip(1, 4), *other]
    return {
        "h264": footage.write(folder / "h264.mp4", small(frames), options=FAST),
        "larger": footage.write(folder / "larger.mp4", small(frames, (384, 288)), options=FAST),
        "mpeg2": footage.write(folder / "mpeg2.ts", small(frames), codec="mpeg2video", options={"b": "1M"}),
        "other": footage.write(folder / "other.mp4", small(other) * 6, options=FAST),
    }


@pytest.fixture
def config(index, tmp_path):
    return Config(index, state=tmp_path, back_search_s=0)


def aired(worker):
    airings = (ended.airing for ended in worker.told(AiringEnded))
    return [(airing.reference, round(airing.reference_end - airing.reference_start)) for airing in airings]


def test_a_udp_feed_that_is_absent_then_comes_stops_and_comes_again(config, clips):
    port, stream = free_udp_port(), transport_stream(clips["h264"])
    with working(config, Feed("tv", f"udp://{LOOPBACK}:{port}", SILENCE_S)) as worker:
        assert worker.await_told(Disconnected)[0].reason == "no video for 1.5 s"
        # A sender cannot know when the port is listened on again, so it goes on until it is heard.
        while len(aired(worker)) < 2:
            send_bytes(stream, port)
            worker.await_told(Disconnected, len(worker.told(Disconnected)) + 1)
    assert {reference for reference, _ in aired(worker)} == {"alpha"}
    assert {down.reason for down in worker.told(Disconnected)} == {"no video for 1.5 s"}


def test_a_server_that_accepts_and_stays_silent_is_given_up(config):
    with socket.create_server((LOOPBACK, 0)) as server:
        feed = Feed("mute", f"tcp://{LOOPBACK}:{server.getsockname()[1]}", silence_s=0.3)
        with working(config, feed) as worker:
            assert {down.reason for down in worker.await_told(Disconnected, 2)} == {"no video for 0.3 s"}


def test_a_wrap_a_change_of_size_and_jumps_of_the_clock_lose_nothing(config, clips):
    parts = [("h264", WRAP_FRAME - 100), ("larger", 90_000), ("h264", 0)]
    worker = watched(config, b"".join(transport_stream(clips[name], first) for name, first in parts))
    assert aired(worker) == [("alpha", 4)] * 3
    airings = [ended.airing for ended in worker.told(AiringEnded)]
    assert [airing.query_start for airing in airings] == pytest.approx([1, 7, 13], abs=0.2)
    assert not (worker.told(Skipped) or any(airing.faults for airing in airings))
    covered = worker.told(Examined)
    assert [part.from_utc for part in covered[1:]] == [part.until_utc for part in covered[:-1]]


def test_a_change_of_codec_within_a_connection_is_recovered(config, clips):
    port, before, after = free_udp_port(), transport_stream(clips["other"]), transport_stream(clips["mpeg2"])
    with working(config, Feed("tv", f"udp://{LOOPBACK}:{port}", silence_s=10)) as worker:
        worker.wait_until(lambda: send_bytes(before, port) or worker.told(Examined))
        worker.wait_until(lambda: send_bytes(after, port) or worker.told(AiringEnded))
    assert worker.told(Disconnected)[0].reason == "it changed codec"
    assert aired(worker)[0][0] == "alpha"


def test_one_programme_of_a_multiplex(config, clips):
    multiplex = broadcasting.multiplex([clips["larger"], clips["other"], clips["h264"]])
    other = watched(config, multiplex, programme=2)
    assert other.told(Examined) and not aired(other)
    assert aired(watched(config, multiplex, programme=3)) == [("alpha", 4)]
    assert watched(config, multiplex, programme=7).told(Disconnected)[0].reason == (
        "it has no programme 7 (it has 1, 2, 3)"
    )


def test_black_and_frozen_picture_are_states(config, tmp_path):
    moving = small(footage.clip(81, 2))
    frames = moving + [np.zeros_like(moving[0])] * 150 + moving + [moving[-1]] * 250 + moving
    worker = watched(config, transport_stream(footage.write(tmp_path / "faulty.mp4", frames, options=FAST)))
    changes = worker.told(PictureChanged)
    assert [change.state for change in changes] == ["black", "normal", "frozen", "normal"]
    since_s = [change.since_utc - changes[0].since_utc for change in changes]
    assert since_s == pytest.approx([0, 6, 8, 18], abs=2.1)


def test_lost_signal_is_counted_and_listed(config, clips, tmp_path):
    with av.open(str(path := tmp_path / "holed.ts"), "w") as output:
        packets = broadcasting.stamped(clips["h264"], broadcasting.add_stream_like(clips["h264"], output))
        output.mux([packet for number, packet in enumerate(packets) if not 75 <= number < 100])
    worker = watched(config, path.read_bytes())
    (skipped,), (ended,) = worker.told(Skipped), worker.told(AiringEnded)
    assert (skipped.reason, skipped.end_utc - skipped.start_utc) == ("signal lost", pytest.approx(1, abs=0.1))
    assert [(fault.kind, round(fault.reference_start)) for fault in ended.airing.faults] == [("unseen", 2)]


def test_a_worker_that_cannot_keep_up_skips_ahead_and_says_so(config, clips):
    stream = transport_stream(clips["other"]) * 5
    with (
        serving(stream) as address,
        working(config, Feed("tv", address), go=False, longest_lag_s=-1) as worker,
    ):
        # Meanwhile, packets pile up in the backlog.
        worker.await_told(Progress, 4)
        worker.says_go.set()
        worker.await_told(Disconnected)
    skipped_s = sum(
        skip.end_utc - skip.start_utc for skip in worker.told(Skipped) if skip.reason == "overload"
    )
    assert skipped_s > 1
    assert skipped_s + sum(progress.video_s for progress in worker.told(Progress)) == pytest.approx(
        30, abs=1.5
    )


def test_hls_segments_are_dated_by_the_playlist_and_not_examined_twice(config, clips, tmp_path):
    (tmp_path / "0.ts").write_bytes(transport_stream(clips["h264"]))
    (tmp_path / "1.ts").write_bytes(transport_stream(clips["larger"], 150))

    began = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=12)
    header = f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXT-X-PROGRAM-DATE-TIME:{began.isoformat()}\n"

    def publish(count):
        segments = "".join(f"#EXTINF:6,\n{number}.ts\n" for number in range(count))
        (tmp_path / "next").write_text(f"{header}{segments}#EXT-X-ENDLIST\n")
        (tmp_path / "next").replace(tmp_path / "tv.m3u8")

    class Files(SimpleHTTPRequestHandler):
        __init__ = functools.partialmethod(SimpleHTTPRequestHandler.__init__, directory=tmp_path)

    publish(1)
    with (
        broadcasting.http_server(Files) as address,
        working(config, Feed("tv", f"{address}/tv.m3u8")) as worker,
    ):
        worker.await_told(Disconnected, 2)
        assert aired(worker) == [("alpha", 4)]
        publish(2)
        worker.await_told(AiringEnded, 2)
        worker.await_told(Disconnected, len(worker.told(Disconnected)) + 1)
    assert sum(progress.packets for progress in worker.told(Progress)) == 300
    dated = [
        (ended.airing.clock, ended.airing.start_utc - began.timestamp()) for ended in worker.told(AiringEnded)
    ]
    assert dated == [("stream", pytest.approx(1, abs=0.05)), ("stream", pytest.approx(7, abs=0.05))]


def test_a_file_is_played_once_and_no_faster_than_real_time(config, tmp_path):
    path, began_at_s = footage.write(tmp_path / "short.mp4", small(footage.clip(1, 1))), time.monotonic()
    with working(config, Feed("trial", path, silence_s=float("inf"))) as worker:
        assert [down.reason for down in worker.await_told(Disconnected)] == ["the stream ended"]
    assert time.monotonic() - began_at_s > 0.9
    assert sum(progress.packets for progress in worker.told(Progress)) == footage.FPS
