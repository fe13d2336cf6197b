"""The wait for one review's label: through Redis to a worker and back, with the commit."""

import itertools
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.harness import Line, Options
from benchmarks.http.server import SERVE, Caller, running
from benchmarks.queue.service import backfill, latency_line
from benchmarks.queue.stacks import Stack, records
from benchmarks.reviews import stream
from tests.servers import free_port

IDLE_PROMISE, BACKFILL_PROMISE = 0.02, 0.5
CALLERS = 4  # during a backfill, where each call takes long


def lines(options: Options) -> Iterator[Line]:
    for model in options.models:
        port = free_port()
        with (
            Stack(options, options.stores[-1], model) as stack,
            running([*SERVE, f"--redis={stack.redis.url}"], port, options.scratch / "http.log"),
        ):
            yield from _measure(options, stack, port)


def _measure(options: Options, stack: Stack, port: int) -> Iterator[Line]:
    reviews = records(itertools.cycle(stream(options.data, "long", 2000)))
    count, where = options.rows or 400, f"{stack.model}, {stack.store}"

    def through_client(some: list[dict[str, str]]) -> list[float]:
        return _waits(some, lambda review: stack.client.score([review], dataset="live")[0].label)

    def through_http(some: list[dict[str, str]]) -> list[float]:
        with closing(Caller(port)) as caller:

            def label(review: dict[str, str]) -> str:
                return caller.post("/v1/reviews", {"dataset": "live", "reviews": [review]})[1]["results"][0]["label"]

            return _waits(some, label)

    for name, call in {"Client.score": through_client, "POST /v1/reviews": through_http}.items():
        waits = call(list(itertools.islice(reviews, count)))
        yield latency_line(f"{name}, idle worker, {where}", waits, IDLE_PROMISE, stack)
    for length in options.lengths:
        shares = [list(itertools.islice(reviews, count // 2 // CALLERS)) for _ in range(CALLERS)]
        with backfill(stack, list(stream(options.data, length, 19_000))), ThreadPoolExecutor(CALLERS) as pool:
            waits = list(itertools.chain(*pool.map(through_http, shares)))
        yield latency_line(f"POST /v1/reviews, {length} backfill, {where}", waits, BACKFILL_PROMISE, stack)


def _waits(reviews: list[dict[str, str]], label: Callable[[dict[str, str]], str | None]) -> list[float]:
    waits, rng = [], random.Random(reviews[0]["id"])
    for review in reviews:
        time.sleep(rng.uniform(0, 0.03))
        start = time.perf_counter()
        if not label(review):
            raise RuntimeError("A review got no label.")
        waits.append(time.perf_counter() - start)
    return waits
