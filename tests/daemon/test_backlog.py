import threading

import pytest

from ccdd.daemon import backlog
from ccdd.daemon.backlog import LONGEST_LAG_S, Backlog
from ccdd.video.source import Packet
from tests.daemon.journalling import eventually

FPS = 25


class Watch:
    now_s = 1000.0

    def __call__(self):
        return self.now_s


def packet(number, size_bytes=1000):
    return Packet(number, number / FPS, 1 / FPS, number % FPS == 0, size_bytes, None)


def test_a_burst_that_is_worked_off_in_real_time_is_no_overload():
    waiting = Backlog(sender_can_wait=False, now=(watch := Watch()))
    for number in range(120 * FPS):
        waiting.put(packet(number))
    watch.now_s += 60
    taken = []
    while one := waiting.take():
        taken.append(one)
        watch.now_s += 0.9 / FPS
    assert [one.packet.number for one in taken] == list(range(120 * FPS))
    assert not any(one.follows_skip for one in taken)


def test_a_slow_worker_skips_to_key_frames_and_its_lag_stays_bounded():
    waiting, taken = Backlog(sender_can_wait=True, now=(watch := Watch())), []
    for number in range(120 * FPS):
        watch.now_s += 1 / FPS
        waiting.put(packet(number))
        if number % 3 == 0:
            taken.append(waiting.take())
    resumed = [one.packet for one in taken if one.follows_skip]
    assert len(resumed) >= 3 and all(packet.is_key for packet in resumed)
    assert max(one.lag_s for one in taken) == pytest.approx(LONGEST_LAG_S, abs=1)


def test_a_full_backlog_skips_for_a_sender_that_cannot_wait():
    waiting, size_bytes = Backlog(sender_can_wait=False), backlog.MOST_BYTES // 60
    for number in range(1000):
        waiting.put(packet(number, size_bytes))
    kept = list(iter(lambda: waiting.take(), None))
    assert len(kept) <= 60 and kept[0].follows_skip and kept[0].packet.is_key
    assert [one.packet.number for one in kept] == list(range(1000 - len(kept), 1000))


def test_a_full_backlog_holds_back_a_sender_that_can_wait():
    waiting = Backlog(sender_can_wait=True)
    packets = [packet(number, backlog.MOST_BYTES // 3) for number in range(20)]
    threading.Thread(target=lambda: list(map(waiting.put, packets)), daemon=True).start()
    assert [eventually(waiting.take).packet for _ in packets] == packets
