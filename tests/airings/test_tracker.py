"""Encoded feeds through the real detector, to records."""

import cv2
import numpy as np
import pytest

from ccdd.airings import run


def near(*seconds):
    return [pytest.approx(value, abs=0.15) for value in seconds]


def as_run_log(ended):
    return [(end.airing.reference, end.airing.query_start, end.airing.query_end) for end in ended]


def faults(airing):
    return [(fault.kind, fault.reference_start, fault.reference_end) for fault in airing.faults]


def test_an_advert_and_its_cut_down_back_to_back_are_each_named_once(watch, reels):
    programme, cut_down = reels["programme"], reels["cut-down"]
    ended = watch(programme.cut(0, 1.4) + cut_down + cut_down + reels["long"] + programme.cut(2))
    assert as_run_log(ended) == [
        ("cut-down", *near(1.4, 7.4)),
        ("cut-down", *near(7.4, 13.4)),
        ("long", *near(13.4, 25.4)),
    ]
    for end in ended:
        assert (end.airing.faults, end.airing.ambiguous_with, end.interrupted) == ((), (), False)
        assert end.airing.every_frame_proved and end.airing.share > 0.98
        aired = cv2.imdecode(np.frombuffer(end.evidence_jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        feed_side, reference_side = (
            cv2.resize(side, (32, 18), interpolation=cv2.INTER_AREA) for side in np.hsplit(aired, 2)
        )
        assert np.corrcoef(feed_side.ravel(), reference_side.ravel())[0, 1] > 0.9


def test_a_cut_down_that_is_the_start_of_the_advert(watch, reels):
    gap, tour = reels["programme"].cut(0, 1), reels["tour"]
    ended = watch(gap + reels["tour-short"] + tour + gap + tour.cut(0, 3))
    assert as_run_log(ended[:2]) == [("tour-short", *near(1, 5)), ("tour", *near(5, 11))]
    assert not any(end.airing.ambiguous_with or end.interrupted for end in ended[:2])
    (cut_off,) = ended[2:]
    assert {cut_off.airing.reference, *cut_off.airing.ambiguous_with} == {"tour", "tour-short"}
    assert cut_off.interrupted


def test_versions_are_told_apart_by_their_price_and_an_unknown_price_is_ambiguous(watch, reels):
    gap = reels["programme"].cut(0, 1)
    ended = watch(gap + reels["offer-24"] + reels["offer-19"] + reels["unindexed offer"] + gap)
    named = [{end.airing.reference, *end.airing.ambiguous_with} for end in ended]
    assert named == [{"offer-24"}, {"offer-19"}, {"offer-19", "offer-24"}]


def test_half_a_second_of_fault_between_keyframes_is_listed(watch, reels):
    long, programme, gap = reels["long"], reels["programme"], reels["programme"].cut(0, 1)
    spoiled = long.cut(0, 2.2) + reels["black"].cut(0, 0.48) + long.cut(2.68, 5.2)
    spoiled = spoiled + [spoiled[-1]] * 12 + long.cut(5.68, 8.2) + programme.cut(2, 2.48) + long.cut(8.68)
    (end,) = watch(gap + spoiled + gap)
    assert as_run_log([end]) == [("long", *near(1, 13))]
    assert faults(end.airing) == [
        ("black", *near(2.2, 2.68)),
        ("frozen", *near(5.2, 5.68)),
        ("replaced", *near(8.2, 8.68)),
    ]
    assert end.airing.share == pytest.approx(0.88, abs=0.02)


@pytest.mark.parametrize("is_advert", [True, False])
def test_dropouts_do_not_split_an_airing(watch, reels, monkeypatch, is_advert):
    monkeypatch.setattr(run, "ADVERT_S", 20 if is_advert else 5)
    long, gap = reels["long"], reels["programme"].cut(0, 1)
    frames = gap + long.cut(0, 7) + reels["black"] + reels["black"] + long.cut(9) + gap
    (end,) = watch(frames, lost_s=(4, 6))
    assert as_run_log([end]) == [("long", *near(1, 13))]
    assert faults(end.airing) == [("unseen", *near(3, 5)), ("black", *near(7, 9))]
    assert end.airing.every_frame_proved == is_advert


def test_an_airing_that_ends_while_the_signal_is_lost_is_interrupted(watch, reels):
    gap = reels["programme"].cut(0, 1)
    (end,) = watch(gap + reels["long"] + gap * 4, lost_s=(10, 14))
    assert as_run_log([end]) == [("long", *near(1, 10))]
    assert end.interrupted


def test_a_spoiled_head_and_tail_are_listed_though_they_lie_outside_the_airing(watch, reels):
    long, gap = reels["long"], reels["programme"].cut(0, 1)
    (end,) = watch(gap + reels["black"] + long.cut(1, 10) + [long.cut(1, 10)[-1]] * 50 + gap + gap)
    assert faults(end.airing) == [("black", *near(0, 1)), ("frozen", *near(10, 12))]
    assert end.airing.query_start == near(2)[0]
    assert end.airing.share == pytest.approx(0.75, abs=0.02)


def test_an_end_too_short_for_the_detector_still_belongs_to_the_airing(watch, reels):
    long, gap = reels["long"], reels["programme"].cut(0, 1)
    (end,) = watch(gap + long.cut(0, 10) + reels["black"] + long.cut(11) + gap + gap)
    assert as_run_log([end]) == [("long", *near(1, 13))]
    assert faults(end.airing) == [("black", *near(10, 11))]


def test_a_mirrored_part_has_its_share_and_placement(watch, reels):
    gap = reels["programme"].cut(0, 1)
    (end,) = watch(gap + [frame[:, ::-1] for frame in reels["long"].cut(4, 8)] + gap + gap)
    airing = end.airing
    assert (airing.reference, airing.mirrored, airing.speed, end.interrupted) == ("long", True, 1, False)
    assert [airing.reference_start, airing.reference_end] == near(4, 8)
    assert airing.share == pytest.approx(1 / 3, abs=0.02)
    assert airing.placement[0] == pytest.approx((1, 0), abs=0.03)


def test_a_slide_that_is_held_for_longer_than_its_reference_keeps_its_own_ends(watch, reels):
    gap = reels["programme"].cut(0, 1)
    (end,) = watch(gap + reels["slide"] + reels["slide"] + gap + gap)
    assert as_run_log([end]) == [("slide", *near(1, 7))]
    assert (end.airing.faults, end.airing.share) == ((), pytest.approx(1, abs=0.02))
