"""A worker over time: the wait of a live review, and memory and metrics that must stay flat."""

import itertools
import random
import statistics
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from benchmarks.harness import Line, Options, Side
from benchmarks.queue.stacks import Stack, records
from benchmarks.reviews import stream
from sentiq_worker import Client
from sentiq_worker.queue.status import read_stats
from tests.servers import wait_for


def lines(options: Options) -> Iterator[Line]:
    yield from latency(options)
    yield from growth(options)
    yield from memory(options)


def latency(options: Options) -> Iterator[Line]:
    """A side's rate is one over its wait, so a ratio of 1 or more keeps the promise."""
    texts = list(stream(options.data, "long", 25_000))
    with Stack(options, options.stores[-1], "transformer") as stack, ThreadPoolExecutor(4) as pool:
        waits = _live_waits(stack, texts[:200])
        yield latency_line(f"live review, idle worker, {stack.store}", waits, 0.05, stack)

        samples = [texts[start : start + 50] for start in range(0, 200, 50)]
        with backfill(stack, texts):
            waits = list(itertools.chain(*pool.map(lambda sample: _live_waits(stack, sample), samples)))
        yield latency_line(f"live review, during a backfill, {stack.store}", waits, 1, stack)


@contextmanager
def backfill(stack: Stack, texts: list[str]) -> Iterator[None]:
    """Keeps the bulk lane full during the block."""
    ended = []
    reviews = records(itertools.takewhile(lambda _: not ended, itertools.cycle(texts)))
    with Client(stack.redis.url, max_bytes=32 << 20) as client, ThreadPoolExecutor(1) as producer:
        filling = producer.submit(client.enqueue, reviews, dataset=f"backfill-{time.time_ns()}", bulk=True)
        try:
            wait_for(lambda: read_stats(client.connection).bytes > 16 << 20)
            yield
        finally:
            ended.append(True)
        client.wait(filling.result())


def growth(options: Options) -> Iterator[Line]:
    rows = options.rows or 500_000
    with Stack(options, options.stores[0]) as stack:
        # The smaller run reads the same set from its start, and is timed after the worker has met its words.
        stack.run(records(stream(options.data, options.lengths[0], 25_000)), None, "first")
        texts = list(stream(options.data, options.lengths[0], rows // 10))
        small = stack.run(records(texts), None, "small")
        large = stack.run(records(itertools.chain(*[texts] * 10)), None, "large")
        name = f"queue to {stack.store}, ten times the rows"
        yield Line(name, replace(large, name=f"{rows:,} rows"), replace(small, name=f"{rows // 10:,} rows"), 1 / 1.1)

        jobs, (series, before) = options.rows or 100_000, _scrape(stack)
        stack.run(records(stream(options.data, "short", jobs)), 1, "jobs")
        later_series, after = _scrape(stack)
        sides = Side("scrapes/s after", 1 / after, stack.memory("VmHWM")), Side("before", 1 / before, large.peak_mb)
        yield Line(f"scrape after {jobs:,} jobs", *sides, note=f"{series} series before, {later_series} after")


def memory(options: Options) -> Iterator[Line]:
    rows, rng, sides, resident = options.rows or 1_000_000, random.Random(0), [], []
    with Stack(options, options.stores[0], "transformer") as stack:
        for fifth in range(5):
            words = (f"{rng.getrandbits(40):x}".translate(_LETTERS) for _ in itertools.count())
            texts = (f"Great {next(words)}, but {next(words)}'s {next(words)} broke." for _ in range(rows // 5))
            sides.append(stack.run(records(texts), None, str(fifth)))
            resident.append(f"{stack.memory('VmRSS'):.0f}")
    name = f"worker with both models, {rows:,} reviews of new words"
    note = f"resident MB after each fifth: {', '.join(resident)}; the limit is 1,000"
    yield Line(name, replace(sides[-1], name="last fifth"), replace(sides[0], name="first fifth"), note=note)


_LETTERS = str.maketrans("0123456789", "ghiklmnopr")


def _live_waits(stack: Stack, texts: list[str]) -> list[float]:
    waits, redis, rng = [], stack.client.connection.redis, random.Random(len(texts[0]))
    for review in records(texts):
        time.sleep(rng.uniform(0, 0.03))
        start = time.perf_counter()
        key = f"rq:job:{stack.client.enqueue([review], dataset='live').batch}-0"
        wait_for(lambda key=key: redis.hget(key, "status") == b"finished", every=0.002)
        waits.append(time.perf_counter() - start)
    return waits


def latency_line(name: str, waits: list[float], promise: float, stack: Stack) -> Line:
    p99 = statistics.quantiles(waits, n=100, method="inclusive")[-1]
    note = f"median {statistics.median(waits) * 1000:.0f} ms, p99 {p99 * 1000:.0f} ms, of {len(waits)}"
    return Line(
        name, Side("1 / p99", 1 / p99, stack.memory("VmHWM")), Side(f"1 / {promise} s", 1 / promise, 0), 1, note
    )


def _scrape(stack: Stack) -> tuple[int, float]:
    timings = []
    for _ in range(30):
        start = time.perf_counter()
        with urllib.request.urlopen(f"http://127.0.0.1:{stack.port}/metrics") as reply:
            page = reply.read().decode()
        timings.append(time.perf_counter() - start)
    return sum(line.startswith("sentiq_") for line in page.splitlines()), statistics.median(timings)
