"""`worker run`: a worker with its endpoints, metrics, watchdog and signals."""

import logging
import math
import signal
import sys
from contextlib import closing
from dataclasses import dataclass

from prometheus_client import CollectorRegistry
from tenacity import Retrying, retry_if_exception, wait_fixed

from sentiq_db.store import DatabaseDown, LabelStore, WrongDatabase
from sentiq_worker import defaults, models
from sentiq_worker.broker import Broker
from sentiq_worker.errors import QueueError
from sentiq_worker.link import REPAIR, Link
from sentiq_worker.logs import logging_as
from sentiq_worker.metrics.endpoints import endpoints
from sentiq_worker.metrics.process import ProcessMetrics
from sentiq_worker.metrics.queue import QueueMetrics
from sentiq_worker.metrics.scoring import ScoringMetrics
from sentiq_worker.pipeline import Pipeline
from sentiq_worker.status import failed_jobs, survey
from sentiq_worker.vitals import Vitals
from sentiq_worker.watchdog import Watchdog
from sentiq_worker.worker import BatchWorker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    gpu: int | None
    model: str
    fallback: str | None
    threads: int | None
    redis: str
    queue: str
    db: str
    burst: bool
    metrics_port: int | None
    metrics_host: str
    top_rating: int
    hang_seconds: float
    log_format: str


def serve(settings: Settings) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until the worker holds jobs
    vitals, registry = Vitals(), CollectorRegistry()
    registry.register(ProcessMetrics(settings.queue, vitals))
    ports = defaults.WORKER_PORTS if settings.metrics_port is None else [settings.metrics_port]
    with (
        logging_as(settings.log_format),
        closing(Link(settings.redis, settings.queue)) as link,
        closing(Link(settings.redis, settings.queue, timeout=0)) as scraping,
        endpoints(registry, vitals.faults, vitals.obstacles, settings.metrics_host, ports) as port,
    ):
        scorer, device = models.open_scorer(settings.model, settings.fallback, settings.gpu, settings.threads)
        watchdog, broker = Watchdog(scorer, vitals, settings.hang_seconds), Broker(link)
        metrics = ScoringMetrics(registry, link, scorer, device, settings.top_rating)
        registry.register(QueueMetrics(scraping, broker.worker))
        _check_redis(link, wait=not settings.burst)
        failed_before = {job.id for job in failed_jobs(link)} if settings.burst else set()
        with _open_store(settings.db, wait=not settings.burst) as store:
            worker = BatchWorker(Pipeline(broker, scorer, store, vitals, metrics.record, watchdog.watch), device, port)
            worker.stop_on_signals()
            log.info("Taking queue %s on %s into %s.", link.queue, link.name, store.name)
            worker.work(until=lambda: settings.burst)
        log.info("Stopped after %d jobs.", broker.settled["finish"])
        if settings.burst and not vitals.stopping:
            _report_leftovers(link, failed_before)


def _report_leftovers(link: Link, failed_before: set[str]) -> None:
    """Raises if sound jobs failed in this burst. Cron has heard of older ones, and unreadable ones are a producer's."""
    if repairs := survey(link).lanes[REPAIR].waiting:
        log.warning("Jobs with labels from the fallback: %d. The next run tries the main model on them.", repairs)
    failed = list(failed_jobs(link))
    new = [job for job in failed if job.id not in failed_before]
    unreadable = sum(job.unreadable for job in new)
    if earlier := len(failed) - len(new):
        log.warning("Failed jobs from before this run: %d. See `worker status`, then run `worker retry`.", earlier)
    if unreadable:
        log.warning(
            "Jobs set aside as unreadable: %d. `worker status` says why. Mend their producer, and send them again.",
            unreadable,
        )
    if tried := len(new) - unreadable:
        raise QueueError(
            f"Jobs set aside after failing every try: {tried}. Their reviews have no labels. "
            "`worker status` says why. Mend the cause, then run `worker retry`."
        )


def _check_redis(link: Link, wait: bool) -> None:
    if wait:
        link.first_contact = math.inf
    if link.memory() == (0, 0):
        log.warning("%s does not allow INFO. Make sure that its maxmemory-policy is noeviction.", link.name)
    if link.info("persistence").get("aof_enabled") == 0:
        log.warning("%s has no AOF: queued reviews survive its restart only with appendonly yes.", link.name)


def _open_store(db: str, wait: bool) -> LabelStore:
    def passing(error: BaseException) -> bool:
        if worth_waiting := wait and isinstance(error, DatabaseDown) and not isinstance(error, WrongDatabase):
            log.error("%s Waiting for it.", error)
        return worth_waiting

    return Retrying(retry=retry_if_exception(passing), wait=wait_fixed(2))(LabelStore, db)
