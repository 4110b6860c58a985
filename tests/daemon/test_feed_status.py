from ccdd.daemon.feed_status import FeedStatus
from ccdd.daemon.messages import Examined, Progress, Skipped
from ccdd.daemon.metrics import FeedMetrics, Metrics
from tests.daemon.journalling import coverage_log


def test_lag_skips_and_picture_reach_the_metrics_and_the_coverage_and_are_logged_once(index, journal, caplog):
    metrics = Metrics(index)
    status = FeedStatus("tv", journal, FeedMetrics(metrics, "tv"))

    def value(name, **labels):
        return metrics.registry.get_sample_value(f"ccdd_feed_{name}", {"feed": "tv", **labels})

    status.progressed(Progress(packets=5, lag_s=3.0))
    status.progressed(Progress())
    for start_utc in (102, 104):
        status.skipped(Skipped(start_utc, start_utc + 2, "overload"))
    status.picture_changed("frozen", 108)
    status.examined(Examined(0.1, 100, 110))
    assert (value("lag_seconds"), value("skipped_seconds_total", reason="overload")) == (3, 4)
    assert (value("picture", state="frozen"), status.now.as_json()["picture"]) == (1, "frozen")

    for _ in range(2):
        status.set_down("Connection refused")
    assert value("up") == value("lag_seconds") == value("picture", state="frozen") == 0
    assert [event["type"] for event in journal.commit()] == ["feed.up", "feed.down"]
    assert caplog.text.count("overload") == caplog.text.count("is down") == 1
    log = coverage_log(journal.state, to_utc=111)
    assert [row.state for row in log] == ["watched", "skipped", "watched", "frozen", "down"]
