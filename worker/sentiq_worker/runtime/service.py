"""`worker run`: a worker with its endpoints, metrics, watchdog and signals."""

import logging
import math
import os
import signal
from contextlib import ExitStack, closing
from dataclasses import dataclass

from prometheus_client import CollectorRegistry
from tenacity import Retrying, retry_if_exception, wait_fixed

from sentiq_db.store import DatabaseDown, LabelStore, WrongDatabase
from sentiq_worker import defaults
from sentiq_worker.errors import QueueError
from sentiq_worker.health import Health
from sentiq_worker.logs import logging_as
from sentiq_worker.metrics.endpoints import endpoints
from sentiq_worker.metrics.process import ProcessMetrics
from sentiq_worker.metrics.queue import QueueMetrics
from sentiq_worker.metrics.scoring import ScoringMetrics
from sentiq_worker.queue.connection import REPAIR, QueueConnection
from sentiq_worker.queue.consumer import Consumer
from sentiq_worker.queue.status import failed_jobs, read_stats
from sentiq_worker.runtime.pipeline import Pipeline
from sentiq_worker.runtime.settings import ServiceSettings
from sentiq_worker.runtime.watchdog import Watchdog
from sentiq_worker.runtime.worker import BatchWorker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings(ServiceSettings):
    redis: str
    burst: bool


def serve(settings: Settings) -> None:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # until the worker holds jobs, there is nothing to finish
    health, registry = Health(), CollectorRegistry()
    registry.register(ProcessMetrics(settings.queue, health))
    ports = defaults.WORKER_PORTS if settings.metrics_port is None else [settings.metrics_port]
    with (
        logging_as(settings.log_format),
        closing(QueueConnection(settings.redis, settings.queue)) as connection,
        closing(QueueConnection(settings.redis, settings.queue, timeout=0)) as scraping,
        endpoints(registry, health.fatal_reasons, health.unready_reasons, settings.metrics_host, ports) as port,
    ):
        scorer, device = settings.open_scorer()
        watchdog, consumer = Watchdog(scorer, health, settings.hang_seconds), Consumer(connection)
        metrics = ScoringMetrics(registry, settings.queue, scorer, device, settings.top_rating)
        registry.register(QueueMetrics(scraping, consumer.worker))
        if not settings.burst:
            connection.connect_seconds = math.inf
        connection.check_settings()
        failed_before = {job.id for job in failed_jobs(connection)} if settings.burst else set()
        with _open_store(settings.db, wait=not settings.burst) as store:
            worker = BatchWorker(
                Pipeline(consumer, scorer, store, health, metrics.record_claim, watchdog.watch), device, port
            )
            worker.stop_on_signals()
            log.info("Taking queue %s on %s into %s.", connection.queue, connection.server, store.name)
            worker.work(until=lambda: settings.burst)
        log.info("Stopped after %d jobs.", consumer.settled["finish"])
        if settings.burst and not health.stopping:
            _report_leftovers(connection, failed_before)


def _report_leftovers(connection: QueueConnection, failed_before: set[str]) -> None:
    """Raises only if readable jobs failed in this run. Older ones were reported then, and the rest are a producer's."""
    if repairs := read_stats(connection).lanes[REPAIR].waiting:
        log.warning("Jobs with labels from the fallback: %d. The next run tries the main model on them.", repairs)
    failed = list(failed_jobs(connection))
    new = [job for job in failed if job.id not in failed_before]
    unreadable = sum(job.unreadable for job in new)
    if earlier := len(failed) - len(new):
        log.warning("Failed jobs from before this run: %d. See `worker status`, then run `worker retry`.", earlier)
    if unreadable:
        log.warning(
            "Jobs set aside as unreadable: %d. `worker status` says why. Fix their producer, and send them again.",
            unreadable,
        )
    if tried := len(new) - unreadable:
        raise QueueError(
            f"Jobs set aside after failing every try: {tried}. Their reviews have no labels. "
            "`worker status` says why. Fix the cause, then run `worker retry`."
        )


def _open_store(db: str, wait: bool) -> LabelStore:
    def retryable(error: BaseException) -> bool:
        if worth_waiting := wait and isinstance(error, DatabaseDown) and not isinstance(error, WrongDatabase):
            log.error("%s Waiting for it.", error)
        return worth_waiting

    def open_checked() -> LabelStore:
        with ExitStack() as on_error:
            store = on_error.enter_context(LabelStore(db))
            store.check_setup()
            on_error.pop_all()
        return store

    return Retrying(retry=retry_if_exception(retryable), wait=wait_fixed(2))(open_checked)
