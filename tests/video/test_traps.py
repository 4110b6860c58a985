"""What PyAV would do unasked. Traps that an odd file or a feed shows are tested with those."""

import socket
import ssl
import struct
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import pytest

from ccdd.errors import UnreadableVideoError
from ccdd.matching.scan import scan_file
from ccdd.matching.searcher import IndexSearcher
from ccdd.pool import PATIENCE_VARIABLE
from ccdd.video.decoder import all_frames
from ccdd.video.limits import LimitExceededError, Limits
from ccdd.video.probe import Header, probe
from ccdd.video.source import open_feed, open_file
from ccdd.workers import run_jobs
from tests.programs import require_program
from tests.video.odd_files import FPS, MJPEG, SECONDS, VP9, encode, with_hole


@pytest.fixture(scope="module")
def searcher(index):
    with IndexSearcher(index) as searcher:
        yield searcher


def saved(folder, data, name="upload.mp4"):
    (folder / name).write_bytes(data)
    return folder / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("upload.mp4", "ffconcat version 1.0\nfile other.ts\n"),
        ("upload.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_opens_no_other_file(tmp_path, name, text):
    saved(tmp_path, encode("mpegts", numbers=range(FPS)), "other.ts")
    path = saved(tmp_path, text.encode(), name)
    with av.open(path) as unguarded:
        assert unguarded.streams.video
    with pytest.raises(UnreadableVideoError):
        open_file(path)


def test_a_playlist_opens_no_address(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        text = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        with pytest.raises(UnreadableVideoError):
            open_file(saved(tmp_path, text.encode(), "upload.m3u8"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_text_is_not_rendered_as_video(tmp_path):
    with pytest.raises(UnreadableVideoError):
        open_file(saved(tmp_path, b"A line of notes.\n" * 2000, "notes.txt"))


def test_a_feeds_error_holds_no_secret():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UnreadableVideoError) as raised:
        open_feed(f"http://user:hunter2@127.0.0.1:{silent.getsockname()[1]}/a.ts?token=hunter2", 0.2)
    assert "hunter2" not in repr(raised.value)
    assert raised.value.__suppress_context__
    assert raised.value.__cause__ is None


def test_decoding_goes_on_after_a_damaged_packet(tmp_path):
    path = saved(tmp_path, with_hole(encode("mp4")))
    with av.open(path) as unguarded, pytest.raises(av.FFmpegError):
        list(unguarded.decode(video=0))
    with open_file(path) as source:
        assert max(frame.time_s for frame in all_frames(source)) == pytest.approx(SECONDS - 1 / FPS)
        assert source.damaged_packets


def test_the_header_is_read_without_decoding(tmp_path):
    assert probe(saved(tmp_path, encode("matroska"))) == Header(
        "matroska,webm", "h264", 320, 180, FPS, SECONDS, 1
    )


@pytest.mark.parametrize(("container", "how"), [("mp4", {}), ("mpegts", {}), ("avi", MJPEG), ("webm", VP9)])
def test_a_large_picture_is_a_refusal_and_no_damage(tmp_path, searcher, container, how):
    path = saved(tmp_path, encode(container, numbers=range(2), size_px=(1000, 1000), **how))
    scan = scan_file(searcher, path, limits=Limits(max_pixels=100_000))
    assert (scan.outcome, scan.limit) == ("unreadable", "pixels")
    assert "1000×1000" in scan.error
    assert scan_file(searcher, path, limits=Limits(max_pixels=1000 * 1000)).outcome == "inconclusive"


def test_a_small_file_that_declares_a_huge_picture_is_refused(tmp_path):
    data = encode("gif", codec="gif", options={}, pixels="rgb8", numbers=range(2))
    with pytest.raises(LimitExceededError, match="60000×60000"):
        probe(saved(tmp_path, data[:6] + struct.pack("<2H", 60_000, 60_000) + data[10:]))


def test_a_picture_that_grows_past_the_limit_is_not_decoded(tmp_path):
    data = encode("mpegts") + encode("mpegts", numbers=range(3), size_px=(1000, 1000))
    with open_file(saved(tmp_path, data), limits=Limits(max_pixels=100_000)) as source:
        assert {frame.stored.width for frame in all_frames(source)} == {320}
        assert not source.complete


@pytest.mark.parametrize("container", ["mp4", "h264"])
def test_the_length_is_limited_whether_or_not_the_header_states_it(tmp_path, searcher, container):
    path = saved(tmp_path, encode(container), f"upload.{container}")
    assert scan_file(searcher, path, limits=Limits(max_seconds=5)).limit == "seconds"
    assert scan_file(searcher, path, limits=Limits(max_seconds=SECONDS)).outcome == "match"


def test_progress_rises_to_one_and_can_end_the_scan(tmp_path, searcher):
    path, shares = saved(tmp_path, encode("h264"), "a.h264"), []
    scan_file(searcher, path, on_progress=shares.append)
    assert len(set(shares)) > 3
    assert (np.diff(shares) >= 0).all()
    assert shares[-1] == 1
    with pytest.raises(ZeroDivisionError):
        scan_file(searcher, path, on_progress=lambda _: 1 / 0)


def test_the_wheel_has_no_srt_or_dash_input():
    """The manual sends such feeds through a relay. If this fails, they can be read directly."""
    with pytest.raises(av.error.ProtocolNotFoundError):
        av.open("srt://127.0.0.1:0")
    with pytest.raises(ValueError, match="dash"):
        av.ContainerFormat("dash", "r")


def test_an_untrusted_certificate_is_refused(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout {key} -out {certificate}"
    subprocess.run([require_program("openssl"), *request.split()], check=True, capture_output=True)
    saved(tmp_path, encode("mpegts", numbers=range(FPS)), "a.ts")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/a.ts"
        try:
            av.open(url, options={"tls_verify": "0"}).close()
            with pytest.raises(UnreadableVideoError):
                open_feed(url, 30)
        finally:
            server.shutdown()


def test_a_blocked_read_is_ended_with_its_process(monkeypatch):
    monkeypatch.setenv(PATIENCE_VARIABLE, "5")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/a.ts"
        causes = run_jobs(partial(open_feed, timeout_s=600), [url], 1, on_failure=lambda _, cause: cause)
        assert list(causes) == ["the decoder hung on it for 5 s"]
