"""The queue's stats, read from Redis at each scrape."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sentiq_worker.errors import QueueError
from sentiq_worker.metrics.process import gauge
from sentiq_worker.metrics.sync import sync_metrics
from sentiq_worker.queue.connection import QueueConnection
from sentiq_worker.queue.status import live_workers, read_stats
from sentiq_worker.queue.syncs import read_syncs

MONITOR_SECONDS = 75  # longer than Prometheus's default time between scrapes
BY_LANE = {
    "waiting": ("queue_jobs", "Jobs that wait for a worker."),
    "started": ("queue_started_jobs", "Jobs in the hands of workers."),
    "failed": ("queue_failed_jobs", "Jobs that wait for `worker retry`."),
    "oldest_seconds": ("queue_oldest_age_seconds", "Age of the oldest review that waits or is being scored."),
}


@dataclass(eq=False)
class QueueMetrics(Collector):
    """One process exports them, so that sums are right: the monitor, or without one the oldest worker."""

    connection: QueueConnection
    worker: str | None  # None in the monitor

    def collect(self) -> Iterator[Metric]:
        try:
            metrics, up = list(self._read()), True
        except QueueError:
            metrics, up = [], False
        yield gauge("redis_up", "1 if this process reaches Redis.", up, queue=self.connection.queue)
        yield from metrics

    def _read(self) -> Iterator[Metric]:
        connection, queue = self.connection, self.connection.queue
        marker = f"sentiq:{queue}:monitor"
        if self.worker is None:
            with suppress(QueueError):  # a full Redis is when its stats matter most
                connection.call(lambda: connection.redis.set(marker, 1, ex=MONITOR_SECONDS))
        elif connection.call(lambda: connection.redis.exists(marker)):
            return
        workers = live_workers(connection)
        if self.worker and [oldest.name for oldest in workers[:1]] != [self.worker]:
            return
        stats, memory = read_stats(connection), connection.info("memory")
        yield gauge("queue_reviews", "Reviews that wait or are being scored.", stats.reviews, queue=queue)
        yield gauge("queue_bytes", "Size of the jobs that wait or are being scored.", stats.bytes, queue=queue)
        yield gauge("queue_workers", "Living workers.", len(workers), queue=queue)
        yield gauge("redis_memory_used_bytes", "Redis's memory in use.", memory.get("used_memory", 0), queue=queue)
        yield gauge(
            "redis_memory_limit_bytes", "Redis's maxmemory; 0 if none.", memory.get("maxmemory", 0), queue=queue
        )
        retries = CounterMetricFamily(
            "sentiq_queue_retries", "Jobs queued again after a crash or error.", labels=["queue"]
        )
        retries.add_metric([queue], stats.retries)
        yield retries
        for field, (name, meaning) in BY_LANE.items():
            family = GaugeMetricFamily(f"sentiq_{name}", meaning, labels=["queue", "lane"])
            for lane, counts in stats.lanes.items():
                family.add_metric([queue, lane], getattr(counts, field))
            yield family
        yield from sync_metrics(queue, read_syncs(connection))
