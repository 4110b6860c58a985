"""Plays an MPEG-TS file to a UDP port on loopback, as a broadcaster's encoder would."""

import socket
import time
from pathlib import Path

import av

LOOPBACK = "127.0.0.1"
DATAGRAM_BYTES = 7 * 188


def free_udp_port() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def udp_url(port: int) -> str:
    return f"udp://{LOOPBACK}:{port}?pkt_size={DATAGRAM_BYTES}&localaddr={LOOPBACK}"


def send(path: Path, port: int, *, speed: float = 1.0, start_s: float = 0.0) -> float:
    """Send the video from `start_s` on, whether or not a key frame is there.

    Returns when all is sent, with the Unix time at which the sending began.
    """
    with av.open(str(path)) as recording, av.open(udp_url(port), "w", format="mpegts") as output:
        video = recording.streams.video[0]
        stream = output.add_stream_from_template(video)
        began_at_s, began_utc = time.monotonic(), time.time()
        for number, packet in enumerate(packet for packet in recording.demux(video) if packet.size):
            if (due_s := float(number / (video.guessed_rate or 25)) - start_s) >= 0:
                time.sleep(max(began_at_s + due_s / speed - time.monotonic(), 0.0))
                packet.stream = stream
                output.mux(packet)
    return began_utc
