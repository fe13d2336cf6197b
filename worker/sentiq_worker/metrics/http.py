"""The requests that `worker serve` has answered."""

from collections.abc import Callable, Iterator
from itertools import product

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from sentiq_worker.metrics.instruments import Counts, Histogram, geometric
from sentiq_worker.metrics.process import gauge

ROUTES = ("score", "reviews", "delete", "other")
STATUSES = (200, 202, 400, 401, 403, 404, 405, 408, 409, 413, 415, 429, 500, 503)


class HttpMetrics(Collector):
    def __init__(self, queue: str, unready_reasons: Callable[[], list[str]]) -> None:
        self.queue, self.unready_reasons, self.in_progress = queue, unready_reasons, 0
        self.requests = dict.fromkeys(product(ROUTES, STATUSES), 0)
        self.seconds = Histogram(
            "http_request_seconds", "Time to answer a request.", geometric(1 / 4096, 2, 17), route=ROUTES
        )

    def record(self, route: str, status: int, seconds: float) -> None:
        self.requests[route, status] += 1
        self.seconds.observe(seconds, route)

    def collect(self) -> Iterator[Metric]:
        queue = self.queue
        yield gauge("http_ready", "1 if the service can take reviews now.", not self.unready_reasons(), queue=queue)
        yield gauge("http_requests_in_progress", "Requests that have no answer yet.", self.in_progress, queue=queue)
        requests = Counts("http_requests", "Requests answered.", route=ROUTES, status=list(map(str, STATUSES)))
        requests.values.flat[:] = list(self.requests.values())
        yield from (requests.family(queue), self.seconds.family(queue))
