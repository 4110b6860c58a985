from types import SimpleNamespace

from ccdd.daemon import batching
from ccdd.video.source import Packet

FPS = 25


def test_most_frames_are_read_in_batches_and_key_frames_the_moment_they_come(monkeypatch):
    clock = SimpleNamespace(now_s=0.0, wakes=0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(batching, "time", clock)

    def wait(seconds):
        if seconds > 0:
            clock.now_s, clock.wakes = clock.now_s + seconds, clock.wakes + 1

    def arriving():
        for number in range(60 * FPS):
            wait(number / FPS - clock.now_s)
            yield Packet(number, number / FPS, 1 / FPS, number % (2 * FPS) == 0, 1000, None)

    clock.sleep = wait
    late_s = [(one.is_key, clock.now_s - one.time_s) for one in batching.in_batches(arriving())]
    assert len(late_s) == 60 * FPS and clock.wakes < 30 * FPS
    assert max(seconds for _, seconds in late_s) <= batching.NAP_S
    assert max(seconds for is_key, seconds in late_s if is_key) < 1e-6
