"""A worker's background tasks: it renews its leases, reclaims dead workers' jobs, and checks its database and GPU."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Callable

from sentiq_classifier.errors import ModelError
from sentiq_db.store import DatabaseDown, LabelStore
from sentiq_worker.errors import QueueError, RedisDown, explain
from sentiq_worker.health import Health
from sentiq_worker.queue import consumer
from sentiq_worker.runtime.pipeline import Pipeline

log = logging.getLogger(__name__)

BEATS_PER_LEASE = 10
GRACE_BEATS = 3


class Heartbeat:
    """Joins the queue on entry. Each task has a thread, so that a stuck database cannot cost a lease."""

    def __init__(self, pipeline: Pipeline, key: str, describe: Callable[[], dict[str, object]], device: str) -> None:
        self.consumer, self.store, self.health = pipeline.consumer, pipeline.store, pipeline.health
        self.key, self.describe, self.device = key, describe, device
        self.interval = consumer.LEASE_SECONDS / BEATS_PER_LEASE
        self.done = threading.Event()
        self.beats = 0  # in a row
        self.threads = [
            threading.Thread(target=self._repeat, args=[task], name=task.__name__, daemon=True)
            for task in (self.keep_leases, self.check_database, self.check_gpu)
        ]

    def __enter__(self) -> None:
        self.health.database_seen = self.health.redis_seen = time.monotonic()
        self.health.working = True
        self._beat(timeout=None)
        for thread in self.threads:
            thread.start()

    def __exit__(self, *_: object) -> None:
        self.done.set()
        for thread in self.threads:
            thread.join(1)

    def keep_leases(self) -> None:
        if time.monotonic() - self.health.redis_seen > consumer.LEASE_SECONDS / 2:
            self.beats = 0
        try:
            self._beat(timeout=0)
            # After an outage every lease has run out: live workers get time to renew theirs first.
            if self.beats > GRACE_BEATS and (reclaimed := self.consumer.connection.run("reclaim", timeout=0)):
                log.warning("Took back %d jobs from a dead worker.", reclaimed)
        except RedisDown:
            self.beats, self.health.redis_seen = 0, -math.inf

    def check_database(self) -> None:
        check_database(self.health, self.store, self.interval)

    def check_gpu(self) -> None:
        check_gpu(self.health, self.device)

    def _beat(self, timeout: float | None) -> None:
        fields = list(itertools.chain(*self.describe().items()))
        arguments = self.key, self.store.id, consumer.LEASE_SECONDS, len(fields), *fields, *self.consumer.leases()
        if other := self.consumer.connection.run("heartbeat", *arguments, timeout=timeout):
            database, host = (field.decode() for field in other)
            raise QueueError(
                f"A worker on {host} writes this queue's labels to another database, {database}, and not to "
                f"{self.store.name}. Give every worker the same --db, or this one its own --queue."
            )
        self.beats, self.health.redis_seen = self.beats + 1, time.monotonic()

    def _repeat(self, task: Callable[[], None]) -> None:
        try:
            while not self.done.wait(self.interval):
                task()
        except Exception as error:
            self.health.fatal = error


def check_database(health: Health, store: LabelStore, interval: float, counts_as_write: bool = False) -> None:
    """Does nothing if the database has answered within `interval` seconds."""
    if time.monotonic() - health.database_seen < interval:
        return
    try:
        store.check()
    except DatabaseDown as error:
        health.database_failed(error, writing=False)
    else:
        health.database_works(writing=counts_as_write)


def check_gpu(health: Health, device: str) -> None:
    if device != "cpu":
        from sentiq_classifier.device import gpu_memory

        try:
            health.gpu_memory = gpu_memory(device)
        except RuntimeError as error:
            raise ModelError(f"The GPU failed: {explain(error)}. Restart the worker.") from None
