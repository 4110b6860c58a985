import pytest

from ccdd.video.timeline import Timeline


def placed(stamps_s, *, may_splice, with_dts=True):
    timeline = Timeline(may_splice=may_splice)
    return [timeline.place(stamp_s, stamp_s if with_dts else None, 1.0) for stamp_s in stamps_s]


@pytest.mark.parametrize(
    ("stamps_s", "expected_s"),
    [
        ([500, 501, 502], [0, 1, 2]),
        ([95_442, 95_443, 0.3, 1.3], [0, 1, 2, 3]),
        ([10, 11, 5000, 5001], [0, 1, 2, 3]),
        ([10, 11, 15], [0, 1, 5]),
        ([None, None, None], [0, 1, 2]),
    ],
    ids=["late start", "wrap", "splice", "dropout", "no stamps"],
)
def test_a_broadcast_clock_runs_on(stamps_s, expected_s):
    assert placed(stamps_s, may_splice=True) == pytest.approx(expected_s)


def test_a_file_keeps_a_long_hold():
    assert placed([0, 1, 60], may_splice=False) == [0, 1, 60]


def test_reordered_frames_are_no_jump():
    assert placed([0, 3, 1, 2, 6, 4, 5], may_splice=False, with_dts=False) == [0, 3, 1, 2, 6, 4, 5]
