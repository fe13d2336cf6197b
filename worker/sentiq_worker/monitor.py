"""`worker monitor`: the queue's metrics from a process that needs no model or database."""

import logging
import signal
import sys
from contextlib import closing

from prometheus_client import CollectorRegistry

from sentiq_worker.errors import QueueError
from sentiq_worker.link import Link
from sentiq_worker.logs import logging_as
from sentiq_worker.metrics.endpoints import endpoints
from sentiq_worker.metrics.queue import QueueMetrics

log = logging.getLogger(__name__)


def watch_queue(redis: str, queue: str, host: str, port: int, log_format: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with logging_as(log_format), closing(Link(redis, queue, timeout=0)) as link:

        def obstacles() -> list[str]:
            try:
                link.run("survey")
            except QueueError as error:
                return [str(error)]
            return []

        registry = CollectorRegistry()
        registry.register(QueueMetrics(link, worker=None))
        with endpoints(registry, list, obstacles, host, [port]):
            for obstacle in obstacles():
                log.warning("%s Until then, the queue's figures are absent.", obstacle)
            while True:
                signal.pause()
