"""The state of each `worker sync --every`, as metrics."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sentiq_worker.queue.syncs import SyncState


def sync_metrics(queue: str, states: Sequence[SyncState]) -> Iterator[Metric]:
    def gauge(name: str, meaning: str, *more_labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"sentiq_sync_{name}", meaning, labels=["queue", "dataset", *more_labels])

    def counter(name: str, meaning: str, *more_labels: str) -> CounterMetricFamily:
        return CounterMetricFamily(f"sentiq_sync_{name}", meaning, labels=["queue", "dataset", *more_labels])

    retired = gauge("retired", "1 if the sync was stopped on purpose, with `worker retire`.")
    running = gauge("running", "1 if the sync's process is running.")
    failing = gauge("failing", "1 if the sync is running, but its last pass failed or its current one is stuck.")
    success = gauge("last_success_timestamp_seconds", "When the last pass without a problem ended.")
    seconds = gauge("pass_seconds", "How long the last pass of this kind took.", "kind")
    read = counter("rows_read", "Rows read from the table.")
    changed = counter("rows_changed", "Rows queued to be scored, and labels queued to be deleted.", "change")
    for state in states:
        labels = [queue, state.dataset]
        retired.add_metric(labels, state.retired)
        if state.retired:
            continue
        running.add_metric(labels, state.running)
        failing.add_metric(labels, state.running and bool(state.problem))
        if state.last_success:
            success.add_metric(labels, state.last_success)
        for kind, value in state.pass_seconds.items():
            seconds.add_metric([*labels, kind], value)
        read.add_metric(labels, state.rows_read)
        changed.add_metric([*labels, "score"], state.rows_queued)
        changed.add_metric([*labels, "delete"], state.rows_deleted)
    yield from (retired, running, failing, success, seconds, read, changed)


@dataclass(eq=False)
class SyncMetrics(Collector):
    """A sync's own view of itself, which it has even while Redis is down."""

    queue: str
    state: Callable[[], SyncState]

    def collect(self) -> Iterator[Metric]:
        state = self.state()
        return sync_metrics(self.queue, [state] if state.dataset else [])
