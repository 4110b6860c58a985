import itertools
import os
import signal
import time
from types import SimpleNamespace

import pytest

from ccdd.daemon import monitor as monitoring
from ccdd.daemon.config import Config, Feed
from ccdd.daemon.metrics import FeedMetrics, Metrics
from ccdd.demo import sender


@pytest.fixture
def watched(index, journal, monkeypatch):
    """A UDP feed with a real worker, on a clock that moves only when the test says so."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(monitoring, "time", clock)
    port, events, metrics = sender.free_udp_port(), [], Metrics(index)
    feed = Feed("tv", f"udp://127.0.0.1:{port}", silence_s=100)
    monitor = monitoring.FeedMonitor(
        Config(index, state=journal.state), feed, journal, FeedMetrics(metrics, "tv")
    )

    def step_until(condition, clock_step_s=0.0):
        deadline_s = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline_s, events
            clock.now_s += clock_step_s
            monitor.step()
            events.extend(journal.commit())
            time.sleep(0.02)

    monitor.go()
    step_until(lambda: monitor.has_loaded)
    yield SimpleNamespace(monitor=monitor, port=port, events=events, metrics=metrics, step_until=step_until)
    monitor.finish()


def test_a_worker_that_waits_for_a_core_is_not_hung(watched, monkeypatch):
    monitor, pid, steps = watched.monitor, watched.monitor.worker.pid, itertools.count()
    assert 0 <= monitor.worker.take_starved_s() < 120
    os.kill(pid, signal.SIGSTOP)
    monkeypatch.setattr(monitor.worker, "take_starved_s", lambda: 4.9)
    watched.step_until(lambda: next(steps) > 30, clock_step_s=5)
    assert (monitor.worker.pid, watched.events) == (pid, [])


@pytest.mark.parametrize(("fault", "reason"), [(signal.SIGKILL, "failed"), (signal.SIGSTOP, "hung")])
def test_a_lost_worker_is_replaced_and_its_alert_closed(watched, broadcast, fault, reason):
    monitor, events = watched.monitor, watched.events
    sender.send(broadcast, watched.port, speed=20)
    watched.step_until(lambda: len(events) == 2)
    lost_pid = monitor.worker.pid

    os.kill(lost_pid, fault)
    watched.step_until(lambda: monitor.worker is None, clock_step_s=5 if reason == "hung" else 0)
    watched.step_until(lambda: monitor.worker, clock_step_s=1)

    assert [event["type"] for event in events] == ["feed.up", "copy.started", "copy.ended", "feed.down"]
    assert (events[2]["alert"], events[2]["interrupted"]) == (events[1]["alert"], True)
    assert events[2]["reference_end"] > events[2]["reference_start"]
    assert events[3]["reason"] == f"its worker {reason}"
    assert watched.metrics.registry.get_sample_value("ccdd_worker_restarts_total", {"feed": "tv"}) == 1
    assert watched.metrics.registry.get_sample_value("ccdd_alerts_open", {"feed": "tv"}) == 0
    with pytest.raises(ProcessLookupError):
        os.kill(lost_pid, 0)
