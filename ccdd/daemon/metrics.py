"""The daemon's Prometheus series. Labels are declared names and fixed words, which bounds them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeVar, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.metrics import MetricWrapperBase
from prometheus_client.registry import Collector

from ccdd.daemon.index_watch import IndexWatch
from ccdd.daemon.messages import PictureState, SkipReason, Stage
from ccdd.decisions.rules import DECISIONS
from ccdd.matching.results import Outcome

DURATION_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)
UPLOAD_BUCKETS_S = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 1800.0)

Refusal = Literal["size", "picture", "duration", "queue", "disk", "time", "malformed"]

Metric = TypeVar("Metric", bound=MetricWrapperBase)


class Metrics:
    def __init__(self, index: Path) -> None:
        self.index_watch = IndexWatch(index)
        self.registry = registry = CollectorRegistry()
        self._by_label: defaultdict[str, list[MetricWrapperBase]] = defaultdict(list)
        ProcessCollector(registry=registry)
        registry.register(_IndexSize(self.index_watch))
        gauge, counter, histogram = self._gauge, self._counter, self._histogram

        self.ready = gauge("ready", "1 while /readyz answers 200.")
        self.feeds = gauge("feeds", "Feeds that are declared.")
        self.reload_ok = gauge("config_last_reload_successful", "0 if the last SIGHUP met a bad file.")
        self.disk_full = gauge("state_full", "1 while the journal cannot be relied on to take events.")
        self.disk_free = gauge("state_free_bytes", "Room on the state folder's disk.")
        self.stage_s = histogram(
            "stage_duration_seconds", "A stage's time for a keyframe or commit.", "stage"
        )
        for stage in (*get_args(Stage), "journal"):
            self.stage_s.labels(stage)

        self.up = gauge("feed_up", "1 while video arrives.", "feed")
        self.picture = gauge("feed_picture", "1 for the state that the picture is in.", "feed", "state")
        self.lag_s = gauge("feed_lag_seconds", "How long video waits before it is examined.", "feed")
        self.video_s = counter("feed_video_seconds_total", "Stream time read.", "feed")
        self.skipped_s = counter("feed_skipped_seconds_total", "Stream time not examined.", "feed", "reason")
        self.keyframes = counter("feed_keyframes_total", "Keyframes examined.", "feed")
        self.last_keyframe = gauge(
            "feed_last_keyframe_timestamp_seconds", "When the last keyframe was examined, or 0.", "feed"
        )
        self.decode_errors = counter("feed_decode_errors_total", "Damaged packets.", "feed")
        self.reconnects = counter("feed_reconnects_total", "Connections that ended or failed.", "feed")
        self.worker_restarts = counter("worker_restarts_total", "Workers that crashed or hung.", "feed")
        self.alerts = counter("alerts_total", "Alerts that were started.", "feed")
        self.open_alerts = gauge("alerts_open", "Copies on air now.", "feed")
        self.keyframe_s = histogram("keyframe_duration_seconds", "A keyframe's time, with any proof.", "feed")

        self.backlog = gauge("delivery_backlog_events", "Events that wait to be delivered.", "destination")
        self.delay_s = gauge("delivery_delay_seconds", "The age of the oldest of them.", "destination")
        self.delivered = counter("delivery_events_total", "Events delivered.", "destination")
        self.failures = counter("delivery_failures_total", "Attempts that failed.", "destination")

        self.uploads = UploadMetrics(registry)

    def forget(self, label: str, value: str) -> None:
        """Drop the series of a feed or a destination that is gone."""
        for metric in self._by_label[label]:
            metric.remove_by_labels({label: value})

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return self._noted(Gauge(name, meaning, labels, "ccdd", registry=self.registry), labels)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return self._noted(Counter(name, meaning, labels, "ccdd", registry=self.registry), labels)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        metric = Histogram(name, meaning, labels, "ccdd", registry=self.registry, buckets=DURATION_BUCKETS_S)
        return self._noted(metric, labels)

    def _noted(self, metric: Metric, labels: tuple[str, ...]) -> Metric:
        for label in labels:
            self._by_label[label].append(metric)
        return metric


class FeedMetrics:
    """One feed's series, present from the start so that a feed that never came up shows as down."""

    def __init__(self, metrics: Metrics, feed: str) -> None:
        self.up = metrics.up.labels(feed)
        self.picture = {state: metrics.picture.labels(feed, state) for state in get_args(PictureState)}
        self.lag_s = metrics.lag_s.labels(feed)
        self.video_s = metrics.video_s.labels(feed)
        self.skipped_s = {reason: metrics.skipped_s.labels(feed, reason) for reason in get_args(SkipReason)}
        self.keyframes = metrics.keyframes.labels(feed)
        self.last_keyframe = metrics.last_keyframe.labels(feed)
        self.decode_errors = metrics.decode_errors.labels(feed)
        self.reconnects = metrics.reconnects.labels(feed)
        self.worker_restarts = metrics.worker_restarts.labels(feed)
        self.alerts = metrics.alerts.labels(feed)
        self.open_alerts = metrics.open_alerts.labels(feed)
        self.keyframe_s = metrics.keyframe_s.labels(feed)
        self.stage_s = metrics.stage_s


class DeliveryMetrics:
    def __init__(self, metrics: Metrics, destination: str) -> None:
        self.backlog = metrics.backlog.labels(destination)
        self.delay_s = metrics.delay_s.labels(destination)
        self.delivered = metrics.delivered.labels(destination)
        self.failures = metrics.failures.labels(destination)


class UploadMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, label: str, values: Iterable[str]) -> Counter:
            metric = Counter(f"ccdd_{name}", meaning, [label], registry=registry)
            for value in values:
                metric.labels(value)
            return metric

        def histogram(name: str, meaning: str) -> Histogram:
            return Histogram(f"ccdd_{name}", meaning, registry=registry, buckets=UPLOAD_BUCKETS_S)

        outcomes = (*get_args(Outcome), "cancelled")
        self.finished = counter("scans_total", "Uploads whose job has ended.", "outcome", outcomes)
        self.decided = counter("scan_decisions_total", "Uploads by first decision.", "decision", DECISIONS)
        self.refused = counter("scan_refusals_total", "Uploads not accepted.", "reason", get_args(Refusal))
        self.revised = counter(
            "scan_back_searches_total", "Uploads searched again.", "result", ("revised", "same", "failed")
        )
        self.exhibits = counter("scan_exhibits_total", "Claims' clips.", "result", ("ready", "failed"))
        self.reviews = counter(
            "reviews_total", "Of claims and alerts.", "verdict", ("confirmed", "dismissed")
        )
        self.lost_workers = Counter(
            "ccdd_scan_worker_losses_total", "Scans whose worker crashed or hung.", registry=registry
        )
        self.video_s = Counter("ccdd_scan_video_seconds_total", "Uploaded video read.", registry=registry)
        self.scan_s = histogram("scan_duration_seconds", "An upload's time on a worker.")
        self.answer_s = histogram("scan_answer_seconds", "From an upload's last byte to its decision.")
        self.queue = Gauge("ccdd_scan_queue", "Uploads that hold a place.", ["stage"], registry=registry)
        self.queue_limit = Gauge("ccdd_scan_queue_limit", "How many may.", registry=registry)
        self.recent_bytes = Gauge(
            "ccdd_scan_recent_bytes", "Uploads kept for back-search.", registry=registry
        )


class _IndexSize(Collector):
    def __init__(self, index: IndexWatch) -> None:
        self._index = index

    def collect(self) -> Iterator[GaugeMetricFamily]:
        # The other series are needed most when something is wrong.
        if census := self._index.census:
            yield GaugeMetricFamily("ccdd_index_references", "References in the index.", census.references)
            yield GaugeMetricFamily("ccdd_index_video_seconds", "Their length in all.", census.seconds)
            yield GaugeMetricFamily("ccdd_index_size_bytes", "The index's size on disk.", census.size_bytes)
