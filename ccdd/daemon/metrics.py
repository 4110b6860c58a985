"""The daemon's Prometheus series. The feed's name is the only label, so restarts make no new series."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

KEYFRAME_BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(name, meaning, ["feed"], registry=registry)

        def counter(name: str, meaning: str) -> Counter:
            return Counter(name, meaning, ["feed"], registry=registry)

        self.ready = Gauge("ccdd_ready", "1 while /readyz answers 200.", registry=registry)
        self.up = gauge("ccdd_feed_up", "1 while video arrives and is examined.")
        self.video_s = counter("ccdd_feed_video_seconds_total", "Stream time read.")
        self.keyframes = counter("ccdd_feed_keyframes_total", "Keyframes examined.")
        self.last_keyframe = gauge(
            "ccdd_feed_last_keyframe_timestamp_seconds", "When the last keyframe was examined, in Unix time."
        )
        self.decode_errors = counter("ccdd_feed_decode_errors_total", "Damaged packets.")
        self.reconnects = counter(
            "ccdd_feed_reconnects_total", "Connections that ended or could not be made."
        )
        self.worker_restarts = counter("ccdd_worker_restarts_total", "Workers that crashed or hung.")
        self.alerts = counter("ccdd_alerts_total", "Copies found.")
        self.open_alerts = gauge("ccdd_alerts_open", "Copies on air now.")
        self.keyframe_s = Histogram(
            "ccdd_keyframe_duration_seconds",
            "Time that the detector took for a keyframe, with any proof.",
            ["feed"],
            registry=registry,
            buckets=KEYFRAME_BUCKETS_S,
        )


class FeedMetrics:
    """One feed's series, present from the start so that a feed that never came up shows as down."""

    def __init__(self, metrics: Metrics, feed: str) -> None:
        self.up = metrics.up.labels(feed)
        self.video_s = metrics.video_s.labels(feed)
        self.keyframes = metrics.keyframes.labels(feed)
        self.last_keyframe = metrics.last_keyframe.labels(feed)
        self.decode_errors = metrics.decode_errors.labels(feed)
        self.reconnects = metrics.reconnects.labels(feed)
        self.worker_restarts = metrics.worker_restarts.labels(feed)
        self.alerts = metrics.alerts.labels(feed)
        self.open_alerts = metrics.open_alerts.labels(feed)
        self.keyframe_s = metrics.keyframe_s.labels(feed)
