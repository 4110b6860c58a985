"""`ccdd serve` watches one channel by every protocol at once. The channel repeats one advert in real time."""

import contextlib
import json
import shutil
import subprocess
import sys
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import av
import pytest

from ccdd.demo import footage, sender
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.demo.sender import LOOPBACK
from tests.daemon import broadcasting

PATIENCE_S = 120
FILLER_S, ADVERT_S = 1, 4
DIRECT = {"udp": "host", "rtp": "host", "http": "host", "file": "host"}
RELAYED = {"rtsp": "stream", "rtmp": "host", "hls": "stream", "srt": "stream"}


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    """A folder with the channel's loop and the index of its advert."""
    folder = tmp_path_factory.mktemp("channel")
    advert = broadcasting.small(footage.clip(71, ADVERT_S))
    loop = broadcasting.small(footage.clip(72, FILLER_S)) + advert
    footage.write(folder / "loop.mp4", loop, options=broadcasting.FAST)
    broadcasting.indexed(folder, advert=advert)
    return folder


@pytest.fixture(scope="module")
def on_air(channel):
    """The daemon, and when the loop first began."""
    loop, stop, began_utc = channel / "loop.mp4", threading.Event(), time.time()

    def play(target, output_format, **options):
        arguments = loop, target, output_format, options, began_utc, stop
        (player := threading.Thread(target=broadcasting.play_in_loop, args=arguments)).start()
        stack.callback(player.join)

    class Streamer(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(OSError, av.FFmpegError):
                broadcasting.play_in_loop(loop, self.wfile, "mpegts", {"flush_packets": "1"}, began_utc, stop)

    with contextlib.ExitStack() as stack:
        udp_port, rtp_port = sender.free_udp_port(), broadcasting.free_rtp_port()
        feeds = {
            "udp": f"udp://{LOOPBACK}:{udp_port}",
            "rtp": f"rtp://{LOOPBACK}:{rtp_port}",
            "http": stack.enter_context(broadcasting.http_server(Streamer)) + "/tv.ts",
            "file": str(loop),
        }
        if shutil.which("mediamtx"):
            ports = stack.enter_context(broadcasting.mediamtx(channel))
            feeds |= {
                "rtsp": f"rtsp://{LOOPBACK}:{ports['rtsp']}/tv",
                "rtmp": f"rtmp://{LOOPBACK}:{ports['rtmp']}/tv",
                "hls": f"http://{LOOPBACK}:{ports['hls']}/tv/index.m3u8",
                "srt": f"rtsp://{LOOPBACK}:{ports['rtsp']}/relayed",
            }
            play(feeds["rtmp"], "flv")
        play(sender.udp_url(udp_port), "mpegts")
        play(f"{feeds['rtp']}?localaddr={LOOPBACK}", "rtp_mpegts")
        stack.callback(stop.set)
        daemon = stack.enter_context(DaemonProcess(channel / "index", feeds))
        daemon.wait_until_ready()
        yield daemon, began_utc


@pytest.mark.parametrize(("feed", "clock"), (DIRECT | RELAYED).items())
def test_an_advert_is_recorded_whole_and_on_time(on_air, feed, clock):
    broadcasting.require(feed in DIRECT or shutil.which("mediamtx"), "mediamtx on PATH (conda-forge has it)")
    daemon, began_utc = on_air

    def whole_records():
        ended = (event for event in daemon.events if (event["type"], event["feed"]) == ("copy.ended", feed))
        return [record for record in ended if record["share"] > 0.95 and record["clock"] == clock]

    assert daemon.wait_until(whole_records, PATIENCE_S), (daemon.log, daemon.events)
    record = whole_records()[0]
    start_utc, end_utc = (datetime.fromisoformat(record[edge]).timestamp() for edge in ("start", "end"))
    assert (record["reference"], record["faults"], record["every_frame_proved"]) == ("advert", [], True)
    assert end_utc - start_utc == pytest.approx(ADVERT_S, abs=0.2)
    if feed != "file":
        assert (start_utc - began_utc) % (FILLER_S + ADVERT_S) == pytest.approx(FILLER_S + 0.5, abs=1.5)


@pytest.mark.parametrize("scheme", ["udp", "rtp"])
def test_multicast_in_a_network_namespace_of_its_own(channel, scheme):
    isolated = ["unshare", "--user", "--map-root-user", "--net"]
    has_tools = shutil.which("unshare") and shutil.which("ip")
    may_isolate = has_tools and subprocess.run([*isolated, "true"], capture_output=True).returncode == 0
    broadcasting.require(may_isolate, "unshare, ip and the right to make a network namespace")
    routed = 'ip link set lo up multicast on && ip route add 239.0.0.0/8 dev lo && exec "$@"'
    script = [sys.executable, "-m", "tests.daemon.multicast", scheme, channel / "loop.mp4"]
    result = subprocess.run(
        [*isolated, "sh", "-c", routed, "sh", *script],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {"codec": "h264", "width": 320, "pictures": footage.FPS}
