from ccdd.daemon.backoff import STEADY_S, Backoff


def test_pauses_double_up_to_a_limit_and_start_over_after_a_success():
    backoff = Backoff()
    assert [backoff.pause_s(0) for _ in range(7)] == [0.25, 0.5, 1, 2, 4, 5, 5]
    assert backoff.pause_s(lasted_s=6) == 0
    assert backoff.pause_s(0) == 5
    assert backoff.pause_s(STEADY_S) == 0
    assert backoff.pause_s(0) == 0.5
