import socket
import time

from ccdd.daemon.config import Feed, parse_feeds
from ccdd.daemon.receiver import Receiver
from ccdd.demo import footage
from ccdd.errors import UnreadableVideoError


def first_attempt(receiver):
    deadline_s = time.monotonic() + 60
    while time.monotonic() < deadline_s:
        try:
            if source := receiver.next_source():
                return source
        except UnreadableVideoError as error:
            return error
    raise TimeoutError


def test_a_file_is_played_once_in_real_time(tmp_path):
    path = footage.write(tmp_path / "short.mp4", footage.clip(1, 1))
    began_at_s = time.monotonic()
    source = first_attempt(Receiver(*parse_feeds([f"trial={path}"]), lambda _: True))
    lags_s = [time.monotonic() - began_at_s - packet.time_s for packet in source.packets()]
    source.release()
    assert len(lags_s) == footage.FPS
    assert min(lags_s) > -0.01
    assert source.ending == "the stream ended"


def test_a_server_that_accepts_and_stays_silent_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as server:
        feed = Feed("mute", f"tcp://127.0.0.1:{server.getsockname()[1]}", silence_s=0.5)
        receiver = Receiver(feed, lambda _: True)
        assert str(first_attempt(receiver)) == "no video for 0.5 s"
        receiver.stop()
