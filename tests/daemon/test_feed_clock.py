"""Frames with made-up arrival times. Frame n is truly on air at ZERO_UTC + n / FPS."""

import random

import pytest

from ccdd.daemon.feed_clock import CONTINUOUS, SEGMENTED, FeedClock
from ccdd.video.source import Packet
from ccdd.video.timeline import Timeline

FPS = 25
ZERO_UTC = 1_800_000_000.0


def errors_s(frames, arrival_s, stamp_s=lambda s: s, dated_s=lambda s: None, delivery=CONTINUOUS):
    """By how much each second's frame is dated late once all frames are in, and by which clocks."""
    clock, timeline, times_s = FeedClock(delivery), Timeline(may_splice=True), {}
    for number in frames:
        true_s = number / FPS
        time_s = timeline.place(stamp_s(true_s), stamp_s(true_s), 1 / FPS)
        packet = Packet(number, time_s, 1 / FPS, number % FPS == 0, 0, None, stamp_s(true_s))
        dated_utc = None if dated_s(true_s) is None else ZERO_UTC + dated_s(true_s)
        times_s[true_s] = clock.place(packet, ZERO_UTC + arrival_s(true_s), dated_utc).time_s
    readings = {true_s: clock.read(time_s + 0.01) for true_s, time_s in times_s.items() if true_s % 1 == 0}
    late_s = [reading.zero_utc + times_s[true_s] - ZERO_UTC - true_s for true_s, reading in readings.items()]
    return late_s, {reading.name for reading in readings.values()}


def seconds(start_s, end_s):
    return [*range(start_s * FPS, end_s * FPS)]


def assert_on_time(outcome, clock="host", within_s=0.1):
    late_s, names = outcome
    assert (max(map(abs, late_s)), names) == (pytest.approx(0, abs=within_s), {clock})


def test_jitter_a_slow_start_and_a_stall_that_is_made_up_do_not_move_the_time():
    rng = random.Random(0)
    assert_on_time(errors_s(seconds(0, 60), lambda s: max(s + rng.random() / 5, 3, 34 * (s > 30))))


@pytest.mark.parametrize("jump_s", [-3600, -2, 4, 3600, -(2**33) / 90_000])
def test_a_jump_of_the_stamps_does_not_move_the_time(jump_s):
    assert_on_time(errors_s(seconds(0, 20), lambda s: s, lambda s: s + jump_s * (s >= 10)))


@pytest.mark.parametrize("jump_s", [0, -13])
def test_an_outage_keeps_its_length_whether_or_not_the_stamps_restart(jump_s):
    def arrival_s(true_s):
        # A demuxer releases the last frames before an outage only after it.
        return 13 if 9.9 < true_s < 10 else true_s

    assert_on_time(errors_s(seconds(0, 10) + seconds(13, 16), arrival_s, lambda s: s + jump_s * (s >= 10)))


def test_a_sender_that_pauses_leaves_the_earlier_frames_where_they_were():
    late_s, _ = errors_s(seconds(0, 40), lambda s: s + 4 * (s >= 20))
    assert late_s[:19] + late_s[21:] == pytest.approx([0] * 19 + [4] * 19, abs=0.1)


def test_segments_are_dated_by_their_last_frames():
    outcome = errors_s(seconds(0, 60), lambda s: max(18, 6 * (s // 6 + 1)), delivery=SEGMENTED)
    assert_on_time(outcome, within_s=0.4)


@pytest.mark.parametrize(("off_s", "clock"), [(0, "stream"), (-3600, "host"), (10, "host")])
def test_the_streams_clock_counts_while_it_agrees_with_the_hosts(off_s, clock):
    late_s, names = errors_s(seconds(0, 20), lambda s: s + 1, dated_s=lambda s: s + off_s)
    assert (late_s[-1], names) == (pytest.approx(1 if clock == "host" else 0, abs=0.05), {clock})


def test_a_sender_that_is_faster_than_real_time_has_one_time_for_each_frame():
    clock, zeros_utc = FeedClock(CONTINUOUS), set()
    for number in seconds(0, 300):
        arrived_utc = ZERO_UTC + number / FPS / 10
        clock.place(Packet(number, number / FPS, 1 / FPS, number % FPS == 0, 0, None), arrived_utc)
        if arrived_utc > clock.settled_utc:
            zeros_utc.add(clock.read(number / FPS).zero_utc)
    assert len(zeros_utc) == 1
