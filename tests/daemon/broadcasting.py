"""Senders and servers for the tests of feeds. All of them stay on loopback."""

import contextlib
import io
import itertools
import json
import os
import socket
import subprocess
import threading
import time
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import pytest

from ccdd.daemon.child import die_with_parent
from ccdd.demo import footage
from ccdd.demo.sender import DATAGRAM_BYTES, LOOPBACK, free_udp_port
from ccdd.index.store import create_store
from ccdd.ingest.adding import add_files

TS_BYTES = 188
TICKS_PER_FRAME = 90_000 // footage.FPS
FAST = {"preset": "superfast", "crf": "26", "g": "25", "sc_threshold": "0"}


def small(frames, size_px=(320, 180)):
    return [cv2.resize(frame, size_px, interpolation=cv2.INTER_AREA) for frame in frames]


def indexed(folder, **references):
    """Add these frames to the index in this folder, each under its name."""
    store = create_store(folder / "index")
    for name, frames in references.items():
        path = footage.write(folder / f"{name}.mp4", frames, options=FAST)
        assert [addition.outcome for addition in add_files(store, [path])] == ["added"]
    return store.path


def free_rtp_port():
    """RTCP takes the port above it."""
    while True:
        port = free_udp_port() & ~1
        with contextlib.ExitStack() as probes, contextlib.suppress(OSError):
            for number in (port, port + 1):
                probes.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((LOOPBACK, number))
            return port


def stamped(path, stream, first_frame=0):
    """The file's packets for this output stream, with stamps that begin at `first_frame`."""
    with av.open(str(path)) as recording:
        video = recording.streams.video[0]
        for number, packet in enumerate(packet for packet in recording.demux(video) if packet.size):
            lead = round((packet.pts - packet.dts) * packet.time_base * 90_000)
            packet.dts = (first_frame + number) * TICKS_PER_FRAME
            packet.pts, packet.duration = packet.dts + lead, TICKS_PER_FRAME
            packet.time_base, packet.stream = Fraction(1, 90_000), stream
            yield packet


def add_stream_like(path, output):
    with av.open(str(path)) as recording:
        return output.add_stream_from_template(recording.streams.video[0])


def play_in_loop(path, target, output_format, options, began_utc, stop):
    """In real time, as if since `began_utc`: the file begins anew at each multiple of its length."""
    with av.open(target, "w", format=output_format, options=options) as output:
        stream, frame = add_stream_like(path, output), 0
        joined_utc = time.time()
        while not stop.is_set():
            for packet in stamped(path, stream, frame):
                due_utc, frame = began_utc + frame / footage.FPS, frame + 1
                if due_utc >= joined_utc and not stop.wait(due_utc - time.time()):
                    output.mux(packet)


def transport_stream(path, first_frame=0, **options):
    """The file as MPEG-TS bytes. The options are those of FFmpeg's muxer."""
    with av.open(buffer := io.BytesIO(), "w", format="mpegts", options=options) as output:
        output.mux(list(stamped(path, add_stream_like(path, output), first_frame)))
    return buffer.getvalue()


def multiplex(paths):
    """One transport stream whose programmes 1, 2, ... are these files."""
    placed, table = [], b""
    for number, path in enumerate(paths, 1):
        pids = {"mpegts_pmt_start_pid": str(0x1000 + number), "mpegts_start_pid": str(0x100 * number)}
        single = transport_stream(path, mpegts_service_id=str(number), **pids)
        placed += [(at / len(single), single[at : at + TS_BYTES]) for at in range(0, len(single), TS_BYTES)]
        table += number.to_bytes(2) + (0xF000 + number).to_bytes(2)
    section = b"\0" + (0xB009 + len(table)).to_bytes(2) + b"\0\1\xc1\0\0" + table
    section += _mpeg_crc(section).to_bytes(4)
    association = (b"\0" + section).ljust(TS_BYTES - 4, b"\xff")
    packets = (packet for _, packet in sorted(placed, key=lambda one: one[0]))
    return b"".join(packet[:4] + association if packet[1:3] == b"\x40\0" else packet for packet in packets)


def _mpeg_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1) ^ (0x104C11DB7 if crc >> 31 else 0)
    return crc


def send_bytes(data, port, host=LOOPBACK):
    """Much faster than real time, but slowly enough for a small socket buffer."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.bind((LOOPBACK, 0))
        for count, at in enumerate(range(0, len(data), DATAGRAM_BYTES)):
            sender.sendto(data[at : at + DATAGRAM_BYTES], (host, port))
            if count % 8 == 0:
                time.sleep(0.005)


@contextlib.contextmanager
def http_server(handler):
    """Gives its address."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer((LOOPBACK, 0), quiet) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()


def serving(data):
    """An HTTP server that sends these bytes to its first client, and refuses the others."""
    bodies = [data]

    class Once(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if bodies else 503)
            self.end_headers()
            self.wfile.write(bodies.pop() if bodies else b"")

    return http_server(Once)


def require(is_there, what):
    """In CI, what is missing fails the test."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


@contextlib.contextmanager
def mediamtx(folder):
    """Gives its ports. It takes a publisher on the path `tv`, and relays that through SRT to `relayed`."""
    with contextlib.ExitStack() as probes:
        free = (probes.enter_context(socket.create_server((LOOPBACK, 0))) for _ in itertools.count())
        ports = {name: next(free).getsockname()[1] for name in ("rtsp", "rtmp", "hls")}
    ports["srt"] = free_udp_port()
    relayed = {"source": f"srt://{LOOPBACK}:{ports['srt']}?streamid=read:tv", "sourceOnDemand": True}
    settings = {f"{name}Address": f"{LOOPBACK}:{port}" for name, port in ports.items()} | {
        "rtspTransports": ["tcp"],
        "webrtc": False,
        "hlsAlwaysRemux": True,
        "paths": {"tv": {}, "relayed": relayed},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    command = ["mediamtx", "mediamtx.yml"]
    log = folder / "mediamtx.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, stdout=output, stderr=output, preexec_fn=die_with_parent
        )
    try:
        while "[SRT]" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.05)
        yield ports
    finally:
        server.kill()
        server.wait()
